"""Finds the blocks of a page that only point to other pages: ads, and short lists of links."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from googlebotlike.page.evidence import Block, BlockKind
from googlebotlike.page.labels import PRICE, TEASER_HEADING
from googlebotlike.page.vocabulary import PROMOTION

_MOST_TEASERS = 12
_TEASER_LENGTH = 140
_LARGEST_SHARE = 0.5  # of a page's text; more than this is what the page is about
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\d]+")


def without_promotions(blocks: Sequence[Block], largest_share: float = _LARGEST_SHARE) -> list[Block]:
    """Leave out what calls itself an ad, and the headlines under such as "Related stories"."""
    kept, teasers_left = [], 0
    for block in blocks:
        is_brief = len(block.text) < 2 * _TEASER_LENGTH and block.kind not in (BlockKind.CODE, BlockKind.ROW)
        if is_brief and TEASER_HEADING.fullmatch(block.text):
            teasers_left = _MOST_TEASERS
        elif teasers_left and _is_headline(block):
            teasers_left -= 1
        else:
            teasers_left = 0
            if not (is_brief and PROMOTION.match(block.text)):
                kept.append(block)
    return kept if _length(kept) >= (1 - largest_share) * _length(blocks) else list(blocks)


def link_lists(blocks: Sequence[Block]) -> Iterator[tuple[bool, list[Block]]]:
    """The blocks in runs, each with whether it is a short list of links. Jobs look like that, and ads."""
    most = _LARGEST_SHARE * _length(blocks)
    for is_list, group in groupby(blocks, _is_linked_item):
        run = list(group)
        yield is_list and len(run) <= _MOST_TEASERS and _length(run) < most, run


def _is_linked_item(block: Block) -> bool:
    return block.kind is BlockKind.ITEM and bool(block.links) and _is_headline(block)


def _is_headline(block: Block) -> bool:
    text = block.text
    if (
        block.kind in (BlockKind.CODE, BlockKind.ROW)
        or len(text) > _TEASER_LENGTH
        or text.endswith((".", "。"))
    ):
        return False
    return not PRICE.search(text) and len(_WORD.findall(text)) > 1


def _length(blocks: Sequence[Block]) -> int:
    return sum(len(block.text) for block in blocks)
