"""Decides by a page's and its host's history whether a doubtful difference is an edit or noise.

Noise is what differs on every fetch. A visit that finds only doubtful differences looks again at once:
an edit holds still, and noise does not. A part that has shown itself to be noise needs no second look.

The page is always compared with its last delivered version, and any part that holds still is delivered.
So an edit that is taken for noise comes one visit late, and is never lost.
"""

from collections import Counter
from typing import NamedTuple

from msgspec import Struct

from googlebotlike.page.difference import Difference, Doubt

SECOND_LOOK_DELAY = 1.1  # seconds, so that a clock has moved
PAGE_PROOFS = 2  # second looks, after which a part is known to be noise on this page
HOST_PROOFS = 3  # the same, for a part of the host's template
MAX_LOOKS = 2  # after a visit's first fetch
MAX_PARTS = 200  # of a page; more in doubt than this is a change
MAX_REMEMBERED = 256  # in each table of a host


class Sighting(Struct, array_like=True):
    value: int
    proofs: int = 0  # that it is noise


class PageNoise(Struct, omit_defaults=True):
    parts: dict[int, Sighting] = {}  # those that differed from the delivered version at the last fetch


class HostNoise(Struct, omit_defaults=True):
    proofs: dict[int, int] = {}  # by shape
    reported: dict[int, int] = {}  # lines that came or went outside the text, and the page that reported each


class ChangeVerdict(NamedTuple):
    change: str | None = None  # why the page is to be delivered
    look_again: str | None = None  # or what a further fetch must settle
    presumed: bool = False  # only other pages showed it to be noise, so the next visit must fetch it in full


def judge_change(
    difference: Difference, page: PageNoise, host: HostNoise, key: int, *, look: int | None
) -> ChangeVerdict:
    """Updates both histories. `look` counts a visit's fetches from 0, and is None where it can have only one."""
    if difference.change or len(difference.doubts) > MAX_PARTS:
        return ChangeVerdict(difference.reason)
    before, page.parts = page.parts, {}
    shapes = Counter(doubt.shape for doubt in difference.doubts)
    edits: list[Doubt] = []
    unsettled: list[Doubt] = []
    presumed = False
    for doubt in difference.doubts:
        if _is_template(doubt, host, key):
            continue
        part = doubt.shape ^ doubt.place
        last = before.get(part)
        seen = page.parts[part] = Sighting(doubt.value, last.proofs if last else 0)
        if last and last.value == doubt.value:
            # Noise that is drawn from a few values repeats by chance.
            may_be_chance = seen.proofs and look is not None and look < MAX_LOOKS
            (unsettled if may_be_chance else edits).append(doubt)
        elif look:
            seen.proofs += 1
            _remember(host.proofs, doubt.shape, min(HOST_PROOFS, host.proofs.get(doubt.shape, 0) + 1))
        elif host.proofs.get(doubt.shape, 0) >= HOST_PROOFS and shapes[doubt.shape] == 1:
            presumed |= last is None
        elif seen.proofs < PAGE_PROOFS:
            seen.proofs += look is None and last is not None
            (edits if look is None else unsettled).append(doubt)
    for doubt in edits:
        if look is not None:
            page.parts.pop(doubt.shape ^ doubt.place, None)
            host.proofs.pop(doubt.shape, None)
        for line in doubt.outside:
            _remember(host.reported, line, key)
    if edits:
        return ChangeVerdict(edits[0].reason)
    return ChangeVerdict(None, unsettled[0].reason if unsettled else None, presumed)


def _is_template(doubt: Doubt, host: HostNoise, key: int) -> bool:
    """Whether another page has reported the very same, as when a sidebar lists a new post."""
    if not doubt.outside or any(host.reported.get(line, key) == key for line in doubt.outside):
        return False
    for line in doubt.outside:
        _remember(host.reported, line, host.reported[line])
    return True


def _remember(table: dict[int, int], key: int, value: int) -> None:
    table.pop(key, None)
    table[key] = value
    if len(table) > MAX_REMEMBERED:
        del table[next(iter(table))]
