"""The brake on mass turns: tells a host that shuts us out, or is broken, from pages that really went away.

A page has *turned* when it was indexed and now gives no page, or another text altogether. Before that
becomes an event, the host must show that it still serves ordinary pages.
"""

import re
from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct

from googlebotlike.page.model import Analysis
from googlebotlike.policy.verdict import PageState

CANARIES = 9
CONFIRMED_AFTER_DAYS = 3
ENOUGH_ORDINARY = 3  # pages, since a wall may let the odd one through
# A site answers so for what it has removed. Any other state may be a wall.
MISSING = frozenset((PageState.NOT_FOUND, PageState.SOFT_404, PageState.REDIRECT))
# Fetching on does such a host no harm, and may find its new pages.
_NEED_NO_PAUSE = frozenset((PageState.NOT_FOUND, PageState.SOFT_404, PageState.BLOCKED_BY_ROBOTS))
_WORD = re.compile(r"[\u3040-\u9fff\u0e00-\u0e7f]{2}|[^\W\d]+")  # or two letters of a script without spaces
_TOKEN = re.compile(r"(?<!\S)[^\s\d]{0,40}\d[!-~]*")  # an id, address or time
_READ = 20_000  # characters


class SuspectedBlock(Struct):
    """While it is not confirmed, the events of the host's turned pages are held."""

    since: float
    until: float  # the next look
    reason: str
    confirmed: bool = False
    well: int = 0  # ordinary pages since it was last seen
    pauses: bool = True

    @property
    def paused_until(self) -> float:
        return self.until if self.pauses and not self.confirmed else 0.0


class Look(Enum):
    AS_BEFORE = auto()
    OTHER_TEXT = auto()  # indexable, but not what we hold for it, if we hold anything
    NO_PAGE = auto()


class Glimpse(NamedTuple):
    look: Look
    signature: frozenset[str] = frozenset()


def keep_canary(canaries: dict[int, str], key: int, url: str) -> None:
    """Keys are hashes, so the pages with the lowest are a fair sample."""
    canaries[key] = url
    if len(canaries) > CANARIES:
        del canaries[max(canaries)]


def is_replaced(old: str, new: str) -> bool:
    """Whether a text has lost most of its words."""
    before = _words(old)
    return 2 * len(before & _words(new)) < len(before)


def signature_of(url: str, title: str, text: str) -> frozenset[str]:
    """The words of a page, less those that a wall would echo: its own name, ids and times."""
    return frozenset(_words(_TOKEN.sub("", text[:_READ])) - _words(f"{url} {title}"))


def glimpse_of(look: Look, urls: str, analysis: Analysis | None) -> Glimpse:
    return Glimpse(look, signature_of(urls, analysis.title, analysis.text)) if analysis else Glimpse(look)


def is_ordinary(page: Glimpse, others: Collection[Glimpse]) -> bool:
    """A wall is known by showing the same text in the place of different pages.

    A page that was first fetched behind the wall is as before, and is still not ordinary.
    """
    if page.look is Look.NO_PAGE:
        return False
    if page.look is Look.AS_BEFORE and not page.signature:
        return True
    turned = (other for other in others if other is not page and other.look is not Look.AS_BEFORE)
    rivals = (other.signature for other in turned if other.signature or other.look is Look.OTHER_TEXT)
    return not any(len(page.signature & words) >= 0.6 * len(page.signature | words) for words in rivals)


def is_mass_turn(heard: Collection[Glimpse], unheard: int) -> bool | None:
    """The verdict of the canaries, or None while those not yet heard could change it."""
    ordinary = sum(is_ordinary(page, heard) for page in heard)
    turned = sum(page.look is not Look.AS_BEFORE and not is_ordinary(page, heard) for page in heard)
    if ordinary >= ENOUGH_ORDINARY or (ordinary >= 2 and ordinary >= turned):
        return False
    if turned >= 3 and ordinary + unheard < ENOUGH_ORDINARY:
        return True
    return None if unheard else turned >= 2 and not ordinary


def serves_visitors(ordinary: int, dead: int, turned_to: PageState) -> bool:
    """After a mass turn: whether the pages that the host now leads a visitor to are ordinary."""
    return ordinary > dead and ordinary >= (1 if turned_to in MISSING else ENOUGH_ORDINARY)


def after_block_seen(
    block: SuspectedBlock | None, turned_to: PageState, reason: str, day: float, now: float
) -> SuspectedBlock:
    """Look again after as long as the block has lasted, from an hour to half a day."""
    since = block.since if block and not block.confirmed else now
    if now - since >= CONFIRMED_AFTER_DAYS * day:
        return SuspectedBlock(since, now, reason, confirmed=True)
    until = now + min(max(now - since, day / 24), day / 2)
    return SuspectedBlock(since, until, reason, pauses=turned_to not in _NEED_NO_PAUSE)


def after_resume(block: SuspectedBlock | None, accept: bool, at: float) -> SuspectedBlock | None:
    """What `googlebotlike resume` leaves of a block. A confirmed one lets events pass for a day."""
    if block is None or block.since > at:
        return block
    return (
        SuspectedBlock(block.since, at, block.reason, confirmed=True) if accept or block.confirmed else None
    )


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text[:_READ].lower()))
