"""The main content of a document: where it is, and its text."""

import re
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np
from selectolax.lexbor import LexborNode

from googlebotlike.page.boilerplate import Pruner, length_of, link_length_of
from googlebotlike.page.document import Document
from googlebotlike.page.evidence import Kind, Lines
from googlebotlike.page.labels import Part
from googlebotlike.page.layout import TAG, TAGS, Flags, Layout
from googlebotlike.page.model import Options
from googlebotlike.urls import Target, key_form

_UNSEEN = ("script", "style", "noscript", "noframes", "noembed", "title", "datalist", "rp", "desc")
_EMBEDDED = ("video", "audio", "iframe", "canvas")  # their children are only a fallback
_MEDIA = (*_EMBEDDED, "img", "embed", "object", "svg")
_HEADINGS = "h1,h2,h3,h4,h5,h6"
_KINDS = {"li": Kind.ITEM, "tr": Kind.ROW} | dict.fromkeys(_HEADINGS.split(","), Kind.HEADING)
_KIND_OF_TAG = np.array([ord(_KINDS.get(tag, Kind.PROSE)) for tag in TAGS], np.uint8)
_SKIP_LINK = re.compile(r"\s*(?:skip|jump) (?:to|nav)", re.IGNORECASE)
_PLACEHOLDER = "main,article,#content,#main,#app,#root,.content"
_MISPLACED_PROSE = 1000


class Content(NamedTuple):
    layout: Layout
    kept: Flags  # for each block, whether it is in the text
    compared: Flags  # and whether change detection sees it
    heading: str = ""
    media: bool = False

    @property
    def size(self) -> int:
        return sum(map(len, compress(self.layout.texts, self.kept.tolist())))

    def anchors(self) -> frozenset[int]:
        """The mem_id of each link in the text."""
        inside = np.append(self.kept, False)[self.layout.anchor_block].tolist()
        return frozenset([anchor.mem_id for anchor in compress(self.layout.anchors, inside)])

    def lines(self, targets: dict[int, Target], origin: str) -> Lines:
        layout = self.layout
        kinds = _KIND_OF_TAG[layout.tags[layout.owner]]
        kinds[layout.tags[layout.parent[layout.owner]] == TAG["li"]] = ord(Kind.ITEM)
        kinds[layout.tags[layout.owner] == TAG["pre"]] = ord(Kind.CODE)
        texts = list(compress(layout.texts, self.compared.tolist()))
        heights = np.array([text.count("\n") + 1 for text in texts], np.intp)
        line_of = np.full(len(kinds) + 1, -1)
        line_of[:-1][self.compared] = heights.cumsum() - heights
        links: dict[int, list[str]] = {}
        for anchor, line in zip(layout.anchors, line_of[layout.anchor_block].tolist(), strict=True):
            if line >= 0 and (target := targets.get(anchor.mem_id)):
                links.setdefault(line, []).append(_short_form(target.url, origin))
        return Lines(
            np.where(self.kept, kinds, kinds - 32)[self.compared].repeat(heights).tobytes().decode(),
            {line: " ".join(urls) for line, urls in links.items()},
            "\n".join(texts).split("\n") if texts else [],
        )


@lru_cache(maxsize=1 << 12)
def _short_form(url: str, origin: str) -> str:
    return key_form(url[len(origin) :] if url.startswith(f"{origin}/") else url)


def main_content(document: Document, options: Options) -> Content:
    """Takes the document apart, so read everything else first. Nodes stay valid once detached."""
    body, elements = document.tree.body, document.elements
    if body is None:
        nothing = np.zeros(0, bool)
        return Content(
            Layout(document.tree.create_node("body")), nothing, nothing, media=bool(elements["frame"])
        )
    for tag in _UNSEEN:
        for node in elements[tag]:
            node.decompose(recursive=False)
    for tag in _EMBEDDED:
        for node in elements[tag]:
            while child := node.first_child:
                child.decompose(recursive=False)
    if (link := body.css_first("a")) and _SKIP_LINK.match(link.text()) and "#" in link.attrs.sget("href"):
        link.decompose(recursive=False)

    main = _only_main([node for node, part in document.labelled if part is Part.MAIN])
    headline = _headline(main or body) or (_headline(body) if main else None)
    dropped = Pruner(body, main, headline).boilerplate(document.labelled)
    for node in [node for node, _ in dropped if node.tag not in TAG]:
        node.decompose(recursive=False)
    root = main if main and main.tag in TAG and not _content_lies_outside(main, body) else body
    for node in [node for selector in options.remove for node in body.css(selector)]:
        node.decompose(recursive=False)
    for node in [node for node in body.css("a") if node.text() == "¶"]:
        node.decompose(recursive=False)
    layout = Layout(body)
    number = {node.mem_id: at for at, node in enumerate(layout.nodes)}

    def blocks_in(nodes: list[LexborNode]) -> Flags:
        inside = np.zeros(len(layout.texts), bool)
        for at in [number[node.mem_id] for node in nodes if node.mem_id in number]:
            inside[layout.first[at] : layout.end[at]] = True
        return inside

    kept = ~blocks_in([node for node, _ in dropped]) & blocks_in([root, headline or root])
    headings = _KIND_OF_TAG[layout.tags[layout.owner]] == ord(Kind.HEADING)
    if not (kept & ~headings).any():  # a page that is only a list of links keeps that as its text
        whole_page = not kept.any() and not body.css_first(_PLACEHOLDER)
        kept |= blocks_in(
            [node for node, inside in dropped if (inside or whole_page) and node.css_first("a")]
        )
    if options.content and (chosen := blocks_in(body.css(options.content))).any():
        kept = chosen
    heading = next(compress(layout.texts, kept & headings), "")
    media_tags = ",".join(tag for tag in _MEDIA if elements[tag])
    return Content(layout, kept, kept, heading, bool(media_tags and root.css_first(media_tags)))


def one_line(text: str) -> str:
    return " ".join(text.split()).removesuffix("¶").rstrip()


def _only_main(mains: list[LexborNode]) -> LexborNode | None:
    """The main element, unless there are several side by side."""
    shown = [node for node in mains if "hidden" not in node.attributes]
    if len(shown) > 1 and len(shown[0].css(":is(main,[role=main])")) < len(shown):
        return None
    return shown[0] if shown else None


def _headline(root: LexborNode) -> LexborNode | None:
    """The page's own h1, as against a logo or the title of a widget."""
    first = root.css_first("h1")
    if first is None or (root.tag != "body" and length_of(first)):
        return first
    headlines = [node for node in root.css("h1")[:10] if length_of(node) > link_length_of(node)]
    if len(headlines) > 1:  # the first is then often the site's name
        headlines.sort(key=lambda node: node.css_matches("body > header h1,nav h1,aside h1,footer h1"))
    return headlines[0] if headlines else None


def _content_lies_outside(main: LexborNode, body: LexborNode) -> bool:
    if len(main.text()) * 4 > len(body.text()):
        return False
    inside = length_of(main)
    outside = length_of(body) - link_length_of(body) - inside
    return outside > max(_MISPLACED_PROSE, 3 * inside) or (not inside and outside > _MISPLACED_PROSE / 5)
