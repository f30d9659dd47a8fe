"""Sorts pages by what their scripts could do to them."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from googlebotlike.urls import digest

_SHORT_TEXT = 500
_CODE_READ = 2000
_SPINNER_DEPTH = 3
_LITERAL = re.compile(r"""'[^'\n]*'|"[^"\n]*"|\d+|\s+""")
_SERIAL = re.compile(r"[0-9a-f]{8,}|\d+")
_CONTAINERS = "div,main,section,article,ul,ol,nav,tbody,table,p,span[id],h1"


def template_of(url: str, html: str, text_length: int, missing: bool) -> int:
    """Equal for pages of one folder with the same scripts and empty containers; 0 without scripts."""
    tree = LexborHTMLParser(html)
    traits = {_script(node) for node in tree.css("script,body[onload]")}
    if traits <= {"data"}:
        return 0
    for node in tree.css(_CONTAINERS):
        if _is_vacant(node) and (attributes := node.attributes):
            name = attributes.get("id") or attributes.get("class") or " ".join(attributes)
            # A bare span is mostly a link's target, with a name that no other page has.
            is_anchor = node.tag == "span" and len(attributes) == 1 and not node.first_child
            traits.add("anchor" if is_anchor else f"{node.tag} {_SERIAL.sub('', name[:100])}")
    traits.update(node.tag for node in tree.css(":empty") if node.tag and "-" in node.tag)  # custom elements
    folders = url.partition("?")[0].rstrip("/").split("/")[3:-1]
    folder = _SERIAL.sub("", folders[0]) if folders else ""
    return digest(repr((sorted(traits), folder, text_length < _SHORT_TEXT, missing)).encode()) or 1


def _script(node: LexborNode) -> str:
    """A script without what differs from page to page, or from one release to the next."""
    attributes = node.attributes
    if "json" in (attributes.get("type") or ""):
        return "data"
    if source := attributes.get("src"):
        return _SERIAL.sub("", source.partition("?")[0].rpartition("/")[2][:200])
    code = (attributes.get("onload") or "") if node.tag == "body" else node.text()
    return _LITERAL.sub("", code[:_CODE_READ])


def _is_vacant(container: LexborNode) -> bool:
    """It holds nothing, or only a spinner or a word about waiting."""
    node = container
    for _ in range(_SPINNER_DEPTH):
        children = (child for child in node.iter(include_text=True) if not child.is_empty_text_node)
        first, second = next(children, None), next(children, None)
        if first is None or second is not None:
            return first is None
        if first.is_text_node:
            text = (first.text_content or "").strip().lower()
            return len(text) < 40 and (text.endswith(("...", "…")) or "loading" in text)
        node = first
    return False
