"""Which blocks are the main content, and which others might be.

The network chooses the text. What change detection sees must not hang on a close call, so that goes by the
markup: every block counts unless it is labelled as part of the template, and holds what the label says.
"""

from typing import NamedTuple

import numpy as np

from googlebotlike.page.features import features_of
from googlebotlike.page.layout import TAG, Flags, Layout, tag_set
from googlebotlike.page.network import Network
from googlebotlike.page.regions import HEADINGS, Regions

# The least chance of a block in the text. It is under a half because in doubt, text stays.
KEEP, KEEP_IN_MARGIN = 0.15, 0.5
_NEARBY = 5  # blocks
_FEW_SCRAPS = 12
_FEW_KINDS = 70  # of elements, by tag and class, as in a manual
_EXACT = tag_set("pre", "tr")
_NEVER_SCRAPS = HEADINGS | tag_set("pre")

# Sizes are in bytes without white space.
_PARAGRAPH = 300
_ARTICLE = 500
_SCRAP = 80  # a block with less outside links


class Selection(NamedTuple):
    kept: Flags  # for each block, whether it is in the text
    compared: Flags  # and whether change detection sees it
    strict: Flags  # left out, but more than links, so compared as strictly as the text


def select(layout: Layout, title: str, types: list[str], network: Network) -> Selection:
    if not layout.texts:
        return Selection(*np.zeros((3, 0), bool))
    regions = Regions(layout)
    central = ~(regions.noise | regions.margin)
    prose, is_heading = layout.size - layout.link_size, HEADINGS[layout.block_tags]
    is_simple = _is_simple(layout, regions, central)
    kept = regions.headline | (central if is_simple else central & (layout.block_tags == TAG["pre"]))
    if not is_simple or prose @ ~central > max(_PARAGRAPH, layout.size @ central / 2):
        chances = network.chances(features_of(layout, title, types))
        likely = chances > np.where(central, KEEP, KEEP_IN_MARGIN)
        kept |= likely & ~regions.noise
        if layout.size @ (likely & regions.noise) > max(_ARTICLE, float(layout.size @ kept)):
            kept |= likely  # the page is a list of what would elsewhere be teasers
        _drop_copies(layout, kept)
    kept &= ~regions.untitled_links
    if not np.count_nonzero(kept & ~is_heading):
        kept |= central if central.sum() > kept.sum() else regions.lists_of_links()
    if np.count_nonzero(misplaced := kept & ~central & ~regions.headline):
        # The markup was wrong there, so it may be wrong about the blocks nearby.
        central |= (np.convolve(misplaced, np.ones(2 * _NEARBY + 1))[_NEARBY:-_NEARBY] > 0) & ~regions.noise
    return Selection(kept, kept | central, central & ~kept & (prose > layout.link_size))


def _drop_copies(layout: Layout, kept: Flags) -> None:
    """Carousels, and layouts with a second form for phones, have the same paragraph twice."""
    seen: dict[str, int] = {}
    for block in (kept & (layout.size > _SCRAP) & ~_EXACT[layout.block_tags]).nonzero()[0].tolist():
        kept[block] = seen.setdefault(layout.texts[block], block) == block


def _is_simple(layout: Layout, regions: Regions, central: Flags) -> bool:
    """Such a page has little room for unlabelled template, so all that is outside the labelled one stays."""
    if len({names.partition(" #")[0] for names in set(layout.names)}) > _FEW_KINDS:
        return False
    size, links = layout.size @ central, layout.link_size @ central
    if regions.has_main or not size / 8 <= links <= size * 7 / 8:  # a text, or an index
        return True
    scraps = central & (layout.size - layout.link_size < _SCRAP) & ~_NEVER_SCRAPS[layout.block_tags]
    return bool(np.count_nonzero(scraps) <= _FEW_SCRAPS)
