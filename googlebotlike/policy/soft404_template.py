"""What stays the same in the page a site gives to made-up URLs, and whether another page is that page."""

import re
from enum import Enum, auto
from itertools import pairwise
from urllib.parse import unquote

from msgspec import Struct, structs
from xxhash import xxh32_intdigest

from googlebotlike.page.model import Analysis
from googlebotlike.page.vocabulary import MOMENT
from googlebotlike.policy import soft404_wording as wording
from googlebotlike.policy.soft404_urls import MADE_UP, split

_MAX_LINES = 80
_MAX_ECHOES = 3
_MAX_COMPARED = 20_000  # characters
_ECHO_CONTEXT = 24  # characters kept on each side of an echo
_MESSAGE = range(20, 300)  # characters in a message that we cannot read
_LABEL_WORDS = 4  # as in "Requested:" and "Server time:"

_CLOCK = re.compile(r"\d:\d\d|(?<![\d.])1\d{9}(?!\d)")
_URL_PART = re.compile(r"[!-~]+")
_LETTERS = re.compile(r"[^\W\d_]+")
# A lone 0 stays, since "0 results" and "12 results" differ.
_CHANGING = re.compile(
    r"(?<![a-z\d])(?!0 )[a-z]*\d[a-z\d:./+-]*|\b(?:mon|tue|wed|thu|fri|sat|sun|[ap]m"
    r"|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\b"
)

# A line is remembered by its hash or, if it quotes the URL, by the words before and after the quote.
Line = int | tuple[str, str]


class Match(Enum):
    DIFFERENT = auto()
    CLOSE = auto()  # another probe would show which lines change from one answer to the next
    SAME = auto()


class ErrorTemplate(Struct, array_like=True):
    title: Line = 0
    heading: Line = 0
    size: int = 0  # of the text
    whole: int = 0  # a hash of the text
    lines: list[Line] = []  # those that every answer had; none if only the very same text may match
    spare: int = 0  # the most characters that an answer had in other lines
    admission: Line | None = None  # the title, heading or line that says the page is missing
    but_for_path: int | None = None  # a hash of all else, if it is a brief text that quotes its own path


def template_of(url: str, page: Analysis) -> ErrorTemplate | None:
    """What to know a probe's answer by; None if real pages could look like it too."""
    title, heading = _remember(_headline(page.title)), _remember(_headline(page.heading))
    bare = ErrorTemplate(title, heading, len(page.text), _whole(page))
    is_generated = isinstance(title, tuple) or isinstance(heading, tuple)
    is_placeholder = not page.text or page.refresh is not None or wording.awaits_scripts(page)
    admission = wording.admission(page, must_be_plain=is_generated or is_placeholder)
    if admission is None and page.links and _is_blank(page) and not is_generated:
        return bare  # the site's template around nothing
    if admission is None and not is_placeholder and _is_path_and_clock(url, page):
        return structs.replace(bare, but_for_path=_but_for_path(url, page))
    if admission is None and (is_generated or is_placeholder):
        return None
    if admission is None and (wording.prose(page) >= _MESSAGE.stop or _leads_on(page)):
        return bare
    lines = list(dict.fromkeys(map(_remember, _lines(page))))
    echoes = [line for line in lines if isinstance(line, tuple)]
    kept = [line for line in lines if line not in echoes[_MAX_ECHOES:]][:_MAX_LINES]
    admitted = None if admission is None else _remember(admission)
    spare, but_for_path = _spare(kept, url, page), _but_for_path(url, page)
    return structs.replace(bare, lines=kept, spare=spare, admission=admitted, but_for_path=but_for_path)


def refined(template: ErrorTemplate, url: str, page: Analysis) -> ErrorTemplate | None:
    """Keep what a further answer to a made-up URL has in common with the earlier ones."""
    if not _has_headlines(template, url, page):
        return template if template.admission is not None else None
    # A suggestion may come up twice by chance, but hardly beside the same line.
    found = dict.fromkeys(known or text for text, known in _matched(template.lines, url, page))
    neighbours = set(pairwise([None, *template.lines, None])).intersection(pairwise([None, *found, None]))
    steady = {line for pair in neighbours for line in pair}
    kept = [line for line in template.lines if line in steady]
    return structs.replace(template, lines=kept, spare=max(template.spare, _spare(kept, url, page)))


def match_of(template: ErrorTemplate, url: str, page: Analysis) -> Match:
    if len(page.text) > 3 * template.size + 1000 or not _has_headlines(template, url, page):
        return Match.DIFFERENT
    if not template.size and template.admission is None and not _is_blank(page):
        return Match.DIFFERENT
    if abs(len(page.text) - template.size) <= 40 and _whole(page) == template.whole:
        return Match.SAME
    if template.but_for_path is not None and _but_for_path(url, page) == template.but_for_path:
        return Match.SAME
    if not template.lines and template.admission is None:
        return Match.DIFFERENT
    matched = _matched(template.lines, url, page)
    own = sum(len(text) for text, known in matched if known is None)
    is_complete = {known for _, known in matched}.issuperset(template.lines)
    if template.admission is None:
        if not _has_message(matched, page):
            return Match.DIFFERENT
        fits = is_complete and own <= 2 * template.spare
    elif template.admission in (template.title, template.heading):
        # The headline has settled it, unless this is an article under the same headline.
        has_message = any(known and text != _headline(page.heading) for text, known in matched)
        fits = own <= 2 * template.spare + (200 if has_message else 20)
    elif any(_fits(template.admission, text, url) for text, _ in matched):
        fits = (is_complete or template.spare > 0) and own <= 2 * template.spare + 20
    else:
        return Match.DIFFERENT
    return Match.SAME if fits else Match.CLOSE


def _is_blank(page: Analysis) -> bool:
    return not (page.text or page.shell or page.media or page.refresh)


def _leads_on(page: Analysis) -> bool:
    """Whether the page's links are made from its URL, as those of a generated page are."""
    return any(MADE_UP.search(link.url) for link in page.links)


def _has_message(matched: list[tuple[str, Line | None]], page: Analysis) -> bool:
    """Whether the page opens with a brief, fixed text. Lines shared further down may be a footer."""
    headlines = (_headline(page.heading), _headline(page.title))
    below = [known for text, known in matched if text not in headlines and _LETTERS.search(text)]
    fixed = sum(len(text) for text, known in matched if isinstance(known, int))
    return any(headlines) and any(below[:1]) and fixed in _MESSAGE


def _but_for_path(url: str, page: Analysis) -> int | None:
    """Generated pages quote their paths too, so nothing but a clock may differ: no digit, and no link."""
    text = _without_path_and_clock(url, page)
    # We cannot tell one image or frame from another.
    if text is None or page.media or len(text) >= _MESSAGE.stop:
        return None
    if len(text) < _MESSAGE.start and _LETTERS.search(text) and not _CLOCK.search(page.text):
        return None  # as in "Page /7"
    return xxh32_intdigest(f"{text} {[link.key for link in page.links]}".encode())


def _is_path_and_clock(url: str, page: Analysis) -> bool:
    text = _without_path_and_clock(url, page)
    return text is not None and bool(_CLOCK.search(page.text)) and len(_LETTERS.findall(text)) <= _LABEL_WORDS


def _without_path_and_clock(url: str, page: Analysis) -> str | None:
    """None unless the text is brief and quotes its own path."""
    path, query = split(url)
    text = page.text[: wording.MAX_ERROR_TEXT]
    for quote in (f"{path}?{query}", path) if query else (path,):
        text = text.replace(quote, "\0").replace(unquote(quote), "\0")
    if "\0" not in text or len(page.text) > wording.MAX_ERROR_TEXT:
        return None
    lines = text.split("\n")
    return "\n".join(_steady(MOMENT.sub("", line).lower()) if _CLOCK.search(line) else line for line in lines)


def _has_headlines(template: ErrorTemplate, url: str, page: Analysis) -> bool:
    title, heading = _headline(page.title), _headline(page.heading)
    return _fits(template.title, title, url) and _fits(template.heading, heading, url)


def _matched(lines: list[Line], url: str, page: Analysis) -> list[tuple[str, Line | None]]:
    """Each line of the page, with the remembered line that it is, if any."""
    hashes = {line for line in lines if isinstance(line, int)}
    echoes = [line for line in lines if isinstance(line, tuple)]
    echoes.sort(key=lambda echo: -len("".join(echo)))

    def known_as(text: str) -> Line | None:
        hashed = _hash(text)
        return hashed if hashed in hashes else next((e for e in echoes if _fits(e, text, url)), None)

    return [(text, known_as(text)) for text in _lines(page)]


def _spare(lines: list[Line], url: str, page: Analysis) -> int:
    return sum(len(text) for text, known in _matched(lines, url, page) if known is None)


def _headline(text: str) -> str:
    return wording.fold(text[: wording.OPENING])


def _lines(page: Analysis) -> list[str]:
    return wording.fold(page.text[:_MAX_COMPARED]).split("\n", 5 * _MAX_LINES)


def _remember(text: str) -> Line:
    quotes = [part for part in _URL_PART.finditer(text) if MADE_UP.search(part[0])]
    if not quotes:
        return _hash(text)
    before, after = text[: quotes[0].start()], text[quotes[-1].end() :]
    return _steady(before)[:_ECHO_CONTEXT], _steady(after)[-_ECHO_CONTEXT:]


def _fits(known: Line, text: str, url: str) -> bool:
    if isinstance(known, int):
        return known == _hash(text)
    before, after = known
    steady = _steady(text)
    if not (steady.startswith(before) and steady.endswith(after)):
        return False
    if _ECHO_CONTEXT in (len(before), len(after)):
        return True
    # With little around it, the quote itself must be checked, or any line would fit.
    quoted = _LETTERS.findall(steady[len(before) : len(steady) - len(after)])
    of_url = set(_LETTERS.findall(f"{url} {unquote(url)}".lower()))
    return sum(word not in of_url for word in quoted) <= ("/" in text)


def _steady(text: str) -> str:
    """A line without its clocks, counters and request ids."""
    return " ".join(_CHANGING.sub("", text).split())


def _hash(text: str) -> int:
    # In a line as short as "Page 7", the number is the content.
    return xxh32_intdigest((_steady(text) if len(text) >= 16 else text).encode()) >> 6


def _whole(page: Analysis) -> int:
    if len(page.text) >= _MESSAGE.start:
        return _hash(wording.fold(page.text[:_MAX_COMPARED]))
    # So little text ("next") does not tell pages apart, but where they lead does.
    names = [link.url.rstrip("/").rpartition("/")[2] for link in page.links[:50]]
    return xxh32_intdigest(f"{page.text} {names}".encode())
