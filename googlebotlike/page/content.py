"""The main content of a document: where it is, and its text."""

import re
from typing import NamedTuple

import numpy as np
from selectolax.lexbor import LexborNode

from googlebotlike.page.boilerplate import Pruner, length_of, link_length_of
from googlebotlike.page.document import BLOCKS, Document
from googlebotlike.page.labels import Part

_UNSEEN = ("script", "style", "noscript", "noframes", "noembed", "title", "datalist", "rp", "desc")
_EMBEDDED = ("video", "audio", "iframe", "canvas")  # their children are only a fallback
_MEDIA = (*_EMBEDDED, "img", "embed", "object", "svg")
_HEADINGS = "h1,h2,h3,h4,h5,h6"
_ONE_BREAK_WILL_DO = ("br", "hr", "td", "th")
_SKIP_LINK = re.compile(r"\s*(?:skip|jump) (?:to|nav)", re.IGNORECASE)
_PERMALINK = re.compile(r"¶(?= ?(?:\0|\Z))")  # at the end of a line
_PLACEHOLDER = "main,article,#content,#main,#app,#root,.content"
_MISPLACED_PROSE = 1000

# Stand-ins that survive the collapsing of white space. The parser lets no NUL into a text.
_BREAK, _SPACE = "\0", "\1"
_BREAK_BYTES = _BREAK.encode()
# Choosing the type of a Cython fused method ahead halves the cost of a call.
_insert_before = LexborNode.insert_before[bytes]  # type: ignore[index]
_insert_after = LexborNode.insert_after[bytes]  # type: ignore[index]
_SPACES = bytes.maketrans(b"\n\r\t\f", b"    ")


class Content(NamedTuple):
    text: str = ""
    heading: str = ""
    media: bool = False
    anchors: frozenset[int] = frozenset()  # the mem_id of each link in it


def main_content(document: Document) -> Content:
    """Takes the document apart, so read everything else first. Nodes stay valid once detached."""
    body, elements = document.tree.body, document.elements
    if body is None:
        return Content(media=bool(elements["frame"]))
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
    for node, _ in dropped:
        node.decompose(recursive=False)
    root = main if main and not _content_lies_outside(main, body) else body

    own_heading = _first_heading(root)
    heading = own_heading or (one_line(headline.text()) if headline else "")
    anchors = frozenset([node.mem_id for node in root.css("a")])
    media_tags = ",".join(tag for tag in _MEDIA if elements[tag])
    media = bool(media_tags and root.css_first(media_tags))

    _mark_lines(document)
    text = _text_of(root)
    if heading and not own_heading:
        text = f"{heading}\n{text}".strip()
    if text in ("", heading):  # a page that is only a list of links keeps that as its text
        whole_page = not text and not body.css_first(_PLACEHOLDER)
        lists = [_text_of(node) for node, inside in dropped if (inside or whole_page) and node.css_first("a")]
        text = "\n".join(filter(None, [text, *lists]))
    return Content(text, heading, media, anchors)


def one_line(text: str) -> str:
    return " ".join(text.split()).removesuffix("¶").rstrip()


def _first_heading(root: LexborNode) -> str:
    first = root.css_first(_HEADINGS)
    if first is None:
        return ""
    return one_line(first.text()) or next(
        filter(None, (one_line(node.text()) for node in root.css(_HEADINGS))), ""
    )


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


def _mark_lines(document: Document) -> None:
    for tag in BLOCKS.intersection(document.elements):
        for node in document.elements[tag]:
            _insert_before(node, _BREAK_BYTES)
        if tag not in _ONE_BREAK_WILL_DO:
            for node in document.elements[tag]:
                _insert_after(node, _BREAK_BYTES)
    listings = iter(document.elements["pre"])
    for node in listings:
        text = node.text()
        if _BREAK in text:  # it holds blocks, and any listings among them go with it
            for _ in node.css("pre")[1:]:
                next(listings, None)
        node.replace_with(text.expandtabs(4).replace("\n", _BREAK).replace(" ", _SPACE))


def _text_of(root: LexborNode) -> str:
    data = np.frombuffer(f" {root.text()}".replace("\xa0", " ").encode().translate(_SPACES), np.uint8)
    spaces = data == ord(" ")
    text = data[1:][~(spaces[1:] & spaces[:-1])].tobytes().decode()
    if "¶" in text:
        text = _PERMALINK.sub("", text)
    return "\n".join(filter(None, map(str.strip, text.split(_BREAK)))).replace(_SPACE, " ")
