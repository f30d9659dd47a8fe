"""Whether two texts differ in anything that matters: two versions of a page, or pages at two URLs."""

import re
from collections import Counter, deque

from googlebotlike.page.volatile import essence, title_essence

_QUOTED_LENGTH = 80
_LEAST_CONTENT = 40  # characters; below this, equal texts may be placeholders of different pages
_SHORT_PAGE = 300
_NOTICE_LINES, _NOTICE_LENGTH = 2, 300  # what a copy of a page may add to it

_TITLE_SEPARATOR = re.compile(r"\s[-–—|·•»:/]{1,2}\s|[|｜]|:\s|[()\[\]]")
_PRINT_VIEW = re.compile(r"print(?:able|er.friendly)?(?: (?:view|version|preview|page))?", re.IGNORECASE)
_CONTROL = re.compile(
    r"""\W* (?: print(?:able|er.friendly)? (?:\ this)? (?:\ (?:view|version|page|article))?
    | (?:back|return|go\ back)\ to\ (?:the\ )? (?:top|article|page|post|story|home)
    | (?:view\ )?(?:the\ )?(?:full|mobile|desktop|original)\ (?:site|version|article)
    | home | share(?:\ this)? | menu | subscribe | sign\ in | log\ ?in
    | drucken | druckansicht | imprimer | imprimir | 印刷 | 打印 ) \W*""",
    re.VERBOSE | re.IGNORECASE,
)
_SCRIPTS_NEEDED = re.compile(r"javascript|loading|please wait", re.IGNORECASE)
_PRICE = re.compile(r"[$€£¥₹] ?\d|\d ?[$€£¥₹]")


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
    if len(shorter.encode(errors="replace")) < _LEAST_CONTENT or _is_placeholder(shorter):
        return False
    if not _same_title(title_a, title_b):
        return False
    return _first_difference(_without_controls(text_a), _without_controls(text_b), sure=True) is None


def nearly_same(title_a: str, text_a: str, title_b: str, text_b: str) -> bool:
    """Whether to believe a page that names the other as its canonical.

    One may sort the lines otherwise, or add a notice. A line in place of another makes another page.
    """
    shorter = min(text_a, text_b, key=len)
    if not shorter or _is_placeholder(shorter) or not _same_title(title_a, title_b):
        return False
    a, b = (_statements(_without_controls(text)) for text in (text_a, text_b))
    if a - b and b - a:
        return False
    added = list(((a - b) + (b - a)).elements())
    notice = " ".join(added)
    return len(added) <= _NOTICE_LINES and len(notice) <= _NOTICE_LENGTH and not _PRICE.search(notice)


def _statements(lines: list[str]) -> Counter[str]:
    return Counter(filter(None, (" ".join(essence(lines, at, sure=True)) for at in range(len(lines)))))


def _is_placeholder(text: str) -> bool:
    return len(text) < _SHORT_PAGE and bool(_SCRIPTS_NEEDED.search(text))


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


def _same_title(title_a: str, title_b: str) -> bool:
    """Only a print view may have another title: it says what it is, and may leave out the site's name."""
    if title_essence(title_a) == title_essence(title_b):
        return True
    for view, page in ((title_a, title_b), (title_b, title_a)):
        parts, whole = _title_parts(view), _title_parts(page)
        named = [part for part in parts if not _PRINT_VIEW.fullmatch(part)]
        if named and named != parts and named in (whole, whole[:-1]):
            return True
    return False


def _title_parts(title: str) -> list[str]:
    return [part.strip() for part in _TITLE_SEPARATOR.split(title) if part.strip()]


def _without_controls(text: str) -> list[str]:
    """The lines, but for such as "Print this page". The first may be the heading, so it stays."""
    first, *rest = text.split("\n")
    return [first, *(line for line in rest if not _CONTROL.fullmatch(line))]
