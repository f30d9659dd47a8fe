"""Learns the blocks that a host repeats on most of its pages.

Learning makes no event, since stored texts keep those blocks: a page loses them when it is next delivered.
"""

from msgspec import Struct

SAMPLE = 20  # pages
_MOST_PAGES = 16  # of a sample
_MOST_BLOCKS = 64


class HostTemplate(Struct):
    blocks: tuple[int, ...] = ()
    pages: int = 0  # in the current sample
    counts: dict[int, int] = {}  # how many of them had each block


def learn(template: HostTemplate, blocks: list[int]) -> None:
    """Call it once for each page. Sampling goes on, so that a redesign is learned too."""
    template.pages += 1
    for block in set(blocks).difference(template.blocks):
        template.counts[block] = template.counts.get(block, 0) + 1
    # A block that can no longer reach the mark is dropped, which keeps the state small.
    least = template.pages - (SAMPLE - _MOST_PAGES)
    template.counts = {block: count for block, count in template.counts.items() if count >= least}
    if template.pages == SAMPLE:
        template.blocks = (*template.blocks, *sorted(template.counts))[-_MOST_BLOCKS:]
        template.pages, template.counts = 0, {}
