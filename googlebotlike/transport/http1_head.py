"""Reads the head of an HTTP/1.1 response as leniently as a browser, and writes it as a strict parser wants it."""

import re

_END = re.compile(rb"\n\r?\n")
_STATUS_LINE = re.compile(rb"\s*HTTP/(\d(?:\.\d)?)[ \t]+(\d{3})", re.IGNORECASE)
_FOLD = re.compile(rb"\r?\n[ \t]+")
_FIELD = re.compile(rb"^([\w!#$%&'*+.^`|~-]+)[ \t]*:(.*)", re.MULTILINE)
_CONTROLS_AS_SPACES = bytes.maketrans(bytes([*range(9), *range(11, 32), 127]), b" " * 31)


class BadHead(Exception):
    """No browser would accept it."""


def head_length(data: bytes, start: int = 0) -> int:
    """Zero until the head is complete."""
    end = _END.search(data, max(start, 4))
    return end.end() if end else 0


def tidy_head(head: bytes) -> tuple[int, bytes]:
    """The status, and the head without the lines that are not fields and with one way to tell the body's end."""
    status_line = _STATUS_LINE.match(head)
    if not status_line:
        raise BadHead("the answer is not HTTP")
    lines = [b"HTTP/%s %s " % (b"1.1" if status_line[1] >= b"1.1" else b"1.0", status_line[2])]
    lengths: set[bytes] = set()
    chunked = False
    for name, value in _FIELD.findall(_FOLD.sub(b" ", head).translate(_CONTROLS_AS_SPACES)):
        if (known := name.lower()) == b"content-length":
            lengths.update(value.replace(b",", b" ").split())
        elif known == b"transfer-encoding":
            chunked |= b"chunked" in value.lower()
        else:
            lines.append(b"%s: %s" % (name, value.strip()))
    if chunked:
        lines.append(b"Transfer-Encoding: chunked")
    elif len(lengths) > 1:
        raise BadHead("its Content-Length lines disagree")
    elif lengths and (length := lengths.pop()).isdigit():
        lines.append(b"Content-Length: " + length)
    return int(status_line[2]), b"\r\n".join([*lines, b"", b""])
