"""The blocks of a page's text that would be template, if most pages of its host had them too."""

from bisect import bisect_left

import numpy as np
from xxhash import xxh32_intdigest

from googlebotlike.page.labels import PRICE
from googlebotlike.page.layout import Flags, Layout
from googlebotlike.page.regions import HEADINGS

_BODY_SHARE = 0.8
_MOST_BLOCKS = 16  # at either end
_LABEL = 40  # characters


def outskirts(layout: Layout, kept: Flags) -> dict[int, int]:
    """Hashes of the blocks outside the smallest element that has the first heading and most of the text.

    What repeats inside it, such as the heading "Syntax", is content, except for links before that heading.
    So are prices, code, and labels such as "In stock", wherever they stand.
    """
    numbers = kept.nonzero()[0]
    if not len(numbers):
        return {}
    running = np.zeros(len(kept) + 1)
    (layout.size * kept).cumsum(out=running[1:])
    top = int(numbers[HEADINGS[layout.block_tags[numbers]].argmax()])
    holds_most = running[layout.end] - running[layout.first] >= running[-1] * _BODY_SHARE
    body = (holds_most & (layout.first <= top) & (layout.end > top)).nonzero()[0][-1]
    first, blocks = int(layout.first[body]), numbers.tolist()
    before = [
        at
        for at in blocks[:_MOST_BLOCKS]
        if at < first or (at < top and layout.link_size[at] * 2 > layout.size[at])
    ]
    after = blocks[bisect_left(blocks, int(layout.end[body])) :][-_MOST_BLOCKS:]
    return {
        block: xxh32_intdigest(text.encode())
        for block in before + after
        if len(text := layout.texts[block]) > _LABEL or layout.link_size[block] or "©" in text
        if block not in layout.listings and not PRICE.search(text)
    }


def without_template(layout: Layout, kept: Flags, blocks: list[int]) -> tuple[Flags, list[int]]:
    """The blocks that are left, and the lines of the text that these stand on."""
    if not blocks:
        return kept, []
    left, heights = kept.copy(), layout.heights(kept)
    left[blocks] = False
    return left, (heights.cumsum() - heights)[blocks].tolist()
