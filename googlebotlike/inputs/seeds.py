"""Start URLs, as people type them and as they save lists of them."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from ada_url import URL

from googlebotlike.errors import UserError
from googlebotlike.inputs.saved import SEPARATORS, Row, fault, is_filler, read_lines, read_rows, shown
from googlebotlike.urls import MAX_URL_LENGTH, BadUrl, locate

_HEAD_LINES = 1000
_WRAPPED = re.compile(r"""["'“”„‘’«<`]+(.*?)["'“”‘’»>`]+[,;]?""")
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:/|https?[:/]", re.IGNORECASE)
_BARE = re.compile(
    r"""(?://)? (?!mailto:) (?: [^\s/:@]+ : [^\s/@]* @ )?
        (?: (?P<loopback> (?:[\w-]+\.)*localhost | 127(?:\.\d+){3} | \[::1\] )
          | \d+(?:\.\d+){3} | \[[0-9a-f:.]+\] | [a-z][\w-]*(?=:\d)
          | (?:[\w-]+\.)+ (?! (?:html?|php|aspx?|txt|csv|xml|xlsx?|pdf|json)\b ) [^\W\d_][\w-]+ \.? )
        (?::\d+)? (?:[/?#].*)?""",
    re.IGNORECASE | re.VERBOSE,
)
_URL_HEADING = re.compile(r"(?:\w+[ _-])?(?:ur[li]|address|link|loc|page|(?:web)?site|seed)s?", re.IGNORECASE)


def seed_url(typed: str) -> str:
    """The URL that someone means, with its credentials. A bare host is https, or http on loopback."""
    text = _unwrapped(typed)
    if "\ufffd" in text:
        raise UserError(f"{shown(text)} is not in UTF-8; save it as UTF-8")
    if bare := _BARE.fullmatch(text):
        text = f"{'http' if bare['loopback'] else 'https'}://{text.removeprefix('//')}"
    elif not _SCHEME.match(text):
        raise UserError(f"{shown(text)} is not a URL such as https://example.org/")
    if len(text.split()) > 1:
        raise UserError(f"{shown(text)} has a space in it; give one URL, and write a space in it as %20")
    try:
        locate(text)
    except BadUrl:
        limit = f" of at most {MAX_URL_LENGTH} characters" if len(text) > MAX_URL_LENGTH / 9 else ""
        raise UserError(f"{shown(text)} is not a valid http or https URL{limit}") from None
    return URL(text).href


def looks_like_url(typed: str) -> bool:
    """Whether a text is meant as a URL, be it valid or not."""
    text = _unwrapped(typed)
    return bool(_SCHEME.match(text) or _BARE.fullmatch(text))


def _unwrapped(typed: str) -> str:
    text = _BULLET.sub("", typed.translate(_INVISIBLE).strip())
    wrapped = _WRAPPED.fullmatch(text)
    return wrapped[1].strip() if wrapped else text


def read_seeds(path: str) -> Iterator[str]:
    """The URLs of a list or of a table's URL column, as the file is read."""
    lines = ("\n" if is_filler(line) else line for line in read_lines(path))
    head = []
    for line in lines:  # comments count for nothing, however many they are
        head.append(line)
        if line != "\n":
            break
    head += islice(lines, _HEAD_LINES)
    separator, column = _table_layout(path, head) or ("", 0)
    lines = chain(head, lines)
    rows = read_rows(path, lines, separator) if separator else _plain_rows(lines)
    headings: list[Row] = []
    started = False
    for row in rows:
        cell = row.cell(column)
        if not started and not looks_like_url(cell):
            headings = [*headings[-9:], row]
        elif cell and not any(row.cells == heading.cells for heading in headings):
            started = True
            try:
                yield seed_url(cell)
            except UserError as error:
                raise fault(path, row.number, error) from None
    if not started:
        if headings:
            raise fault(path, headings[0].number, "found no URL such as https://example.org/ here or below")
        raise UserError(f"{path} has no URLs; give one a line")


def _plain_rows(lines: Iterator[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if text := re.split(r"\s#", line)[0].strip().rstrip(",;"):
            yield Row(number, [text])


def _table_layout(path: str, head: list[str]) -> tuple[str, int] | None:
    """The separator and the URL column, or None for a plain list, whose URLs may hold separators."""
    doubtful = None
    for separator in SEPARATORS:
        rows = list(read_rows(path, head, separator))
        start = next((at for at, row in enumerate(rows) if any(map(looks_like_url, row.cells))), None)
        if start is None or len(rows[start].cells) == 1:
            continue
        first = rows[start]
        header = rows[start - 1].cells if start and len(rows[start - 1].cells) >= len(first.cells) else []
        column = _url_column(header, first)
        line = head[first.number - 1]
        if header or not _SCHEME.match(line) or separator == "\t" or f"{separator} " in line:
            return separator, column
        if len(rows) > start + 1 and all(any(row.cells[1:]) for row in rows[start:]):
            doubtful = separator, first.number
    if doubtful:
        separator, number = doubtful
        advice = f"put a header above, such as 'url{separator}note', or quotes around each URL"
        raise fault(path, number, f"{separator!r} may be part of each URL or may end it; {advice}")
    return None


def _url_column(header: list[str], first: Row) -> int:
    def merit(column: int) -> tuple[bool, bool]:
        named = bool(header and _URL_HEADING.fullmatch(header[column]))
        return named, "://" in first.cells[column]

    return max((column for column, cell in enumerate(first.cells) if looks_like_url(cell)), key=merit)
