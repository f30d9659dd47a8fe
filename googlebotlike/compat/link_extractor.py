"""A drop-in for Scrapy's LinkExtractor: the same arguments and the same links, in less time.

Scrapy's time goes on making each link absolute and safe, though a site repeats its links on every page.
Here the same functions do that work, and their answers are remembered.
"""

import logging
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import urljoin

from lxml import etree
from scrapy import Selector
from scrapy.link import Link
from scrapy.linkextractors import lxmlhtml
from scrapy.utils.misc import rel_has_nofollow
from w3lib.html import HTML5_WHITESPACE

from googlebotlike.http.safe_urls import LONGEST_REMEMBERED, MAX_REMEMBERED, remembered, safe_url

logger = logging.getLogger(__name__)

_ROOT_AND_FOLDER = re.compile(r"(https?://\w[\w.:-]*/)(?:[^?#]*/)?", re.ASCII)
_REFERENCE = re.compile(r"(?P<root>(?:https?://|//?)\w|/\Z)|(?P<folder>[\w.%-]+(?:[/?#]|\Z))|", re.ASCII)
_PLAIN_NAME = re.compile(r"[\w-]+").fullmatch
_text_of = etree.XPath("string()", smart_strings=False)
_Place = tuple[str, str, str]  # a page's URL, its base and its encoding


class LinkExtractor(lxmlhtml.LxmlLinkExtractor):
    def _extract_links(self, selector: Selector, url: str, encoding: str, base: str) -> list[Link]:
        parser = self.link_extractor
        if parser.process_attr is not lxmlhtml._identity or len(url) + len(base) > LONGEST_REMEMBERED:
            # process_value must see every link, and may answer differently each time.
            return super()._extract_links(selector, url, encoding, base)
        places, strip, unique = _places(url, base, encoding), parser.strip, parser.unique
        links, values, targets = [], set(), set()
        for element, value in self._attributes(selector.root):
            if value in values:
                continue
            href = value.strip(HTML5_WHITESPACE) if strip else value
            target = _resolve(href, places[_REFERENCE.match(href).lastgroup])  # type: ignore[union-attr]
            if not target or target in targets:
                continue
            if unique:
                values.add(value)
                targets.add(target)
            links.append(Link(target, _text(element), nofollow=rel_has_nofollow(element.get("rel"))))
        return links

    def _process_links(self, links: list[Link], schemes: set[str]) -> list[Link]:
        if self.restrict_text or self.allow_res or self.deny_res or self.canonicalize:
            return super()._process_links(links, schemes)
        # Without patterns, neither the text nor the fragment has a say.
        verdicts, allowed = self._verdicts.setdefault(frozenset(schemes), {}), []
        if len(verdicts) >= MAX_REMEMBERED:
            verdicts.clear()
        for link in links:
            address = link.url.partition("#")[0]
            if (verdict := verdicts.get(address)) is None:
                verdict = self._link_allowed(link, schemes)
                if len(address) <= LONGEST_REMEMBERED:
                    verdicts[address] = verdict
            if verdict:
                allowed.append(link)
        return allowed

    @cached_property
    def _verdicts(self) -> dict[frozenset[str], dict[str, bool]]:
        return {}

    def _attributes(self, root: Any) -> Iterator[tuple[Any, str]]:
        parser: Any = self.link_extractor
        tags = parser.scan_tag.args[0]
        # lxml passes over the other elements without making a Python object of each.
        wanted = [f"{{*}}{tag}" for tag in tags] if all(map(_PLAIN_NAME, tags)) else [etree.Element]
        scanned_tags: dict[str, bool] = {}
        names, denied = parser.scan_attr.args
        only = next(iter(names)) if len(names) == 1 and not denied and all(map(_PLAIN_NAME, names)) else None
        for element in root.iter(*wanted):
            if (tag := element.tag) not in scanned_tags:
                scanned_tags[tag] = parser.scan_tag(lxmlhtml._nons(tag))
            if not scanned_tags[tag]:
                continue
            if not only:
                yield from ((element, value) for name, value in element.items() if parser.scan_attr(name))
            elif (value := element.get(only)) is not None:
                yield element, value


def _text(element: Any) -> str:
    return _text_of(element) if len(element) else element.text or ""


def _places(url: str, base: str, encoding: str) -> dict[str | None, _Place]:
    """No more of the page's URL than matters to each kind of link, so that other pages share the answers."""
    whole = folder = root = (url, base, encoding)
    if (own := _ROOT_AND_FOLDER.match(url)) and (place := _ROOT_AND_FOLDER.match(base)):
        folder, root = (own[1], place[0], encoding), (own[1], place[1], encoding)
    return {"root": root, "folder": folder, None: whole}


@remembered
def _resolve(href: str, place: _Place) -> str:
    url, base, encoding = place
    try:
        safe = safe_url(urljoin(base, href), encoding)
    except ValueError:
        logger.debug("Skipping extraction of link with bad URL %r", href)
        return ""
    return _joined(safe, url)


@remembered
def _joined(href: str, url: str) -> str:
    return urljoin(url, href)
