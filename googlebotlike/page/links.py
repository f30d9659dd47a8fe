"""A page's links, each weighted by the chance that a reasonable surfer follows it."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import count
from typing import NamedTuple
from urllib.parse import quote

from selectolax.lexbor import LexborNode

from googlebotlike.page import markers
from googlebotlike.page.content import Content
from googlebotlike.page.document import HtmlDocument, Relation
from googlebotlike.page.model import Link
from googlebotlike.urls import BadUrl, OtherScheme, Target, locate, origin_of, redact

MAX_LINKS = 100_000

_MOST_UNFOLLOWED = 1000
_OUTSIDE_CONTENT = 0.2
_LAST_POSITION = 0.5  # the weight falls from 1 for the first link to this for the last
_PROMINENT = 2.0
_RELEVANT = 1.5
_WORDLESS = 0.5
_LEGAL = 0.1

_PROMINENT_TAGS = frozenset({"h1", "h2", "h3", "h4", "strong", "b", "big", "button"})
_SEQUENCE = frozenset({"next", "prev", "previous"})
_UNFOLLOWED = re.compile(r"(?<![^\s,])(?:nofollow|ugc|sponsored)(?![^\s,])", re.I)
_WORD = re.compile(r"[\u3040-\u9fff]{2}|[^\W\d_]{4,}")
_LEGAL_WORDS = re.compile(
    r"""\b(?: terms\ (?:of|and|&) | terms$ | privacy | cookie\ (?:policy|settings|preferences) | legal$
    | legal\ notice | disclaimer | copyright | imprint | impressum | datenschutz | agb\b | mentions\ légales
    | confidentialité | aviso\ legal | privacidad | termos\ de | конфиденциальност
    ) | 利用規約 | プライバシー | 隐私 | 隱私 | 이용약관 | 개인정보""",
    re.VERBOSE,
)
# Only a reference with no path of its own depends on more of the base than its directory.
_PATHLESS = re.compile(r"[^/]*[\0- ]|(?:https?:)?(?:[?#]|$)", re.I)
_FROM_ROOT = ("/", "https://", "http://")
_CACHED_LENGTH = 300  # longer strings are not cached, so the caches stay small
_ANCHOR_LENGTH = 100
_READ_LENGTH = 300  # before white space is collapsed
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")


class LinkResolver:
    """Finds where the references on one page lead."""

    def __init__(self, own: Target, base: str, encoding: str) -> None:
        self.own, self.base, self._encoding = own, base, encoding
        self._directory = base[: base.partition("?")[0].rindex("/") + 1]
        self._root = f"{origin_of(base)}/"
        self._cached_length = _CACHED_LENGTH - len(base)
        self._known: dict[str, Target | int] = {"": own} if base == own.url else {}

    def target(self, href: str) -> Target | int:
        """The target, or else what the reference adds to the count of bad links."""
        if "#" in href:
            href = href.partition("#")[0]
            if href and href[-1] <= " ":  # white space is dropped only at the very end
                href += "#"
        known = self._known.get(href)
        if known is None:
            known = self._known[href] = self._find(href)
        return known

    def _find(self, href: str) -> Target | int:
        if not href.isascii():
            href = _with_query_encoded(href, self._encoding)
        resolve = _resolve if len(href) < self._cached_length else _resolve.__wrapped__
        # Resolved against no more of the base than matters, a link is remembered for other pages too.
        target = resolve(href, self._root if href.startswith(_FROM_ROOT) else self._directory, False)
        return (resolve(href, self.base, True) or 0) if target is None else target


def _with_query_encoded(href: str, encoding: str) -> str:
    """Browsers send a path in UTF-8, and a query in the page's charset."""
    path, mark, query = href.partition("?")
    if encoding.startswith("utf"):
        return href
    return path + mark + _NOT_ASCII.sub(lambda run: quote(run[0], "", encoding, "xmlcharrefreplace"), query)


def ways_out(document: HtmlDocument) -> list[LexborNode]:
    """The elements by which a browser reaches other pages, each with an `href` or a `src`."""
    related = [link.node for link in document.relations if _leads_to_a_page(link)]
    frames = document.elements["frame"] + document.elements["iframe"]
    return document.elements["a"] + document.elements["area"] + frames + related


def _leads_to_a_page(link: Relation) -> bool:
    if "alternate" in link.names:
        return "hreflang" in link.attributes and "html" in (link.attributes.get("type") or "html")
    return not _SEQUENCE.isdisjoint(link.names)


class PageLinks(NamedTuple):
    followed: list[Link]  # the first MAX_LINKS distinct ones
    bad: int  # how many are bad, or past that limit
    unfollowed: dict[str, str]  # the anchor text by URL, for the first of those to other hosts
    by_block: dict[int, list[Target]]  # the other pages that each block links to


def weigh_links(
    anchors: list[LexborNode], content: Content, resolver: LinkResolver, topic: str, *, every: bool
) -> PageLinks:
    """`every` overrules rel=nofollow."""
    in_content = [*content.kept.tolist(), False]
    topic_words = _anchor_appeal(topic[: 2 * _ANCHOR_LENGTH])[1]
    own_key, own_host, resolve = resolver.own.key, resolver.own.host, resolver.target
    links: dict[int, Link] = {}
    unfollowed: dict[str, str] = {}
    by_block: defaultdict[int, list[Target]] = defaultdict(list)
    weighed: set[int] = set()  # a link's first worded mention in the content decides its weight
    bad = 0
    step = (1 - _LAST_POSITION) / (len(anchors) or 1)
    for number, anchor, block in zip(count(), anchors, content.blocks_of(anchors)):
        attributes = anchor.attrs
        href = attributes.get("href")
        if href is None and (href := attributes.get("src")) is None:
            continue
        target = resolve(href)
        if isinstance(target, int):
            bad += target
            continue
        url, host, key = target
        if key == own_key or (host != own_host and anchor.tag == "iframe"):  # a video, a map or an ad
            continue
        by_block[block].append(target)
        if key in weighed:
            continue
        weight, words, text = _anchor_appeal(anchor.text_lexbor().lstrip()[:_READ_LENGTH])
        if not text:
            weight, words, text = _anchor_appeal(_label(anchor)[:_READ_LENGTH])
        if "rel" in attributes and not every and _UNFOLLOWED.search(attributes["rel"] or ""):
            if host != own_host and len(unfollowed) < _MOST_UNFOLLOWED:
                unfollowed[url] = text
            continue
        weight *= 1 - step * number
        if not topic_words.isdisjoint(words):
            weight *= _RELEVANT
        if not in_content[block]:
            weight *= _OUTSIDE_CONTENT
        else:
            if words:
                weighed.add(key)
            if _is_prominent(anchor):
                weight *= _PROMINENT
        if link := links.get(key):
            if weight > link.weight:  # so that repeating a link buys nothing
                link.weight, link.text = weight, text or link.text
        elif len(links) < MAX_LINKS:
            links[key] = Link(url, host, key, weight, text)
        else:
            bad += len(anchors) - number
            break
    return PageLinks(normalised(list(links.values())), bad, unfollowed, by_block)


def normalised(links: list[Link]) -> list[Link]:
    """Scale the weights, in place, to sum to 1."""
    total = sum([link.weight for link in links])
    for link in links:
        link.weight /= total
    return links


@lru_cache(maxsize=1 << 15)
def _resolve(href: str, base: str, is_whole: bool) -> Target | int | None:
    """The link's target, or what it adds to the count of bad links, or None if it needs the whole base."""
    if not is_whole and _PATHLESS.match(href):
        return None
    try:
        return locate(href, base)
    except OtherScheme:
        return 0
    except BadUrl:
        return 1


@lru_cache(maxsize=1 << 14)
def _anchor_appeal(text: str) -> tuple[float, frozenset[str], str]:
    """How much an anchor text invites a click, its words, and the text on one short line."""
    # A link often shows its own URL, password and all.
    text = " ".join(redact(markers.ANY.sub(" ", text)).split())[:_ANCHOR_LENGTH]
    words = frozenset(_WORD.findall(text.lower()))
    if len(words) <= 4 and _LEGAL_WORDS.search(text.lower()):
        return _LEGAL, words, text
    return (1.0 if words else _WORDLESS), words, text


def _label(anchor: LexborNode) -> str:
    child = anchor.first_child
    image = child and (child if child.tag == "img" else anchor.css_first("img"))
    return (image or anchor).attrs.get("alt") or anchor.attrs.get("aria-label") or ""


def _is_prominent(anchor: LexborNode) -> bool:
    parent, child = anchor.parent, anchor.first_child
    return (parent is not None and parent.tag in _PROMINENT_TAGS) or (
        child is not None and ((child.is_text_node and child.next) or child).tag in _PROMINENT_TAGS
    )
