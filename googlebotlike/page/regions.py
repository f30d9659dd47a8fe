"""Which blocks the markup marks as template. A label is only a hint, so it is checked against what it holds."""

import re
from itertools import accumulate

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from googlebotlike.page.labels import PRICE, TEASER_HEADING, Part
from googlebotlike.page.layout import TAG, Flags, Layout, tag_set

HEADINGS = tag_set("h1", "h2", "h3", "h4", "h5", "h6")

# Sizes are in bytes without white space.
_ARTICLE = 500
_AD = 600
_FORM = 2000
_TITLE = 60
_MANY_ADS = 5
_MOST_HEADLINES = 12
_MOST_SIDEBARS = 20  # that are searched for a price

_LISTS = tag_set("ul", "ol")
_AUTHORS_OWN = tag_set("article", "section", "blockquote", "figure")
_NAMED_PRICE = "[itemprop=price],[class*=price i]"
_HEADLINE = re.compile(r"\S \S++ \S|[\u0e00-\u0e7f\u3040-\u9fff]{6}")  # three words, or as many characters
_PLACEHOLDER = re.compile(r"^(?:main|article)\b| (?:#(?:content|main|app|root)|content|@main)(?!\S)")


class _Element(Struct):
    number: int
    tag: int
    part: int
    blocks: slice
    size: float
    links: float  # the size of the text in its links


class Regions:
    """Flags for each block: `noise` is never content, `margin` seldom, and the `headline` always."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._sizes = [0, *accumulate(layout.size.tolist())]
        self._link_sizes = [0, *accumulate(layout.link_size.tolist())]
        self.noise, self.margin, self.headline, self.untitled_links, self._in_main, self._navigation = (
            np.zeros((6, len(layout.texts)), bool)
        )
        self._labelled = self._elements(layout.parts > 0)
        self._main = self._find_main()
        self.has_main = self._main is not None
        self._own_title = self._find_headline()
        self._sort_labelled()
        self._find_headline_lists()

    def lists_of_links(self) -> Flags:
        """What a page has in place of text, unless that is a template around an empty place."""
        layout = self._layout
        if self._main or self._own_title or any(map(_PLACEHOLDER.search, layout.names)):
            return self._navigation & (self._in_main | layout.inside(layout.tags == TAG["article"]))
        return self._navigation

    def _elements(self, wanted: Flags) -> list[_Element]:
        layout, sizes, links = self._layout, self._sizes, self._link_sizes
        numbers = wanted.nonzero()[0]
        if not len(numbers):
            return []
        columns = [
            column[numbers].tolist() for column in (layout.tags, layout.parts, layout.first, layout.end)
        ]
        return [
            _Element(
                number, tag, part, slice(first, end), sizes[end] - sizes[first], links[end] - links[first]
            )
            for number, tag, part, first, end in zip(numbers.tolist(), *columns, strict=True)
            if end > first or part == Part.MAIN
        ]

    def _outside_labels(self) -> Flags:
        return ~self._layout.inside(self._layout.parts > 0)

    def _find_main(self) -> _Element | None:
        """All that lies outside the main elements is margin, unless the page's text is there."""
        layout = self._layout
        mains = [element for element in self._labelled if element.part == Part.MAIN]
        largest = max(mains, key=lambda main: main.size, default=None)
        if largest is None:
            return None
        room = 3 * (largest.size + _TITLE)
        if self._sizes[-1] > room and (layout.size - layout.link_size) @ self._outside_labels() > room:
            return None
        self._in_main = layout.inside(layout.parts == Part.MAIN)
        self.margin = ~self._in_main
        return largest

    def _find_headline(self) -> _Element | None:
        """The page's own h1, as against a logo or the title of a widget."""
        found = self._elements(self._layout.tags == TAG["h1"])[:10]
        own = [h1 for h1 in found if self._in_main[h1.blocks.start]]
        if not own and len(own := [h1 for h1 in found if h1.size > h1.links]) > 1:
            unlabelled = self._outside_labels()  # the first is often the site's name
            own.sort(key=lambda h1: not unlabelled[h1.blocks.start])
        if not own:
            return None
        self.headline[own[0].blocks] = True
        for h1 in found:
            if h1.number < own[0].number and h1.size == h1.links:
                self.margin[h1.blocks] = True
        return own[0]

    def _sort_labelled(self) -> None:
        layout, page_size = self._layout, self._sizes[-1]
        landmarks = [element for element in (self._main, self._own_title) if element]
        ads = [element.size for element in self._labelled if element.part == Part.AD]
        has_classifieds = (
            len(ads) >= _MANY_ADS and layout.size @ layout.inside(layout.parts == Part.AD) * 2 > page_size
        )
        sides, noise_end = [], 0
        for element in self._labelled:
            number, tag, part, blocks, size, links = astuple(element)
            if blocks.stop <= noise_end or part == Part.MAIN:
                continue
            # Wrappers are often named for what they make room for, as in "content-sidebar".
            prose, least = size - links, _FORM if part == Part.CONTROL else _ARTICLE * bool(landmarks)
            if prose > max(page_size / 2, least) and tag != TAG["footer"]:
                continue
            if any(number <= each.number and each.blocks.start < blocks.stop for each in landmarks):
                continue
            if part in (Part.FURNITURE, Part.CONTROL) or (
                part == Part.AD and prose < _AD and not has_classifieds
            ):
                self.noise[blocks], noise_end = True, blocks.stop
            elif part == Part.TEASERS and (links > prose or np.count_nonzero(layout.link_size[blocks]) > 1):
                # They have several links, or little else. A card that is marked "popular" has neither.
                (self.noise if links * 5 > size else self.margin)[blocks] = True
            elif part == Part.MENU and links > prose:
                self.margin[blocks] = True
            elif part in (Part.MARGIN, Part.SIDEBAR):
                sides.append(element)
            if links and part >= Part.FURNITURE and part != Part.AD:
                self._navigation[blocks] = True
        if sides:
            self._sort_sides(sides)

    def _sort_sides(self, sides: list[_Element]) -> None:
        """Inside an article, a header or a callout is the author's. A shop may put its price in a sidebar."""
        layout = self._layout
        is_authors = self._in_main | layout.inside(_AUTHORS_OWN[layout.tags] & (layout.parts == 0))
        for count, (number, tag, part, blocks, size, links) in enumerate(map(astuple, sides)):
            is_aside = tag == TAG["aside"] or (part == Part.SIDEBAR and tag != TAG["footer"])
            if is_aside and links * 2 > size:
                self.noise[blocks] = True
            elif not is_authors[blocks.start]:
                self.margin[blocks] |= not (
                    is_aside and count < _MOST_SIDEBARS and self._has_price(number, blocks)
                )

    def _has_price(self, element: int, blocks: slice) -> bool:
        layout = self._layout
        return any(map(PRICE.search, layout.texts[blocks])) or bool(
            layout.nodes[element].css_first(_NAMED_PRICE)
        )

    def _find_headline_lists(self) -> None:
        """Links to other stories beside a much longer text: under "Read next", or under no title at all."""
        layout, page_prose = self._layout, self._sizes[-1] - self._link_sizes[-1]
        short = _LISTS[layout.tags] & (layout.end - layout.first <= _MOST_HEADLINES)
        for number, _, _, blocks, size, links in map(astuple, self._elements(short)):
            first = blocks.start
            if links * 5 < size * 4 or size > page_prose or not first or self.noise[first]:
                continue
            before, texts = layout.texts[first - 1], layout.texts[blocks]
            if len(before) < _TITLE and TEASER_HEADING.fullmatch(before):
                self.noise[first - 1 : blocks.stop] = True
            elif (
                len(texts) > 1
                and page_prose > max(_ARTICLE, 4 * size)
                and not (HEADINGS[layout.block_tags[first - 1]] or before.endswith((":", "：")))
                and (len(before) > _TITLE or before.endswith((".", "。")))
                and layout.tags[layout.parent[number]] != TAG["li"]
                and all(map(_HEADLINE.search, texts))
                and not layout.nodes[number].css_first("a[href*='#'],li ul,li ol,[class*=toc]")  # contents
            ):
                self.untitled_links[blocks] = True
