"""URL patterns that are not worth fetching, such as the edit form or the history of each page.

Only URLs that look like something done to a page have a pattern here: see `patterns_of`. One that merely
names an item, such as /product/17, has none, since a hundred dead items say nothing about the next.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from math import isqrt
from urllib.parse import unquote_plus

from msgspec import Struct

from googlebotlike.policy.trap_records import mark, spread

PATIENCE = 36  # points of waste at which a pattern closes
LAST_SHARE = 0.01

_MOST_LEADS = 3  # pages that lead to something new, before their pattern is kept for good
_RETRIAL_AFTER = 8  # revisits of a closed pattern's sample
_MAX_PATTERNS, _LONGEST_PATTERN, _MAX_PARAMETERS = 96, 160, 8
_PAGED = re.compile(
    r"[/?&](?:[a-z]*[ -]?page[a-z]*|pg|offset|start|skip|cursor|after|from)[-/= ]\d|[?&]p=\d\d?\b"
)
_SORTED = re.compile(r"[?&](?:sort|order_?by|sort_?(?:by|order)|order(?==[a-z]))=", re.IGNORECASE)
_PAST = re.compile(r"[?&](?:rev|revision|old_?id|diff)\d?=|=diff\b|/(?:revisions?|diff)/\d", re.IGNORECASE)
_NUMBER = re.compile(r"(?<==)(?:\d+|(?=[a-z]*\d)[\da-f]{8,})(?=&|$)")  # a count, an id or a token
_WORD_VALUE = re.compile(r"[^=]+=[a-z][a-z:. -]+")
_ACTION_PATH = re.compile(r"/\d+/[a-z]+/?$")
_DIGITS = re.compile(r"\d+")


class Outcome(Enum):
    CONTENT = auto()
    NOTHING = auto()  # noindex, a duplicate, an error, or another view of a known page
    DEAD_END = auto()  # the site itself says that neither the page nor its links are of use


class PatternCount(Struct, array_like=True):
    fetches: int = 0
    points: int = 0
    referrers: list[int] = []  # each counts once, so that one page of dead links closes nothing
    leads: int = 0
    has_content: bool = False  # one such page keeps the pattern open for good
    asked: int = 0  # new URLs that came up while it was closed
    sample: int = 0  # the URL that is still revisited
    revisits: int = 0
    waiting: bool = False  # some URLs are set aside

    @property
    def is_kept(self) -> bool:
        return self.has_content or self.leads >= _MOST_LEADS

    @property
    def is_closed(self) -> bool:
        return self.points >= PATIENCE


class Waste(Struct):
    patterns: dict[str, PatternCount] = {}
    reopened: bool = False


def learn(waste: Waste, url: str, referrer: str, outcome: Outcome, new_links: Sequence[str]) -> None:
    """Take the lesson of any fetch."""
    for pattern in patterns_of(url, referrer):
        tally = _tally_for(waste, pattern)
        tally.fetches += 1
        if outcome is Outcome.CONTENT:
            tally.has_content = True
            _reopen(waste, tally)
        elif tally.is_kept or (leads := _leads_on(waste, url, new_links)) is None:
            continue
        elif leads:
            tally.leads += 1
            _reopen(waste, tally)
        elif tally.is_closed:
            tally.revisits += mark(url) == tally.sample
            if tally.revisits >= _RETRIAL_AFTER:  # one sample cannot speak for the others for ever
                _reopen(waste, tally)
        elif (tag := mark(referrer) % 10_000) not in tally.referrers:
            tally.referrers.append(tag)
            # A path may well be a part of the page, such as its reviews, that only some pages have.
            tally.points += 6 if outcome is Outcome.DEAD_END else 3 if "?" in url else 1
            tally.sample = mark(url)


def refusal(waste: Waste, url: str, referrer: str, *, is_revisit: bool) -> str | None:
    """Why a URL that is not indexed should not be fetched, if it should not."""
    if not any(tally.is_closed for tally in waste.patterns.values()):
        return None
    tallies = {name: waste.patterns[name] for name in patterns_of(url, referrer) if name in waste.patterns}
    closed = [name for name, tally in tallies.items() if tally.is_closed]
    if not closed:
        return None
    tally = tallies[closed[0]]
    if is_revisit:
        is_sample = mark(url) == tally.sample
    else:
        tally.asked += 1
        is_sample = tally.asked == 4 * isqrt(tally.asked // 4) ** 2
    if is_sample:
        return None
    tally.waiting = True
    return f"URLs like {closed[0]} have only given pages that are not indexed, and have led to nothing new"


def reprieved(waste: Waste) -> bool:
    """True once after a pattern with refused URLs has reopened."""
    reopened, waste.reopened = waste.reopened, False
    return reopened


def share(url: str) -> float:
    """The factor for a new URL's priority: old revisions, diffs and sort orders come after current pages."""
    return LAST_SHARE if _PAST.search(url) or _SORTED.search(url) else 1.0


def is_other_view(url: str, canonical: str | None) -> bool:
    """Whether a page that could be indexed is only a sort order, or owns up to being another page's past."""
    return bool(_SORTED.search(url) or (canonical and _PAST.search(url) and not _PAST.search(canonical)))


def patterns_of(url: str, referrer: str) -> list[str]:
    """The broadest first. A further page of a list has none, as all the rest of the list hangs on it.

    - An action: a script with one of its words, as /index.php?…action=edit, or a path like /post/#/reply.
    - A view: the URL less the name of the page that linked to it, as /history/{page} or /login?next={page}.
    """
    spelled = _spelled(url)
    patterns = [*_actions(spelled), *_views(spelled, _spelled(referrer) if referrer else "")]
    return [] if patterns and _PAGED.search(spelled) else [name[:_LONGEST_PATTERN] for name in patterns]


def _actions(url: str) -> Iterator[str]:
    path, _, query = url.partition("?")
    if "&" in query:
        pairs = query.split("&")[:_MAX_PARAMETERS]
        yield from (f"{path}?…{pair}" for pair in pairs if _WORD_VALUE.fullmatch(pair))
    elif not query and _ACTION_PATH.search(path):
        yield _DIGITS.sub("#", path)


def _views(url: str, referrer: str) -> Iterator[str]:
    path, _, query = referrer.partition("?")
    if query:
        name = max((pair.partition("=")[2] for pair in query.split("&")), key=len)
    else:
        name = path.rstrip("/").rpartition("/")[2].removesuffix(".html")
    for known in (referrer.rstrip("/"), name):
        before, found, after = url.partition(known) if known else ("", "", "")
        if found and not (before[-1:].isalnum() or after[:1].isalnum()):
            yield _NUMBER.sub("#", f"{before}{{page}}{after}")
            return


def _spelled(url: str) -> str:
    """The path and query, in a form in which a page's name is the same wherever it stands."""
    return unquote_plus(url[url.find("/", 8) :]).lower().replace("_", " ")


def _leads_on(waste: Waste, url: str, new_links: Sequence[str]) -> bool | None:
    """Whether any link may be worth a fetch. None while their own patterns are on trial."""
    leads: bool | None = False
    for link in spread([link for link in new_links if share(link) == 1], 32):
        tallies = [waste.patterns.get(name, PatternCount()) for name in patterns_of(link, url)]
        if all(tally.is_kept for tally in tallies):
            return True
        if not any(tally.is_closed for tally in tallies):
            leads = None
    return leads


def _reopen(waste: Waste, tally: PatternCount) -> None:
    waste.reopened |= tally.waiting
    tally.points, tally.referrers, tally.asked, tally.revisits, tally.waiting = 0, [], 0, 0, False


def _tally_for(waste: Waste, pattern: str) -> PatternCount:
    patterns = waste.patterns
    if pattern not in patterns and len(patterns) >= _MAX_PATTERNS:
        by_worth = sorted(patterns, key=lambda name: (patterns[name].waiting, patterns[name].fetches))
        for name in by_worth[: _MAX_PATTERNS // 3]:
            _reopen(waste, patterns.pop(name))
    return patterns.setdefault(pattern, PatternCount())
