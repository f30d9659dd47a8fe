"""Views or clicks per URL, from the CSV that Search Console and analytics tools export."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import NamedTuple
from urllib.parse import quote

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
from googlebotlike.inputs.seeds import looks_like_url, seed_url
from googlebotlike.urls import Target, locate, origin_of

_HEAD_LINES = 2000
_SAMPLE_ROWS = 100
# Headings of the column to count, the best kind first.
_COUNT_HEADINGS = [
    re.compile(names.replace(" ", r"[\s_]?"))
    for names in (
        "(url |total )?clicks?|klicks|clics|clic|cliques|klikken|kliknięcia|klick|klikk?|kliknutí|tıklamalar"
        "|клики|кліки|クリック数|클릭수|点击次数|點擊|النقرات",
        "(screen )?(page )?views|nb hits|hits|aufrufe|seitenaufrufe|seitenansichten|vues|pages vues|vistas"
        "|páginas vistas|visualizaciones|visualizações|visualizzazioni|weergaven|paginaweergaven|wyświetlenia"
        "|odsłony|visningar|görüntüleme|просмотры|表示回数|조회수|浏览次数|瀏覽",
        "unique page views|(nb )?visits|sessions|(unique )?visitors|(active |total )?users|count",
        ".+ (clicks|views)",  # such as "Last 28 days Clicks"
    )
]
_HOST_HEADING = re.compile(r"host[ _]?(name)?")
# Counts are whole, so a mark before exactly three digits groups thousands.
_GROUPED = re.compile(r"([1-9]\d{0,2}([.,\s'’])(?:\d{2,3}\2)*\d{3})(?:(?!\2)[.,](\d+))?")
_PLAIN = re.compile(r"\+?\d+(?:[.,]\d+)?(?:e\+?\d\d?)?", re.IGNORECASE)
_SPACE = re.compile(r"\s")
_RELATIVE_PATH = re.compile(r"[\w%-]{2,}/\S*")
_NOTHING = ("", "-", "–", "—", "n/a", "na", "null")


class NeedsSite(UserError):
    """The file gives paths, and nothing says which site they are on."""


class _Layout(NamedTuple):
    header: list[str]  # empty if there is none
    sample: list[Row]  # the first rows that give a page and a number
    separator: str

    def fit(self) -> tuple[bool, int]:
        return bool(self.header and self.sample), len(self.sample)

    def share(self, column: int, test: Callable[[str], object]) -> float:
        return sum(bool(test(row.cell(column))) for row in self.sample) / len(self.sample)

    def heading(self, column: int) -> str:
        return self.header[column] if column < len(self.header) else ""

    @property
    def columns(self) -> range:
        return range(len(self.header or self.sample[0].cells))


def read_views(path: str, site: str | None = None) -> dict[Target, float]:
    """Rows that name one page add up. Rows that name none, such as totals, are left out."""
    origin = origin_of(locate(seed_url(site)).url) if site else None
    lines = read_lines(path)
    head = list(islice(lines, _HEAD_LINES))
    layout = max((_layout(head, separator) for separator in SEPARATORS), key=_Layout.fit)
    if not layout.sample:
        raise UserError(f"{path} has no rows with a URL or path and a number; export the table of pages")
    page_column, count_column = _page_column(layout), _count_column(path, layout)
    host_columns = [column for column in layout.columns if _HOST_HEADING.fullmatch(layout.heading(column))]
    targets: dict[int, Target] = {}
    views: dict[Target, float] = {}
    for row in _one_table(read_rows(path, chain(head, lines), layout.separator), layout.header):
        if not _is_page(page := row.cell(page_column)):
            if _RELATIVE_PATH.fullmatch(page):
                raise fault(path, row.number, f"{shown(page)} is not a URL; start a path with '/'")
            continue
        if page.startswith("/"):
            base = _base(row.cell(host_columns[0]) if host_columns else "", origin)
            if not base:
                raise NeedsSite(f"{path} gives paths such as {shown(page)}; name their site with --site")
            page = base + page
        try:
            target = locate(seed_url(_SPACE.sub(lambda space: quote(space[0]), page)))
            count = _count(row, count_column, layout)
        except UserError as error:
            raise fault(path, row.number, error) from None
        target = targets.setdefault(target.key, target)
        views[target] = views.get(target, 0.0) + count
    return views


def _layout(head: list[str], separator: str) -> _Layout:
    header: list[str] = []
    sample: list[Row] = []
    others = 0
    for row in trial_rows(head, separator):
        if _is_header(row):
            if sample:
                break
            header, others = _headings(row), 0
        elif not _is_record(row):
            others += 1
        elif len(sample) < _SAMPLE_ROWS:
            sample.append(row)
        else:
            break
    # In a table of queries or titles, a few look like addresses.
    return _Layout(header, sample if len(sample) * 5 > others else [], separator)


def _one_table(rows: Iterator[Row], header: list[str]) -> Iterator[Row]:
    """The rows under a header. GA4 puts several tables in one file, each after a comment."""
    inside = not header
    after_comment = False
    for row in rows:
        if row.is_comment:
            after_comment = True
            continue
        if (after_comment or not inside) and _is_header(row):
            inside = _headings(row) == header
        elif inside:
            yield row
        after_comment = False


def _is_record(row: Row) -> bool:
    return any(map(_is_number, row.cells)) and any(map(_is_page, row.cells))


def _is_header(row: Row) -> bool:
    words = [cell for cell in row.cells if cell]
    return len(words) > 1 and not any(_is_number(word) or _is_page(word) for word in words)


def _headings(row: Row) -> list[str]:
    return [" ".join(cell.casefold().split()) for cell in row.cells]


def _page_column(layout: _Layout) -> int:
    def merit(column: int) -> tuple[bool, bool, bool, float]:
        heading, share = layout.heading(column), layout.share(column, _is_page)
        is_other = "referr" in heading or _HOST_HEADING.fullmatch(heading)
        # Matomo's labels look like paths, but only its URL column has the whole of each.
        return share > 0, not is_other, "url" in heading, layout.share(column, lambda cell: "/" in cell)

    return max(layout.columns, key=merit)


def _count_column(path: str, layout: _Layout) -> int:
    for names in _COUNT_HEADINGS:
        for column in layout.columns:
            if names.fullmatch(layout.heading(column)):
                return column
    numeric = [column for column in layout.columns if layout.share(column, _is_number) > 0.5]
    # Search Console has one shape in every language: page, clicks, impressions, CTR, position.
    is_search_console = numeric == [1, 2, 4] and layout.share(3, lambda cell: "%" in cell) > 0.5
    if len(numeric) == 1 or is_search_console:
        return numeric[0]
    raise UserError(f"{path}: cannot tell which column to count; head it 'Views' or 'Clicks'")


def _base(host: str, origin: str | None) -> str | None:
    """Where a path is: on its row's own host if it has one, else on the site."""
    if not looks_like_url(host) or (origin and origin.endswith(f"//{host.lower()}")):
        return origin
    return host.rstrip("/")


def _count(row: Row, column: int, layout: _Layout) -> float:
    check_width(row, layout.header, layout.separator)
    cell = row.cell(column)
    count = 0.0 if cell.lower() in _NOTHING else _number(cell)
    if count is None:
        raise UserError(f"{shown(cell)} is not a count such as 1234")
    return count


def _is_page(cell: str) -> bool:
    return cell.startswith("/") or looks_like_url(cell)


def _is_number(cell: str) -> bool:
    return _number(cell) is not None


def _number(cell: str) -> float | None:
    if len(cell) > 30:
        return None
    if grouped := _GROUPED.fullmatch(cell):
        return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
    return float(cell.replace(",", ".")) if _PLAIN.fullmatch(cell) else None
