"""Sizes, times, shares and URLs as the report writes them."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from urllib.parse import unquote

from googlebotlike.urls import redact
from googlebotlike.wording import printable

MB = 1024 * 1024
SIZE_UNITS = ((1024**4, "TB"), (1024**3, "GB"), (MB, "MB"), (1024, "KB"), (1, "B"))
_PERIODS = ((7 * 86400, "week"), (86400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))
_ENCODED_LETTERS = re.compile(r"(?:%[89a-f][0-9a-f])+|(?<=[/.])xn--[a-z0-9-]+(?=[.:/])", re.IGNORECASE)


def size_unit(size: float) -> tuple[int, str]:
    return next((unit for unit in SIZE_UNITS if size >= unit[0]), SIZE_UNITS[-1])


def byte_size(size: float) -> str:
    factor, unit = size_unit(size)
    return f"{_rounded(size / factor)} {unit}"


def milliseconds(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{_rounded(value)} ms" if value < 1000 else f"{_rounded(value / 1000)} s"


def share(part: float, whole: float) -> str:
    percent = 100 * part / whole if whole else 0
    return "<1%" if 0 < percent < 1 else ">99%" if 99 < percent < 100 else f"{percent:.0f}%"


@lru_cache(maxsize=64)
def period(seconds: float) -> str:
    """What follows "every": "day", or "15 minutes"."""
    exact = (unit for unit in _PERIODS if seconds % unit[0] == 0 and seconds < 100 * unit[0])
    size, unit = next(exact, None) or next(
        (unit for unit in _PERIODS[1:] if seconds >= unit[0]), _PERIODS[-1]
    )
    return unit if seconds == size else f"{_rounded(seconds / size)} {unit}s"


def moment(seconds: float, form: str = "%d %b %Y, %H:%M UTC") -> str:
    written = datetime.fromtimestamp(seconds, UTC).strftime(form)
    return written.removeprefix("0") if form.startswith("%d") else written


def readable(text: str) -> str:
    """Crawled text with its URLs in their own script, and without credentials or control characters."""
    text = redact(text if text.isprintable() else printable(text))
    return _ENCODED_LETTERS.sub(_letters, text) if "%" in text or "xn--" in text else text


def _letters(encoded: re.Match[str]) -> str:
    code = encoded[0]
    with suppress(UnicodeError):
        if code.startswith("%"):
            letters = unquote(code, errors="strict")
            return letters if letters.isprintable() else code
        if encoded.string[: encoded.start()].rpartition("://")[2].count("/") == 0:  # within a host name
            return code.encode().decode("idna")
    return code


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 1):g}"
