"""Tells our own lack of files or memory from a fault of the server."""

import errno

SHORTAGE_PAUSE = 1.0
_CODES = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)


def shortage_in(error: BaseException | None) -> int | None:
    """The errno, if the error or one of its causes is such a lack. Twisted keeps it as `osError`."""
    while error:
        for code in (getattr(error, "errno", None), getattr(error, "osError", None)):
            if code in _CODES:
                return int(code or 0)
        error = error.__cause__
    return None
