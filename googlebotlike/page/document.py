"""One parse of an HTML document, and one pass that sorts its elements for every later step."""

import re
from collections import defaultdict

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from googlebotlike.page.labels import BY_TAG, LONGEST_CLASSES, Part, named_part, part_of
from googlebotlike.page.limits import check_complexity

# Most elements are inline markup, which is left in C. A span's class may name a counter or an ad.
_WORTH_A_LOOK = ":not(a,code,tr,em,b,i,:is(code,pre,dt) span)"
_UNLABELLED = frozenset(
    {"html", "body", "article", "h1", "meta", "link", "script", "img", "input", "option", "path", "br"}
)
_SELF_CLOSED = re.compile(
    rb"<(script|title|textarea|style|iframe|a|div|span)((?:\s[^<>]*+)?)(?<=/)>|<(title|script)/>"
)


class Document:
    def __init__(self, source: str, *, xhtml: bool) -> None:
        markup = source.encode(errors="replace")
        if xhtml:  # read as HTML, <script/> would swallow the rest of the page
            markup = _SELF_CLOSED.sub(rb"<\1\3\2></\1\3>", markup)
        check_complexity(markup)
        # With scripting on, as in a browser, an image in <noscript> does not end the head.
        self.tree = LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS, scripting=True)
        self.elements: defaultdict[str, list[LexborNode]] = defaultdict(list)  # by tag, without inline markup
        self.labelled: list[tuple[LexborNode, Part]] = []
        elements, labelled = self.elements, self.labelled
        for node in self.tree.css(_WORTH_A_LOOK):
            tag = node.tag or ""
            elements[tag].append(node)
            if tag in _UNLABELLED:
                continue
            attributes = node.attributes
            if not attributes:
                part = BY_TAG.get(tag)
            elif "id" in attributes or "role" in attributes:
                part = part_of(tag, attributes)
            else:
                part = named_part(tag, (attributes.get("class") or "")[:LONGEST_CLASSES])
            if part:
                labelled.append((node, part))

    def noscript(self) -> "Document | None":
        """What the page offers readers without scripts, if that is more than a tracking image."""
        source = "".join([node.text() for node in self.elements["noscript"]])
        return Document(source, xhtml=False) if re.search(r"<(?:a|p|meta)[\s>]", source, re.I) else None
