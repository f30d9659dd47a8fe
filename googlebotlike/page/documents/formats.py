"""Tells a body's format from its first bytes, its declared type and its name, trusted in that order."""

import re
from enum import Enum, auto

SNIFFED_BYTES = 16 * 1024  # enough to tell

_OPEN_XML = "application/vnd.openxmlformats-officedocument."
_OPEN_DOCUMENT = "application/vnd.oasis.opendocument."


class Format(Enum):
    HTML = auto()
    TEXT = auto()
    MARKDOWN = auto()
    CSV = auto()
    PDF = auto()
    OFFICE = auto()

    @property
    def is_binary(self) -> bool:
        """Then a part of it cannot be read without the rest."""
        return self in (Format.PDF, Format.OFFICE)


# The name of each office format in anydoc, and its media type.
OFFICE_TYPES = {
    "docx": f"{_OPEN_XML}wordprocessingml.document",
    "pptx": f"{_OPEN_XML}presentationml.presentation",
    "xlsx": f"{_OPEN_XML}spreadsheetml.sheet",
    "odt": f"{_OPEN_DOCUMENT}text",
    "odp": f"{_OPEN_DOCUMENT}presentation",
    "ods": f"{_OPEN_DOCUMENT}spreadsheet",
    "doc": "application/msword",
    "ppt": "application/vnd.ms-powerpoint",
    "xls": "application/vnd.ms-excel",
}
_BY_TYPE = {
    **dict.fromkeys(("text/html", "application/xhtml+xml"), Format.HTML),
    "text/plain": Format.TEXT,
    **dict.fromkeys(("text/markdown", "text/x-markdown"), Format.MARKDOWN),
    **dict.fromkeys(("text/csv", "application/csv", "text/tab-separated-values"), Format.CSV),
    **dict.fromkeys(("application/pdf", "application/x-pdf"), Format.PDF),
    **dict.fromkeys(OFFICE_TYPES.values(), Format.OFFICE),
}
_GENERIC_TYPES = """application/octet-stream binary/octet-stream application/download application/x-download
    application/force-download application/unknown unknown/unknown */* application/zip""".split()
_BY_EXTENSION = {
    "txt": Format.TEXT,
    **dict.fromkeys(("md", "markdown"), Format.MARKDOWN),
    **dict.fromkeys(("csv", "tsv"), Format.CSV),
}

# A body under any other type is not looked at.
READABLE_TYPES = frozenset({"", *_BY_TYPE, *_GENERIC_TYPES})

_PDF = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-")
_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
# The name of an entry starts 30 bytes into its header.
_OFFICE_ENTRY = re.compile(
    rb"""PK\x03\x04.{26} (?: \[Content_Types\]\.xml | _rels/ | docProps/ | word/ | xl/ | ppt/
    | mimetypeapplication/vnd\.oasis\.opendocument\.(?:text|spreadsheet|presentation) )""",
    re.VERBOSE | re.DOTALL,
)
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<")
_HTML = re.compile(rb"<(?:!doctype html|html|head|body|title)[\s>]", re.IGNORECASE)
_CONTROL_BYTES = bytes([*range(9), 11, *range(14, 27), *range(28, 32)])  # as in WHATWG MIME Sniffing
_WIDE = (b"\xff\xfe", b"\xfe\xff")


def format_of(url: str, content_type: str, body: bytes) -> Format | None:
    """None if it is nothing that we read. The first SNIFFED_BYTES of the body will do."""
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type not in READABLE_TYPES:
        return None
    declared, start = _BY_TYPE.get(media_type), body[:1024]
    if _MARKUP.match(start):
        if declared and not declared.is_binary:
            return declared
        if not media_type or _HTML.search(start):  # such as an error page at a document's URL
            return Format.HTML
    if _PDF.match(start):
        return Format.PDF
    if start.startswith(_COMPOUND_FILE) or (
        start.startswith(_ZIP) and _OFFICE_ENTRY.search(body, 0, SNIFFED_BYTES)
    ):
        return Format.OFFICE
    if _is_binary(start, content_type):
        return declared if declared and declared.is_binary else None
    named = _BY_EXTENSION.get(url.partition("?")[0].rpartition(".")[2].lower())
    if named and declared in (None, Format.TEXT, Format.OFFICE):  # Windows servers call a CSV file Excel's
        return named
    return declared or (None if media_type else Format.HTML)


def _is_binary(start: bytes, content_type: str) -> bool:
    """A tenth of compressed data is control bytes. A text may have a stray one."""
    controls = len(start) - len(start.translate(None, _CONTROL_BYTES))
    is_wide = start.startswith(_WIDE) or "utf-16" in content_type.lower()
    return controls > max(8, len(start) // 50) and not is_wide
