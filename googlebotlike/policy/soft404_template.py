"""What stays the same in the page a site gives to made-up URLs, and whether another page is that page."""

import re
from collections.abc import Callable
from enum import Enum, auto

from msgspec import Struct, structs
from xxhash import xxh32_intdigest

from googlebotlike.page.model import Analysis
from googlebotlike.policy import soft404_wording as wording
from googlebotlike.policy.soft404_urls import MADE_UP

_MAX_LINES = 24
_MAX_ECHOES = 2
_MAX_COMPARED = 20_000  # characters
_ECHO_CONTEXT = 32  # characters kept on each side of an echo
_MESSAGE = range(20, 300)  # characters in a message that we cannot read

_URL_PART = re.compile(r"[!-~]+")
# A lone 0 stays, since "0 results" and "12 results" differ.
_CHANGING = re.compile(
    r"(?<![a-z\d])(?!0 )[a-z]*\d[a-z\d:./+-]*|\b(?:mon|tue|wed|thu|fri|sat|sun|[ap]m"
    r"|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\b"
)

# A line is remembered by its hash or, if it quotes the URL, by the words before and after the quote.
Line = int | tuple[str, str]


class Likeness(Enum):
    DIFFERENT = auto()
    CLOSE = auto()  # another probe would show which lines change from one answer to the next
    SAME = auto()


class Template(Struct, array_like=True):
    title: Line = 0
    heading: Line = 0
    size: int = 0  # of the text
    whole: int = 0  # a hash of the text
    lines: list[Line] = []  # those that every answer had; none if only the very same text may match
    spare: int = 0  # the most characters that an answer had in other lines
    admission: Line | None = None  # the title, heading or line that says the page is missing


def template_of(page: Analysis) -> Template | None:
    """None if real pages could look like this one too."""
    title, heading = _remember(_headline(page.title)), _remember(_headline(page.heading))
    bare = Template(title, heading, len(page.text), _whole(page))
    named_after_url = isinstance(title, tuple) or isinstance(heading, tuple)
    admission = _admission(page, wording.phrase_in if named_after_url or page.shell else wording.hints)
    if admission is None and (named_after_url or page.shell or not page.text):
        return None
    lines = [_remember(line) for line in _lines(page)]
    echoes = [line for line in lines if isinstance(line, tuple)][:_MAX_ECHOES]
    plain: list[Line] = [line for line in dict.fromkeys(lines) if isinstance(line, int)]
    kept = plain[:_MAX_LINES] + echoes
    if admission is None and (
        len(plain) > _MAX_LINES or wording.prose(page) not in range(_MESSAGE.stop) or _leads_on(page)
    ):
        return bare
    return structs.replace(bare, lines=kept, spare=_compare(kept, page)[1], admission=admission)


def refined(template: Template, page: Analysis) -> Template | None:
    """Keep what a further answer to a made-up URL has in common with the earlier ones."""
    if not _has_headlines(template, page):
        return template if template.admission is not None else None
    shared, own = _compare(template.lines, page)
    return structs.replace(template, lines=shared, spare=max(template.spare, own))


def likeness(template: Template, page: Analysis) -> Likeness:
    if len(page.text) > 3 * template.size + 1000 or not _has_headlines(template, page):
        return Likeness.DIFFERENT
    if abs(len(page.text) - template.size) <= 40 and _whole(page) == template.whole:
        return Likeness.SAME
    shared, own = _compare(template.lines, page)
    if template.admission is not None:
        if template.admission in (template.title, template.heading):
            fits = own <= 2 * template.spare + 200 and wording.prose(page) <= wording.MAX_APOLOGY
        elif _compare([template.admission], page)[0]:
            fits = own <= 2 * template.spare + 20
        else:
            return Likeness.DIFFERENT
    else:
        message = _message_size(shared, page)
        if message not in _MESSAGE or not (page.title or page.heading):
            return Likeness.DIFFERENT
        fits = len(shared) == len(template.lines) and own <= 2 * template.spare and _opens_alike(shared, page)
    return Likeness.SAME if fits else Likeness.CLOSE


def _admission(page: Analysis, admits: Callable[[str], object]) -> Line | None:
    if wording.prose(page) > wording.MAX_APOLOGY:
        return None
    for headline in (_headline(page.heading), _headline(page.title)):
        if wording.phrase_in(headline):
            return _remember(headline)
    lines = _lines(page)[:_MAX_LINES] if len(page.text) <= wording.MAX_ERROR_TEXT else []
    for line in lines:
        if wording.phrase_in(line):
            return _remember(line)
    for line in (_headline(page.heading), _headline(page.title), *lines[:2]):
        if admits(line):
            return _remember(line)
    return None


def _leads_on(page: Analysis) -> bool:
    """Whether the page's links are made from its URL, as those of a generated page are."""
    return any(MADE_UP.search(link.url) for link in page.links)


def _message_size(shared: list[Line], page: Analysis) -> int:
    return sum(len(line) for line in set(_lines(page)) if _hash(line) in shared)


def _opens_alike(shared: list[Line], page: Analysis) -> bool:
    """A message comes first. Lines that are shared further down may be the site's footer."""
    below = [line for line in _lines(page) if line != _headline(page.heading)]
    return any(_fits(known, line) for line in below[:1] for known in shared)


def _has_headlines(template: Template, page: Analysis) -> bool:
    return _fits(template.title, _headline(page.title)) and _fits(template.heading, _headline(page.heading))


def _compare(known: list[Line], page: Analysis) -> tuple[list[Line], int]:
    """The known lines that the page has, and the number of characters in its other lines."""
    echoes = [line for line in known if isinstance(line, tuple)]
    found: set[Line] = set()
    own = 0
    for line in _lines(page):
        if (hashed := _hash(line)) in known:
            found.add(hashed)
        elif echo := next((echo for echo in echoes if echo not in found and _fits(echo, line)), None):
            found.add(echo)
        else:
            own += len(line)
    return [line for line in known if line in found], own


def _headline(text: str) -> str:
    return wording.fold(text[: wording.OPENING])


def _lines(page: Analysis) -> list[str]:
    return wording.fold(page.text[:_MAX_COMPARED]).splitlines()


def _remember(line: str) -> Line:
    quotes = [part for part in _URL_PART.finditer(line) if MADE_UP.search(part[0])]
    if not quotes:
        return _hash(line)
    before, after = line[: quotes[0].start()], line[quotes[-1].end() :]
    return _steady(before)[:_ECHO_CONTEXT], _steady(after)[-_ECHO_CONTEXT:]


def _fits(known: Line, line: str) -> bool:
    if isinstance(known, int):
        return known == _hash(line)
    steady = _steady(line)
    return steady.startswith(known[0]) and steady.endswith(known[1])


def _steady(line: str) -> str:
    """A line without its clocks, counters and request ids."""
    return " ".join(_CHANGING.sub("", line).split())


def _hash(line: str) -> int:
    steady = _steady(line)
    # In a line as short as "Page 7", the number is the content.
    return xxh32_intdigest((steady if len(line) >= 16 else line).encode())


def _whole(page: Analysis) -> int:
    if len(page.text) < _MESSAGE.start:
        # So little text ("next") does not tell pages apart, but where they lead does.
        return xxh32_intdigest(
            f"{page.text} {[link.url.rpartition('/')[2] for link in page.links[:50]]}".encode()
        )
    return _hash(wording.fold(page.text[:_MAX_COMPARED]))
