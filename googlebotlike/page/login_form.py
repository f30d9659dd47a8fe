"""Finds a login form in a page, and fills it in as a browser would."""

from collections.abc import Collection, Mapping
from typing import NamedTuple
from urllib.parse import urlencode

from selectolax.lexbor import LexborHTMLParser, LexborNode

from googlebotlike.urls import locate

_NEVER_SENT = ("button", "reset", "file", "image")


class Submission(NamedTuple):
    url: str
    body: str


def find_form(tree: LexborHTMLParser, names: Collection[str]) -> LexborNode | None:
    """The first form that has a password input among these fields, or else all of them."""
    for form in tree.css("form"):
        inputs = {node.attributes.get("name"): _kind(node) for node in form.css("input, select, textarea")}
        if any(inputs.get(name) == "password" for name in names) or inputs.keys() >= set(names):
            return form
    return None


def fill_in(form: LexborNode, page_url: str, fields: Mapping[str, str], encoding: str) -> Submission:
    """The form's own values, such as a CSRF token, with `fields` on top. May raise BadUrl."""
    pairs, pressed = [], False
    for node in form.css("input, button, select, textarea"):
        attributes, kind = node.attributes, _kind(node)
        unchecked = kind in ("checkbox", "radio") and "checked" not in attributes
        if "disabled" in attributes or unchecked or kind in _NEVER_SENT or (kind == "submit" and pressed):
            continue
        pressed |= kind == "submit"
        if (name := attributes.get("name")) and name not in fields:
            pairs.append((name, _value(node)))
    body = urlencode([*pairs, *fields.items()], encoding=encoding, errors="xmlcharrefreplace")
    return Submission(locate(form.attributes.get("action") or page_url, page_url).url, body)


def _kind(node: LexborNode) -> str:
    return (node.attributes.get("type") or ("submit" if node.tag == "button" else "text")).lower()


def _value(node: LexborNode) -> str:
    if node.tag == "select":
        node = node.css_first("option[selected]") or node.css_first("option") or node
    if "value" not in node.attributes and node.tag in ("option", "textarea"):
        return node.text()
    return node.attributes.get("value") or ("on" if _kind(node) in ("checkbox", "radio") else "")
