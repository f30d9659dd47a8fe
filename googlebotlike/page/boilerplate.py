"""Decides which labelled elements are the site's template rather than the page's content.

A label is only a hint, so each is checked against what the element holds.
"""

import re
from functools import cached_property

from selectolax.lexbor import LexborNode

from googlebotlike.page.labels import TEASER_HEADING, Part

_COUNTER_LENGTH = 80
_HEADING_LENGTH = 60
_AD_LENGTH = 600
_PARAGRAPH = 300  # bytes of prose that no template widget is taken to hold
_ARTICLE = 500
_TEASER_COUNT = range(2, 13)
_MANY_ADS = 5
_EFFORT = 20_000_000  # bytes looked at; past this, the rest of the page is kept

_PRICE = "[itemprop=price],[class*=price i]"
_AUTHORS_OWN = frozenset({"article", "main", "blockquote", "figure"})
_LEADS_IN = re.compile(
    r":$|：$|^\W*(?:see also|references|sources|downloads?|contents|further|latest|recent)", re.I
)
_HEADLINE = re.compile(
    r"\S\s++\S++\s++\S|[\u0e00-\u0e7f\u3040-\u9fff]{6}"
)  # three words, or as many characters
_DIGIT = re.compile(r"\d")


def length_of(node: LexborNode) -> int:
    return _length(node.text())


def link_length_of(node: LexborNode) -> int:
    return _length("".join([link.text_lexbor() for link in node.css("a[href]")]))


def _length(text: str) -> int:
    """Bytes without white space: a fairer measure across scripts than characters, and a quick one."""
    return len(text.encode().translate(None, b" \n\t\r"))


class Pruner:
    def __init__(self, body: LexborNode, main: LexborNode | None, headline: LexborNode | None) -> None:
        self._body = body
        self._main_id = main.mem_id if main else None
        self._has_landmark = bool(main or headline)
        self._effort = 0
        self._holds_article: dict[int, bool | None] = {}  # _inside_article, for an element's children
        self._protected: set[int] = set()
        for node in (main, headline):
            while node:
                self._protected.add(node.mem_id)
                node = node.parent

    def boilerplate(self, labelled: list[tuple[LexborNode, Part]]) -> list[tuple[LexborNode, bool]]:
        """The outermost elements to drop, in page order, and whether each is inside an article."""
        found: dict[int, tuple[LexborNode, bool]] = {}
        classifieds = self._ads_are_content([node for node, part in labelled if part is Part.AD])
        for node, part in labelled:
            if self._effort > _EFFORT:
                break
            if node.mem_id in self._protected or (part is Part.AD and classifieds):
                continue
            if part is Part.LIST and (node.parent or node).tag in ("li", "dd"):
                continue
            inside = self._inside_article(node, found)
            if inside is None or (part is Part.LIST and not _may_be_teasers(node)):
                continue
            if not self._is_boilerplate(node, part, inside):
                continue
            if part is Part.LIST and (heading := _element_before(node)) and _is_teaser_heading(heading):
                found[heading.mem_id] = heading, inside
            found[node.mem_id] = node, inside
        return list(found.values())

    def _inside_article(self, node: LexborNode, dropped: dict[int, tuple[LexborNode, bool]]) -> bool | None:
        """None for an element that has gone with one of its ancestors, or is part of a code listing."""
        known, unknown = self._holds_article, []
        ancestor = node.parent
        while ancestor and ancestor.mem_id not in known:
            unknown.append(ancestor)
            ancestor = ancestor.parent
        inside = known[ancestor.mem_id] if ancestor else False
        for ancestor in reversed(unknown):
            if inside is not None:
                tag, place = ancestor.tag, ancestor.mem_id
                gone = place in dropped or tag == "pre"
                inside = None if gone else inside or place == self._main_id or tag in _AUTHORS_OWN
            known[ancestor.mem_id] = inside
        return inside

    def _is_boilerplate(self, node: LexborNode, part: Part, inside: bool) -> bool:
        if node.tag == "nav" or (part is Part.FURNITURE and self._has_landmark):
            return True
        length = length_of(node)
        if part is Part.COUNTER:
            self._effort += length
            return length < _COUNTER_LENGTH and bool(_DIGIT.search(node.text()))
        prose = length - link_length_of(node)
        self._effort += 2 * length + 100
        mostly_links = prose * 2 < length
        if self._holds_the_page(node, part, prose):
            return False
        match part:
            case Part.AD:
                return prose < _AD_LENGTH
            case Part.TEASERS:
                return (
                    prose * 5 < length * 4
                    or (prose < length and not inside)
                    or (prose < _PARAGRAPH and not node.css_first(_PRICE))
                )
            case Part.SIDEBAR:
                return mostly_links or not (node.css_first(_PRICE) or (inside and _is_callout(node, prose)))
            case Part.MARGIN:
                return mostly_links or not (inside or node.css_first(_PRICE) or _heads_a_section(node))
            case Part.MENU:
                return mostly_links
            case Part.LIST:
                return prose * 5 < length and self._is_teaser_list(node, length)
        return part is Part.FURNITURE

    def _holds_the_page(self, node: LexborNode, part: Part, prose: int) -> bool:
        """Wrappers are often named for what they make room for, as in "content-sidebar"."""
        if node.tag == "footer" or (part is Part.FURNITURE and prose < _ARTICLE):
            return False
        return (prose > _ARTICLE or not self._has_landmark) and prose * 2 > self._page_length

    def _is_teaser_list(self, node: LexborNode, length: int) -> bool:
        """A few headlines of other pages, beside a text that is much longer."""
        before = _element_before(node)
        if before and _is_teaser_heading(before):
            return self._page_prose > length
        links = node.css("a[href]")
        return (
            len(links) in _TEASER_COUNT
            and all(_HEADLINE.search(link.text()) for link in links)
            and not (before and _LEADS_IN.search(before.text().strip()[-_PARAGRAPH:]))
            and self._page_prose > max(_ARTICLE, 4 * length)
        )

    def _ads_are_content(self, ads: list[LexborNode]) -> bool:
        sample = ads[: 10 * _MANY_ADS]
        return (
            len(ads) >= _MANY_ADS
            and sum(map(length_of, sample)) / len(sample) * len(ads) * 2 > self._page_length
        )

    @cached_property
    def _page_length(self) -> int:
        return length_of(self._body)

    @cached_property
    def _page_prose(self) -> int:
        return self._page_length - link_length_of(self._body)


def _may_be_teasers(node: LexborNode) -> bool:
    """Tables of contents and indexes point into pages, or nest; teasers do neither."""
    link = node.css_first("a")
    if link is None or "#" in link.attrs.sget("href", "#"):
        return False
    return node.css_first("li ul,li ol") is None


def _is_callout(node: LexborNode, prose: int) -> bool:
    """Sphinx and DocBook call an author's boxed remark a sidebar."""
    return prose > _PARAGRAPH or bool(node.css_first("p.sidebar-title,.titlepage"))


def _heads_a_section(node: LexborNode) -> bool:
    return node.tag == "header" and ((node.parent or node).tag == "section" or bool(node.css_first("h2,h3")))


def _element_before(node: LexborNode) -> LexborNode | None:
    before = node.prev
    while before and not before.is_element_node:
        before = before.prev
    return before


def _is_teaser_heading(node: LexborNode) -> bool:
    text = node.text().strip(" \n\t\r\0")
    return len(text) < _HEADING_LENGTH and bool(TEASER_HEADING.fullmatch(text))
