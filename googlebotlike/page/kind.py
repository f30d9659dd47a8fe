"""Tells a listing, which leads to other pages of its site, from content. In doubt a page is content."""

from typing import Literal

import numpy as np

from googlebotlike.page.content import Content
from googlebotlike.page.labels import Part
from googlebotlike.page.layout import TAG, Flags
from googlebotlike.page.regions import HEADINGS
from googlebotlike.urls import Target

_ONE_THING = ("Article", "Posting", "Product", "ProductGroup", "Recipe", "QAPage")  # how schema.org types end
_MANY_THINGS = {"CollectionPage", "SearchResultsPage"}
_FEW_LINKS = 5
_LABEL = 40  # bytes
_INTRODUCTION = 1500  # the most bytes of its own that a listing has before its entries


def kind_of(
    content: Content, title: str, types: list[str], targets: dict[int, list[Target]], host: str
) -> Literal["content", "listing"]:
    """`targets` are those of each block's links."""
    layout = content.layout
    if sum(name.endswith(_ONE_THING) for name in types) == 1 or _takes_comments(content):
        return "content"
    if not _MANY_THINGS.isdisjoint(types):
        return "listing"
    is_link = (layout.link_size * 2 > layout.size) & content.compared
    for block in is_link.nonzero()[0].tolist():
        is_link[block] = block in targets and targets[block][0].host == host
    if not np.count_nonzero(is_link):
        return "content"
    return (
        "listing"
        if _is_mostly_links(content, is_link) or _is_mostly_entries(content, is_link, title)
        else "content"
    )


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
    size = layout.size * content.compared
    own, entries = (size * ~is_heading)[: titles[0]].sum(), size[titles[0] :].sum()
    if len(titles) == 1:  # unless it is the page's own title, as a link to its permanent address
        return bool(own < _LABEL and layout.texts[titles[0]] not in title)
    # A page's own text, then "More posts", then entries: those are an appendix unless they far outweigh it.
    is_appendix = is_heading[: titles[0]].sum() > 1
    return bool(own < _INTRODUCTION and entries > own * (10 if is_appendix else 2))
