"""Tells a listing, which leads to other pages of its site, from content. In doubt a page is content."""

from statistics import median
from typing import Literal

import numpy as np

from googlebotlike.page.content import Content
from googlebotlike.page.labels import Part
from googlebotlike.page.layout import TAG, Flags, Layout
from googlebotlike.page.regions import HEADINGS
from googlebotlike.urls import Target

_ONE_THING = ("Article", "Posting", "Product", "ProductGroup", "Recipe", "QAPage")  # how schema.org types end
_MANY_THINGS = {"CollectionPage", "SearchResultsPage"}
_FEW_LINKS = 5
_UNEVEN = 5  # times the usual number of blocks; what has more is no entry
_LABEL = 40  # bytes
_INTRODUCTION = 1500  # the most bytes of its own that a listing has before its entries


def kind_of(
    content: Content, title: str, types: list[str], targets: dict[int, list[Target]], host: str
) -> Literal["content", "listing"]:
    """`targets` are those of each block's links."""
    if sum(name.endswith(_ONE_THING) for name in types) == 1:
        return "content"
    is_link = (content.layout.link_size * 2 > content.layout.size) & content.compared
    linked = is_link.nonzero()[0].tolist()
    is_link[linked] = onward = [block in targets and targets[block][0].host == host for block in linked]
    is_listing = not _MANY_THINGS.isdisjoint(types) or (
        any(onward) and (_is_mostly_links(content, is_link) or _is_mostly_entries(content, is_link, title))
    )
    return "listing" if is_listing and not _takes_comments(content) else "content"


def _takes_comments(content: Content) -> bool:
    layout = content.layout
    return any(
        layout.nodes[at].css_first("textarea") for at in (layout.parts == Part.CONTROL).nonzero()[0][:5]
    )


def _is_mostly_links(content: Content, is_link: Flags) -> bool:
    size = content.layout.size * (content.compared & ~HEADINGS[content.layout.block_tags] | is_link)
    own = size[content.kept & ~is_link].sum()
    return bool(is_link.sum() >= _FEW_LINKS and size[is_link & content.kept].sum() > 3 * own)


def _is_mostly_entries(content: Content, is_link: Flags, title: str) -> bool:
    """An entry is a heading that leads to another page, and what follows it: an excerpt, a date or a price."""
    layout = content.layout
    is_heading = layout.inside(HEADINGS[layout.tags]) & content.compared
    titles = (is_heading & is_link & (layout.block_tags != TAG["h1"])).nonzero()[0].tolist()
    titles = [block for block in titles if not layout.nodes[layout.owner[block]].css_first("a[href*='#']")]
    if not titles:
        return False
    prose = layout.size * (content.compared & ~is_heading)
    before = prose[: titles[0]].sum()
    if len(titles) == 1:  # unless it is the page's own title, as a link to its permanent address
        return bool(before < _LABEL and layout.texts[titles[0]] not in title)
    names = {layout.texts[block] for block in titles}
    if sum(" " in name or not name.isascii() for name in names) * 2 <= len(titles):
        return False  # the authors of a thread
    entries = _in_entries(layout, titles, is_heading)
    # A page's own text, then "More posts", then entries: those are an appendix unless they far outweigh it.
    is_appendix = is_heading[: titles[0]].sum() > 1
    own = prose @ (~entries & (content.kept | (np.arange(len(prose)) < titles[0])) & ~is_link)
    return bool(before < _INTRODUCTION and layout.size @ entries > own * (10 if is_appendix else 2))


def _in_entries(layout: Layout, titles: list[int], is_heading: Flags) -> Flags:
    """Each is the largest element with no other title. If that is the title alone, it runs to the next heading."""
    entries, headings = np.zeros(len(is_heading), bool), np.append(is_heading.nonzero()[0], len(is_heading))
    spans = []
    for earlier, block, later in zip([-1, *titles], titles, [*titles[1:], len(entries)], strict=False):
        element = layout.owner[block]
        while layout.first[parent := layout.parent[element]] > earlier and layout.end[parent] <= later:
            element = parent
        first, end = layout.first[element], layout.end[element]
        spans.append((first, end if end - first > 1 else headings[headings.searchsorted(block, "right")]))
    longest = _UNEVEN * median(end - first for first, end in spans)
    for first, end in spans:
        entries[first:end] = end - first <= longest
    return entries
