"""How a page differs from an earlier version: in its content, or only in parts whose nature is in doubt."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from googlebotlike.page.evidence import Block, BlockKind, blocks_of
from googlebotlike.page.labels import PRICE
from googlebotlike.page.teasers import link_lists, without_promotions
from googlebotlike.page.vocabulary import TOKEN
from googlebotlike.page.volatile import IN_DOUBT, essence, label_of, title_essence
from googlebotlike.urls import digest

_QUOTED_LENGTH = 80
_LINK_LIST = "\2"  # starts a block that stands for a whole list
_URL_PART = re.compile(r"([/?&=#;])")
_DIGIT = re.compile(r"\d+")


class Version(NamedTuple):
    title: str
    text: str
    evidence: str = ""


class Doubt(NamedTuple):
    """One differing part, which may be an edit or may differ on every fetch."""

    shape: int  # the same for this part on all pages of one template
    place: int  # tells it from others of its shape on the page
    value: int  # a hash of what it now is
    reason: str
    outside: tuple[int, ...] = ()  # hashes of its lines, if they are links beside the text, with no price


class Difference(NamedTuple):
    change: str | None = None  # how the content differs, if it does
    doubts: tuple[Doubt, ...] = ()  # listed only if it does not

    @property
    def reason(self) -> str | None:
        """In doubt, it is a change."""
        return self.change or next((doubt.reason for doubt in self.doubts), None)


def compare(old: Version, new: Version) -> Difference:
    if old.title != new.title and title_essence(old.title) != title_essence(new.title):
        return Difference(f"the title changed to {_quote(new.title)}")
    if not (old.evidence and new.evidence):  # then only the texts can be compared
        old, new = old._replace(evidence=""), new._replace(evidence="")
    if old[1:] == new[1:]:
        return Difference()
    was, now = read_blocks(old), read_blocks(new)
    # A block that only moves into or out of the text has not changed.
    old_text, new_text = set(old.text.split("\n")), set(new.text.split("\n"))
    shared = {block.text for block in was} & {block.text for block in now}
    old_inside, old_outside = _partition(was, old_text | (new_text & shared))
    new_inside, new_outside = _partition(now, new_text | (old_text & shared))
    difference = compare_blocks(old_inside, new_inside)
    if difference.change:
        return difference
    return Difference(None, (*difference.doubts, *_doubts_outside(old_outside, new_outside)))


def _partition(blocks: list[Block], inside: set[str]) -> tuple[list[Block], list[Block]]:
    return [each for each in blocks if each.text in inside], [
        each for each in blocks if each.text not in inside
    ]


def read_blocks(version: Version) -> list[Block]:
    """Without evidence, tables and code are known by their looks."""
    blocks = blocks_of(version.text, version.evidence)
    if version.evidence:
        return blocks
    return [
        Block(
            text,
            BlockKind.CODE if text[:1].isspace() else BlockKind.ROW if " | " in text else BlockKind.PROSE,
        )
        for text, *_ in blocks
    ]


class _Value(NamedTuple):
    block: int
    text: str


class _Reader:
    """A place in a page, and what stood in the blocks that had to be read."""

    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = blocks
        self.next = 0
        self.unread: deque[str] = deque()
        self.doubts: list[_Value] = []
        self.round_counts: list[_Value] = []
        self.links: list[_Value] = []

    def upcoming(self) -> tuple[str, tuple[str, ...]] | None:
        block = self.blocks[self.next] if self.next < len(self.blocks) else None
        return block and (block.text, block.links)

    def open_block(self) -> None:
        if self.unread or self.next == len(self.blocks):
            return
        index, block = self.next, self.blocks[self.next]
        self.next += 1
        if block.text.startswith(_LINK_LIST):
            self.unread.append(_LINK_LIST)
            self.doubts.append(_Value(index, f"{block.text[1:]}\n{block.links}"))
            return
        found = essence(self.blocks, index)
        self.unread.extend(found.pieces)
        self.doubts += [_Value(index, text) for text in found.doubts]
        self.round_counts += [_Value(index, text) for text in found.round_counts]
        if found.pieces:
            self.links += [_Value(index, link) for link in block.links]

    def finished(self) -> bool:
        return not self.unread and self.next == len(self.blocks)

    def line(self, index: int) -> str:
        return self.blocks[index].text.removeprefix(_LINK_LIST)

    def open_line(self) -> str:
        return self.line(self.next - 1) if self.unread else ""

    def shape(self, index: int, *more: object) -> int:
        """What stays the same around a value from one fetch, and one page, to the next."""
        is_list = self.blocks[index].text.startswith(_LINK_LIST)
        before = self.blocks[index - 1].text if is_list and index else label_of(self.blocks, index)
        own = _LINK_LIST if is_list else " ".join(essence(self.blocks, index).pieces)
        return _hash(_DIGIT.sub("0", f"{before}\n{own}"), *more)


def compare_blocks(old: list[Block], new: list[Block]) -> Difference:
    """Equal blocks are passed over, and none is read twice. Where lines break does not matter."""
    a, b = (_Reader(_with_lists_whole(without_promotions(blocks))) for blocks in (old, new))
    while not (a.finished() and b.finished()):
        if not a.unread and not b.unread and a.upcoming() == b.upcoming():
            a.next += 1
            b.next += 1
            continue
        a.open_block()
        b.open_block()
        while a.unread and b.unread and a.unread[0] == b.unread[0]:
            a.unread.popleft()
            b.unread.popleft()
        if (a.unread and (b.unread or b.finished())) or (b.unread and a.finished()):
            return Difference(_reason(a.open_line(), b.open_line(), old, new))
    for was, now in zip(a.round_counts, b.round_counts, strict=False):
        if was.text != now.text:
            return Difference(_reason(a.line(was.block), b.line(now.block), old, new))
    links = _compare_links(a, b)
    if links.change:
        return links
    doubts = list(links.doubts)
    for index, pairs in groupby(zip(a.doubts, b.doubts, strict=False), lambda pair: pair[1].block):
        shape, reason = b.shape(index), ""
        for number, (was, now) in enumerate(pairs):
            if was.text != now.text:
                reason = reason or _edit(a.line(was.block), b.line(index))
                doubts.append(Doubt(_hash(shape, number), index, _hash(now.text), reason))
    return Difference(None, tuple(doubts))


def _with_lists_whole(blocks: list[Block]) -> list[Block]:
    joined: list[Block] = []
    for is_list, run in link_lists(blocks):
        if is_list:
            links = tuple(link for block in run for link in block.links)
            joined.append(Block(_LINK_LIST + "; ".join(block.text for block in run), BlockKind.ITEM, links))
        else:
            joined += run
    return joined


def _compare_links(a: _Reader, b: _Reader) -> Difference:
    """A value in a link's query, or a token in its path, may be a signature or a session's."""
    if len(a.links) != len(b.links):
        fewer, more = sorted((a.links, b.links), key=len)
        known = {link.text for link in fewer}
        odd = next((link for link in more if link.text not in known), more[0])
        return Difference(f"a link to {_quote(odd.text)} was {'added' if more is b.links else 'removed'}")
    doubts = []
    for index, pairs in groupby(zip(a.links, b.links, strict=True), lambda pair: pair[1].block):
        shape = b.shape(index)
        for number, (was, now) in enumerate(pairs):
            reason = f"a link now leads to {_quote(now.text, unlike=was.text)}"
            before, after = _URL_PART.split(was.text), _URL_PART.split(now.text)
            if before[1::2] != after[1::2]:
                return Difference(reason)
            for at, (old, new) in enumerate(zip(before, after, strict=True)):
                if old != new:
                    if after[at - 1] != "=" and not TOKEN.match(new):
                        return Difference(reason)
                    doubts.append(Doubt(_hash(shape, "link", number, at), index, _hash(new), reason))
    return Difference(None, tuple(doubts))


def _doubts_outside(old: list[Block], new: list[Block]) -> Iterator[Doubt]:
    """Any difference among the blocks that were left out of the text is in doubt."""
    links = {block.text for block in old + new if block.doubtful}
    sides = (_partition(without_promotions(blocks, largest_share=1), links) for blocks in (old, new))
    for are_links, (was, now) in zip((True, False), zip(*sides, strict=True), strict=True):
        difference = compare_blocks(was, now)
        runs = list(_changed_runs(was, now)) if difference.change or are_links else []
        if not runs and difference.change:
            runs = [Doubt(0, 0, _hash(difference.change), difference.change, (_hash(difference.change),))]
        for doubt in runs or (() if are_links else difference.doubts):
            # "Sold out" on many pages at once is news of each. A new link on them all is the template's.
            shape, lines = _hash("outside", are_links, doubt.shape), doubt.outside if are_links else ()
            yield Doubt(shape, doubt.place, doubt.value, f"beside the main content, {doubt.reason}", lines)


def _changed_runs(old: list[Block], new: list[Block]) -> Iterator[Doubt]:
    was, now = _by_words(old, new), _by_words(new, old)
    gone, come = _runs_missing_from(now, was), _runs_missing_from(was, now)
    for place in gone | come:
        lines = come.get(place) or gone[place]
        says, first = ("now says", now[lines[0]]) if place in come else ("no longer says", was[lines[0]])
        hashes = () if place[1] else tuple(_hash(line, says) for line in lines)
        yield Doubt(_hash(*place), 0, _hash(come.get(place)), f"the text {says} {_quote(first.text)}", hashes)


def _by_words(blocks: list[Block], others: list[Block]) -> dict[str, Block]:
    """Each block by what it says, without any clock or token."""
    shared = {block.text for block in others}
    spelled = (
        (block.text if block.text in shared else " ".join(essence(blocks, at).pieces), block)
        for at, block in enumerate(blocks)
    )
    return {words: block for words, block in spelled if words.strip(f" {IN_DOUBT}")}


def _runs_missing_from(
    others: dict[str, Block], lines: dict[str, Block]
) -> dict[tuple[str, bool], list[str]]:
    """By the shared line that each run follows. Prices stand apart, so that a rotating ad hides none."""
    runs: dict[tuple[str, bool], list[str]] = {}
    shared = ""
    for words, block in lines.items():
        if words in others:
            shared = words
        else:
            runs.setdefault((shared, bool(PRICE.search(block.text))), []).append(words)
    return runs


def _hash(*parts: object) -> int:
    return digest(repr(parts).encode(errors="replace")) >> 31


def _reason(was: str, now: str, old: list[Block], new: list[Block]) -> str:
    if now and all(now != block.text for block in old):
        return _edit(was, now)
    if was and all(was != block.text for block in new):
        return f"the text no longer says {_quote(was)}"
    return f"the text was rearranged at {_quote(now or was)}"


def _edit(was: str, now: str) -> str:
    if was == now:
        return f"a link changed in {_quote(now)}"
    return f"the text now says {_quote(now, unlike=was)}"


def _quote(line: str, unlike: str = "") -> str:
    """The part of a line around its first difference from another."""
    parting = next((at for at, (a, b) in enumerate(zip(line, unlike, strict=False)) if a != b), 0)
    start = max(0, parting - _QUOTED_LENGTH // 2)
    end = start + _QUOTED_LENGTH
    return f'"{"..." * (start > 0)}{line[start:end]}{"..." * (end < len(line))}"'
