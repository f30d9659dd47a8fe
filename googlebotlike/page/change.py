"""Whether two texts differ in anything that matters: two versions of a page, or pages at two URLs."""

import re
from collections import deque

from googlebotlike.page.volatile import essence, title_essence

_QUOTED_LENGTH = 80
_LEAST_CONTENT = 40  # characters; below this, equal texts may be placeholders of different pages
_SHORT_PAGE = 300
_TEMPLATE_LINE = 60
_TEMPLATE_SHARE = 0.2

_TITLE_SEPARATOR = re.compile(r"\s[-–—|·•»:/]{1,2}\s|[|｜]|:\s")
_PRINT_VIEW = re.compile(
    r"\W?\b(?:print(?:able|er.friendly)?(?: (?:view|version|preview))?|amp|mobile)\b\W?", re.I
)
_TEMPLATE_LINE_START = re.compile(
    r"""\W* (?: print(?:able|er.friendly)? (?:\ (?:this|view|version|page|article)\b.*)? \W*$ | printed\ from
    | (?:back|return|skip|go\ back)\ to\b | (?: home | share(?:\ this)? | menu | subscribe | sign\ in
    | log\ ?in ) \W*$
    | (?:view\ )?(?:the\ )?(?:full|mobile|desktop|original)\ (?:site|version|article) | copyright | ©
    | (?: drucken | druckansicht | imprimer | imprimir | 印刷 | 打印 ) \W*$ )""",
    re.VERBOSE | re.IGNORECASE,
)
_VARIANT = re.compile(
    r"\b(?:black|white|red|blue|green|yellow|gr[ae]y|pink|brown|silver|gold|small|medium|large|x*[sl])$", re.I
)
_SCRIPTS_NEEDED = re.compile(r"javascript|loading|please wait", re.IGNORECASE)
_FIGURE = re.compile(r"\b\d")


def material_change(old_title: str, old_text: str, new_title: str, new_text: str) -> str | None:
    """Why the new version is worth delivering, or None if it differs only cosmetically."""
    if old_title != new_title and title_essence(old_title) != title_essence(new_title):
        return f"the title changed to {_quote(new_title)}"
    if old_text == new_text:
        return None
    old, new = old_text.split("\n"), new_text.split("\n")
    difference = _first_difference(old, new, sure=False)
    if difference is None:
        return None
    was, now = difference
    if now and now not in old:
        return f"the text now says {_quote(now, unlike=was)}"
    if was and was not in new:
        return f"the text no longer says {_quote(was)}"
    return f"the text was rearranged at {_quote(now or was)}"


def same_content(title_a: str, text_a: str, title_b: str, text_b: str) -> bool:
    """Whether two URLs show one page. In doubt they do not, since a duplicate is never delivered."""
    shorter = min(text_a, text_b, key=len)
    if len(shorter.encode(errors="replace")) < _LEAST_CONTENT:
        return False
    if len(shorter) < _SHORT_PAGE and _SCRIPTS_NEEDED.search(shorter):
        return False
    if not _same_title(title_a, title_b, shorter):
        return False
    a, b = text_a.split("\n"), text_b.split("\n")
    titles = {*_title_parts(title_a), *_title_parts(title_b)}
    return (
        _first_difference(_without_template(a, b, titles), _without_template(b, a, titles), sure=True) is None
    )


class _Reader:
    """A place in a text: the next line, and what is still unread of the one before."""

    def __init__(self, lines: list[str], sure: bool) -> None:
        self.lines, self.sure = lines, sure
        self.next = 0
        self.unread: deque[str] = deque()

    def upcoming(self) -> str | None:
        return self.lines[self.next] if self.next < len(self.lines) else None

    def open_line(self) -> None:
        if not self.unread and self.next < len(self.lines):
            self.unread.extend(essence(self.lines, self.next, sure=self.sure))
            self.next += 1

    def finished(self) -> bool:
        return not self.unread and self.next == len(self.lines)

    def line(self) -> str:
        return self.lines[self.next - 1] if self.unread else ""


def _first_difference(lines_a: list[str], lines_b: list[str], *, sure: bool) -> tuple[str, str] | None:
    """The lines at which two texts part. Equal lines are passed over, and none is read twice."""
    a, b = _Reader(lines_a, sure), _Reader(lines_b, sure)
    while not (a.finished() and b.finished()):
        if not a.unread and not b.unread and a.upcoming() == b.upcoming():
            a.next += 1
            b.next += 1
            continue
        a.open_line()
        b.open_line()
        while a.unread and b.unread and a.unread[0] == b.unread[0]:
            a.unread.popleft()
            b.unread.popleft()
        if (a.unread and (b.unread or b.finished())) or (b.unread and a.finished()):
            return a.line(), b.line()
    return None


def _quote(line: str, unlike: str = "") -> str:
    """The part of a line around its first difference from another."""
    parting = next((at for at, (a, b) in enumerate(zip(line, unlike, strict=False)) if a != b), 0)
    start = max(0, parting - _QUOTED_LENGTH // 2)
    end = start + _QUOTED_LENGTH
    return f'"{"..." * (start > 0)}{line[start:end]}{"..." * (end < len(line))}"'


def _title_parts(title: str) -> list[str]:
    return [part.strip() for part in _TITLE_SEPARATOR.split(title) if part.strip()]


def _same_title(title_a: str, title_b: str, text: str) -> bool:
    """Titles may differ in the site's name, which stands first or last and states no figure."""
    a, b = (_title_parts(_PRINT_VIEW.sub(" ", title)) for title in (title_a, title_b))
    if a == b:
        return True
    shared = set(a) & set(b)
    others = [part for part in a + b if part not in shared]
    if not shared or any(_FIGURE.search(part) for part in others):
        return False
    if len(text) < _SHORT_PAGE and len(a) == len(b):  # "Mug - Red" and "Mug - Blue"
        return all(part in text for part in shared) and not any(_VARIANT.search(part) for part in others)
    names_the_page = any(part in text for part in shared) or (
        a[0] == b[0] and len(a[0]) >= max(map(len, others)) / 2
    )
    differ_within = a[0] == b[0] and a[-1] == b[-1] and len(a) == len(b)
    return names_the_page and not differ_within and not any(_VARIANT.search(part) for part in others)


def _without_template(lines: list[str], others: list[str], titles: set[str]) -> list[str]:
    """Leave out the few short lines that one template adds, such as "Print this page"."""
    shared = set(others)
    extra = {
        line
        for line in lines
        if line not in shared
        and (line in titles or (len(line) < _TEMPLATE_LINE and _TEMPLATE_LINE_START.match(line)))
    }
    if sum(map(len, extra)) > _TEMPLATE_SHARE * sum(map(len, lines)):
        return lines
    return [line for line in lines if line not in extra]
