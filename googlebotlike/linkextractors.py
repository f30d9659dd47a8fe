"""A drop-in for Scrapy's LinkExtractor: the same arguments and the same links, in less time.

Scrapy's time goes on making each link absolute and safe, though a site repeats its links on every page.
Here the same functions do that work, and their answers are remembered.
"""

import logging
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import urljoin

from lxml import etree
from scrapy import Selector
from scrapy.link import Link
from scrapy.linkextractors import lxmlhtml
from scrapy.utils.misc import rel_has_nofollow
from w3lib.html import HTML5_WHITESPACE
from w3lib.url import safe_url_string

logger = logging.getLogger(__name__)

MAX_REMEMBERED = 16384
LONGEST_REMEMBERED = 1000  # characters of a link and its base together

_ROOT_AND_FOLDER = re.compile(r"(https?://\w[\w.:-]*/)(?:[^?#]*/)?", re.ASCII)
_FROM_ROOT = re.compile(r"(?:https?://|//?)\w|/\Z", re.ASCII).match
_FROM_FOLDER = re.compile(r"[\w.%-]+(?:[/?#]|\Z)", re.ASCII).match
_NEEDS_NO_ESCAPE = re.compile(r"[\w.-]+", re.ASCII).fullmatch
_PLAIN_NAME = re.compile(r"[\w-]+").fullmatch
_ANY_FRAGMENT = "#_"
_text_of = etree.XPath("string()", smart_strings=False)


class LinkExtractor(lxmlhtml.LxmlLinkExtractor):
    def _extract_links(self, selector: Selector, url: str, encoding: str, base: str) -> list[Link]:
        parser = self.link_extractor
        if parser.process_attr is not lxmlhtml._identity:
            # process_value must see every link, and may answer differently each time.
            return super()._extract_links(selector, url, encoding, base)
        page = _Page(url, base, encoding)
        links, seen = [], set()
        for element, value in self._attributes(selector.root):
            target = page.resolve(value.strip(HTML5_WHITESPACE) if parser.strip else value)
            if target is None or target in seen:
                continue
            if parser.unique:
                seen.add(target)
            text = _text_of(element) if len(element) else element.text or ""
            links.append(Link(target, text, nofollow=rel_has_nofollow(element.get("rel"))))
        return links

    def _link_allowed(self, link: Link, schemes: set[str]) -> bool:
        if self.restrict_text or self.allow_res or self.deny_res or len(link.url) > LONGEST_REMEMBERED:
            return super()._link_allowed(link, schemes)
        # Without patterns, neither the text nor the fragment has a say.
        verdicts = vars(self).setdefault("_verdicts", {})
        key = (link.url.partition("#")[0], *schemes)
        if key not in verdicts:
            if len(verdicts) >= MAX_REMEMBERED:
                verdicts.clear()
            verdicts[key] = super()._link_allowed(link, schemes)
        return bool(verdicts[key])

    def _attributes(self, root: Any) -> Iterator[tuple[Any, str]]:
        parser: Any = self.link_extractor
        tags = parser.scan_tag.args[0]
        # lxml passes over the other elements without making a Python object of each.
        wanted = [f"{{*}}{tag}" for tag in tags] if all(map(_PLAIN_NAME, tags)) else [etree.Element]
        scan_tag = lru_cache(lambda tag: parser.scan_tag(lxmlhtml._nons(tag)))
        scan_attr = lru_cache(parser.scan_attr)
        for element in root.iter(*wanted):
            if scan_tag(element.tag):
                for name in element.keys():  # noqa: SIM118 (an element is not a dict)
                    if scan_attr(name):
                        yield element, element.get(name)


class _Page:
    """Resolves a link against no more of the page's URL than matters, so that other pages share the answer."""

    def __init__(self, url: str, base: str, encoding: str) -> None:
        self._encoding = encoding
        self._whole = self._folder = self._root = (url, base)
        if (own := _ROOT_AND_FOLDER.match(url)) and (place := _ROOT_AND_FOLDER.match(base)):
            self._folder, self._root = (own[1], place[0]), (own[1], place[1])

    def resolve(self, href: str) -> str | None:
        url, base = self._root if _FROM_ROOT(href) else self._folder if _FROM_FOLDER(href) else self._whole
        if len(href) + len(base) > LONGEST_REMEMBERED:
            return _resolve.__wrapped__(url, base, href, self._encoding)
        address, _, fragment = href.partition("#")
        if fragment and _NEEDS_NO_ESCAPE(fragment):
            # Links to all the sections of one page share an answer too.
            model = _resolve(url, base, address + _ANY_FRAGMENT, self._encoding)
            if model and model.endswith(_ANY_FRAGMENT):
                return model[:-1] + fragment
        return _resolve(url, base, href, self._encoding)


@lru_cache(MAX_REMEMBERED)
def _resolve(url: str, base: str, href: str, encoding: str) -> str | None:
    try:
        safe = safe_url_string(urljoin(base, href), encoding=encoding)
    except ValueError:
        logger.debug("Skipping extraction of link with bad URL %r", href)
        return None
    return urljoin(url, safe)
