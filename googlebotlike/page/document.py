"""One parse of an HTML document, and what a browser would show of it."""

import re
from codecs import BOM_UTF8
from collections import defaultdict
from typing import NamedTuple

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode
from w3lib.encoding import html_encoding, html_to_unicode

from googlebotlike.page.limits import check_complexity

MAX_TITLE_LENGTH = 1000
BLOCK_TAGS = """body p div li td th tr dt dd h1 h2 h3 h4 h5 h6 pre ul ol dl table caption blockquote section
    article main header footer nav aside figure figcaption address form fieldset legend details summary center
    option select button dialog search textarea""".split()

_BLOCK_TAGS = frozenset(BLOCK_TAGS)
# Highlighted code has the most elements, and is left in C, except for what may be a line number.
_WORTH_A_LOOK = ":not(code,:is(code,pre,dt,em) > span:not([class*=ln],[class*=line]))"
_NAMES_A_META = ("property", "name", "itemprop", "http-equiv")
_DRAWINGS = ("svg", "symbol", "g", "path")
_SELF_CLOSED = re.compile(
    rb"<(script|title|textarea|style|iframe|a|div|span)((?:\s[^<>]*+)?)(?<=/)>|<(title|script)/>"
)
_UNSEEN = ("script", "style", "noscript", "noframes", "noembed", "title", "datalist", "rp", "desc")
_EMBEDDED = ("video", "audio", "iframe", "canvas")  # their children are only a fallback
_MORE_THAN_AN_IMAGE = re.compile(r"<(?:a|p|meta)[\s>]", re.IGNORECASE)
_SKIP_LINK = re.compile(r"\s*(?:skip|jump) (?:to|nav)", re.IGNORECASE)


Attributes = dict[str, str | None]


class Relation(NamedTuple):
    """A <link> element."""

    node: LexborNode
    attributes: Attributes
    names: list[str]  # in its rel

    @property
    def in_head(self) -> bool:
        return self.node.parent is not None and self.node.parent.tag == "head"


def in_utf8(body: bytes, content_type: str) -> tuple[str, bytes]:
    """The page's own encoding, and its markup in UTF-8. Bad bytes are replaced when text is read."""
    encoding = html_encoding(content_type, body)
    if encoding == "utf-8":
        return encoding, body.removeprefix(BOM_UTF8)
    return encoding, html_to_unicode(content_type, body)[1].encode(errors="replace")


class HtmlDocument:
    def __init__(self, markup: bytes, *, xhtml: bool) -> None:
        if xhtml:  # read as HTML, <script/> would swallow the rest of the page
            markup = _SELF_CLOSED.sub(rb"<\1\3\2></\1\3>", markup)
        check_complexity(markup)
        # With scripting on, as in a browser, an image in <noscript> does not end the head.
        self.tree = LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS, scripting=True)
        self._sort_elements()
        self.metas = [node.attributes for node in self.elements["meta"]]
        self.stated = _first_contents(self.metas)
        self.relations = [
            Relation(node, attributes, (attributes.get("rel") or "").lower().split())
            for node in self.elements["link"]
            if "href" in (attributes := node.attributes)
        ]
        self.script_types = [node.attrs.sget("type").lower() for node in self.elements["script"]]
        self.json_ld = [
            node.text()
            for node, kind in zip(self.elements["script"], self.script_types, strict=True)
            if "ld+json" in kind
        ]

    def _sort_elements(self, chosen: frozenset[int] = frozenset()) -> None:
        """The one pass over the tree. Elements whose mem_id is `chosen` make blocks, whatever their tags."""
        self.elements: defaultdict[str, list[LexborNode]] = defaultdict(list)  # those that make no block
        self.blocks: list[LexborNode] = []
        self.block_tags: list[str] = []
        elements, blocks, tags = self.elements, self.blocks, self.block_tags
        for node in self.tree.css("*" if chosen else _WORTH_A_LOOK):
            tag: str = node.tag  # type: ignore[assignment]
            if tag in _BLOCK_TAGS:
                blocks.append(node)
                tags.append(tag)
            elif chosen and node.mem_id in chosen:
                blocks.append(node)
                tags.append("div")
            else:
                elements[tag].append(node)

    def first_blocks(self, tag: str, most: int) -> list[LexborNode]:
        found, at = [], -1
        for _ in range(min(most, self.block_tags.count(tag))):
            found.append(self.blocks[at := self.block_tags.index(tag, at + 1)])
        return found

    def title(self) -> str:
        titles = (node for node in self.elements["title"] if (node.parent or node).tag not in _DRAWINGS)
        return next((" ".join(node.text().split())[:MAX_TITLE_LENGTH] for node in titles), "")

    def noscript(self) -> "HtmlDocument | None":
        """What the page offers readers without scripts, if that is more than a tracking image."""
        source = "".join([node.text() for node in self.elements["noscript"]])
        return HtmlDocument(source.encode(), xhtml=False) if _MORE_THAN_AN_IMAGE.search(source) else None

    def reduce_to_visible(self, remove: tuple[str, ...], content: str) -> frozenset[int]:
        """Leave in the body only what is shown and not in `remove`, and find what `content` selects.

        Read everything else first. Nodes stay valid once detached.
        """
        body, elements = self.tree.body, self.elements
        if body is None:
            return frozenset()
        for link in elements["a"][:5]:
            if "#" in link.attrs.sget("href") and _SKIP_LINK.match(link.text()):
                erase_text(link)
        unseen = [node for tag in _UNSEEN for node in elements[tag]]
        unseen += [child for tag in _EMBEDDED for node in elements[tag] for child in node.iter(True)]
        unseen += [node for selector in remove for node in body.css(selector) if node.tag != "body"]
        is_stale = self._place_streamed_parts(body) or bool(remove) or any(map(_holds_counted, unseen))
        for node in unseen:
            node.decompose(recursive=False)
        chosen = frozenset([node.mem_id for node in body.css(content)] if content else ())
        if is_stale or chosen:
            self._sort_elements(chosen)
        return chosen

    def _place_streamed_parts(self, body: LexborNode) -> bool:
        """React sends a late part as a hidden `S:n`, which its script swaps for the placeholder `B:n`."""
        slots = {
            name[1:]: node
            for node in self.elements["template"]
            if (name := node.id or "")[:2] in ("B:", "P:")
        }
        parts = body.css("[hidden][id^='S:']") if slots else []
        for part in parts:
            slot = slots.pop((part.id or "")[1:], None)
            if slot is None or not _lies_in(slot, body, outside=part):
                continue
            waits = slot.prev is not None and slot.prev.comment_content == "$?"
            while waits and (fallback := slot.next) and fallback.comment_content != "/$":
                fallback.decompose(recursive=False)
            for child in list(part.iter(include_text=True)):
                slot.insert_before(child, move=True)
        return bool(parts)


def _first_contents(metas: list[Attributes]) -> dict[str, str]:
    """The first content stated under each name, which is in lower case."""
    return {
        name.strip().lower(): content
        for meta in reversed(metas)
        if (content := meta.get("content")) and (name := next(filter(None, map(meta.get, _NAMES_A_META)), ""))
    }


def _lies_in(node: LexborNode | None, root: LexborNode, outside: LexborNode) -> bool:
    while node and node.mem_id not in (root.mem_id, outside.mem_id):
        node = node.parent
    return node is not None and node.mem_id == root.mem_id


def _holds_counted(node: LexborNode) -> bool:
    """Blocks and links are matched with their markers by counting, so none may go missing."""
    child = node.first_child
    if node.is_element_node and child and not (child.is_text_node and child.next is None):
        return any(each.tag == "a" or each.tag in _BLOCK_TAGS for each in node.traverse())
    return node.tag == "a" or node.tag in _BLOCK_TAGS


def erase_text(node: LexborNode) -> None:
    for piece in [piece for piece in node.traverse(include_text=True) if piece.is_text_node]:
        piece.decompose(recursive=False)
