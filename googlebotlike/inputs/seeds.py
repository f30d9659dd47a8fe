"""Start URLs, as people type them and as they save lists of them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from ada_url import normalize_url

from googlebotlike.errors import UserError
from googlebotlike.inputs.saved import (
    SEPARATORS,
    Row,
    check_width,
    fault,
    read_lines,
    read_rows,
    shown,
    trial_rows,
)
from googlebotlike.urls import MAX_URL_LENGTH, BadUrl, locate

_HEAD_LINES = 1000
_TRIAL_ROWS = 100
_MAX_TITLE_LINES = 20
_ONE_A_LINE = "several URLs are on one line; give one a line"
_QUOTES = "\"'`“”„‘’«»<>"
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+")
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u2060]")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:/|https?[:/]", re.IGNORECASE)
_BARE = re.compile(
    r"""(?://)? (?!mailto:) (?: [^\s/:@]+ : [^\s/@]* @ )?
        (?: (?P<loopback> (?:[\w-]+\.)*localhost | 127(?:\.\d+){3} | \[::1\] )
          | \d+(?:\.\d+){3} | \[[0-9a-f:.]+\] | [a-z][\w-]*(?=:\d)
          | (?:[\w-]+\.)+ (?! (?:html?|php|aspx?|txt|csv|xml|xlsx?|pdf|json)\b ) [^\W\d_][\w-]+ \.? )
        (?::\d+)? (?:[/?#].*)?""",
    re.IGNORECASE | re.VERBOSE,
)
_HOST = re.compile(r"[\w.:\[\]-]+")  # WHATWG also lets commas and quotes into a host
_URL_HEADING = re.compile(r"(?:\w+[ _-])?(?:ur[li]|address|link|loc|page|(?:web)?site|seed)s?", re.IGNORECASE)
# An origin and a path with nothing to unwrap, escape or resolve, as on most lines of a long list.
_TIDY_LINE = re.compile(
    r"(https?://[a-z0-9.:-]{1,260}/)(?:[\w~-][\w~./-]{0,2000}(?:\?[\w~./%=&+-]{1,2000})?)?\n", re.ASCII
)
_SECOND_URL = re.compile(r"[^?]*[,;|]https?://", re.IGNORECASE)


class _Table(NamedTuple):
    separator: str
    column: int
    header: list[str]  # empty if there is none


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
    if len(text) > MAX_URL_LENGTH:
        raise UserError(f"{shown(text)}... is longer than {MAX_URL_LENGTH} characters")
    with suppress(BadUrl):
        if _HOST.fullmatch(locate(text).host):
            return normalize_url(text)
    raise UserError(f"{shown(text)} is not a valid http or https URL")


def looks_like_url(typed: str) -> bool:
    """Whether a text is meant as a URL, be it valid or not."""
    text = _unwrapped(typed)
    return bool(_SCHEME.match(text) or _BARE.fullmatch(text))


def _unwrapped(typed: str) -> str:
    text = _BULLET.sub("", _INVISIBLE.sub("", typed).strip())
    return text.strip(f"{_QUOTES} ") if text.startswith(tuple(_QUOTES)) else text


def read_seeds(path: str) -> Iterator[str]:
    """The URLs of a list or of a table's URL column, as the file is read."""
    lines = read_lines(path)
    head = list(islice(lines, _HEAD_LINES))
    table = _find_table(path, head)
    lines = chain(head, lines)
    rows = read_rows(path, lines, table.separator) if table else _plain_rows(lines)
    column = table.column if table else 0
    titles: list[Row] = []
    started = False
    for row in rows:
        if isinstance(row, str):
            started = True
            yield row
            continue
        cell = row.cell(column)
        if row.is_comment:
            continue
        if not started and not looks_like_url(cell):
            titles.append(row)
            if len(titles) > _MAX_TITLE_LINES:
                break
        elif (cell or len(row.cells) <= column) and not any(row.cells == title.cells for title in titles):
            started = True
            try:
                if not cell:
                    raise UserError("the row ends before the URL column")
                if table:
                    check_width(row, table.header, table.separator)
                elif _SECOND_URL.match(cell):
                    raise UserError(_ONE_A_LINE)
                yield seed_url(cell)
            except UserError as error:
                raise fault(path, row.number, error) from None
    if titles and not started:
        raise fault(path, titles[0].number, "expected URLs such as https://example.org/, one a line")
    if not started:
        raise UserError(f"{path} has no URLs; give one a line")


def _plain_rows(lines: Iterator[str]) -> Iterator[Row | str]:
    """A line that is already just what seed_url would make of it comes as that URL."""
    for number, line in enumerate(lines, 1):
        if (tidy := _TIDY_LINE.fullmatch(line)) and "/." not in line and _is_normal(tidy[1]):
            yield line[:-1]
        elif text := _unwrapped(_without_remark(line).rstrip(SEPARATORS)):
            yield Row(number, [text])


@lru_cache(maxsize=2**17)
def _is_normal(origin: str) -> bool:
    with suppress(UserError):
        return seed_url(origin) == origin
    return False


def _without_remark(line: str) -> str:
    return re.split(r"\s#", line)[0].strip(" \r\n")


def _find_table(path: str, head: list[str]) -> _Table | None:
    """None for a plain list, whose URLs may have separators in them."""
    headless: dict[str, list[Row]] = {}
    is_headed_list = False
    for separator in SEPARATORS:
        rows = list(islice(trial_rows(head, separator), _TRIAL_ROWS))
        start = next((at for at, row in enumerate(rows) if any(map(looks_like_url, row.cells))), None)
        if start is None:
            continue
        above, rows = rows[start - 1].cells if start else [], rows[start:]
        named = any(map(_URL_HEADING.fullmatch, above))
        if len(above) > 1 and (named or _widths(rows) == {len(above)}):
            return _Table(separator, _url_column(above, rows), above)
        is_headed_list |= named
        if separator in _without_remark(head[rows[0].number - 1]):
            headless[separator] = rows
    return None if is_headed_list else _headless_table(path, head, headless)


def _headless_table(path: str, head: list[str], trials: dict[str, list[Row]]) -> _Table | None:
    trials = {separator: rows for separator, rows in trials.items() if sum(map(bool, rows[0].cells)) > 1}
    for separator, rows in trials.items():
        if _is_cut_cleanly(head[rows[0].number - 1], rows[0], separator):
            if sum(map(looks_like_url, rows[0].cells)) > 1:
                raise fault(path, rows[0].number, f"{_ONE_A_LINE}, or head their column 'url'")
            return _Table(separator, _url_column([], rows), [])
    for separator, rows in trials.items():
        if len(rows) > 1 and len(_widths(rows)) == 1:
            advice = f"put a header above: 'url', or such as 'url{separator}note'"
            raise fault(path, rows[0].number, f"{separator!r} may be part of each URL or end it; {advice}")
    return None


def _widths(rows: list[Row]) -> set[int]:
    return {len(row.cells) for row in rows}


def _is_cut_cleanly(line: str, row: Row, separator: str) -> bool:
    """Whether the first separator on a line cannot be part of a URL."""
    if separator == "\t" or f"{separator} " in line or line.startswith('"'):
        return True
    only_host = "/" not in row.cells[0].split("://")[-1] and "@" not in line
    return only_host or not looks_like_url(row.cells[0])


def _url_column(header: list[str], rows: list[Row]) -> int:
    def merit(column: int) -> tuple[bool, bool, int]:
        urls = [row.cell(column) for row in rows if looks_like_url(row.cell(column))]
        named = any(map(_URL_HEADING.fullmatch, header[column : column + 1]))
        return bool(urls), named, sum("://" in url for url in urls)

    return max(range(max(len(header), len(rows[0].cells))), key=merit)
