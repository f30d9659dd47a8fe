"""One parse of an HTML document, and what a browser would show of it."""

import re
from collections import defaultdict

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from googlebotlike.page.limits import check_complexity

MAX_TITLE_LENGTH = 1000
BLOCK_TAGS = """body p div li td th tr dt dd h1 h2 h3 h4 h5 h6 pre ul ol dl table caption blockquote section
    article main header footer nav aside figure figcaption address form fieldset legend details summary center
    option select button dialog search textarea""".split()

_BLOCK_TAGS = frozenset(BLOCK_TAGS)
# Most elements are inline markup, which is left in C. A span's class may name a counter or a line number.
_WORTH_A_LOOK = ":not(code,em,b,i,strong,path,:is(code,pre,dt,em) > span:not([class*=ln],[class*=line]))"
_NAMES_A_META = ("property", "name", "itemprop", "http-equiv")
_DRAWINGS = ("svg", "symbol", "g", "path")
_SELF_CLOSED = re.compile(
    rb"<(script|title|textarea|style|iframe|a|div|span)((?:\s[^<>]*+)?)(?<=/)>|<(title|script)/>"
)
_UNSEEN = ("script", "style", "noscript", "noframes", "noembed", "title", "datalist", "rp", "desc")
_EMBEDDED = ("video", "audio", "iframe", "canvas")  # their children are only a fallback
_SKIP_LINK = re.compile(r"\s*(?:skip|jump) (?:to|nav)", re.IGNORECASE)


class HtmlDocument:
    def __init__(self, source: str, *, xhtml: bool) -> None:
        markup = source.encode(errors="replace")
        if xhtml:  # read as HTML, <script/> would swallow the rest of the page
            markup = _SELF_CLOSED.sub(rb"<\1\3\2></\1\3>", markup)
        check_complexity(markup)
        # With scripting on, as in a browser, an image in <noscript> does not end the head.
        self.tree = LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS, scripting=True)
        self._meta: dict[str, str] | None = None
        self._sort_elements()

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

    def meta(self) -> dict[str, str]:
        """The first content stated under each name, which is in lower case."""
        if self._meta is None:
            self._meta = {}
            for attributes in [node.attributes for node in reversed(self.elements["meta"])]:
                name = next(filter(None, map(attributes.get, _NAMES_A_META)), None)
                if name and (content := attributes.get("content")):
                    self._meta[name.strip().lower()] = content
        return self._meta

    def links(self, relation: str) -> list[dict[str, str | None]]:
        """The attributes of each such <link>."""
        every = [node.attributes for node in self.elements["link"]]
        return [
            link for link in every if "href" in link and relation in (link.get("rel") or "").lower().split()
        ]

    def title(self) -> str:
        titles = (node for node in self.elements["title"] if (node.parent or node).tag not in _DRAWINGS)
        return next((" ".join(node.text().split())[:MAX_TITLE_LENGTH] for node in titles), "")

    def noscript(self) -> "HtmlDocument | None":
        """What the page offers readers without scripts, if that is more than a tracking image."""
        source = "".join([node.text() for node in self.elements["noscript"]])
        return HtmlDocument(source, xhtml=False) if re.search(r"<(?:a|p|meta)[\s>]", source, re.I) else None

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
