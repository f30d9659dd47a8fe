"""What the report's audit needs to know of a page, packed where the page is parsed.

The long lists are compressed apart from the rest, since most readers of a record want only its head.
"""

import json
import struct
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from googlebotlike.page.directives import absolute
from googlebotlike.page.document import HtmlDocument
from googlebotlike.page.model import Link
from googlebotlike.urls import MAX_URL_LENGTH, Target, redact
from googlebotlike.zstandard import zstd

LONGEST_TEXT = 300  # of a title, description or h1
MOST_URLS = 1000  # of a page's alternates, and of its images

_TAG_MASK = 0xFFFF
_COMPRESSOR = zstd.ZstdCompressor(level=1)


class Audit(Struct, array_like=True, gc=False):
    title: str = ""
    description: str = ""
    h1: str = ""  # the first three, joined
    canonicals: list[str] = []  # all that its head and headers declare, where they are more than one
    json_ld_errors: list[str] = []
    packed_alternates: bytes = b""
    packed_outlinks: bytes = b""

    def alternates(self) -> list[tuple[str, str]]:
        """Each hreflang, with its URL."""
        packed = self.packed_alternates
        return _ALTERNATES.decode(zstd.decompress(packed)) if packed else []

    def outlinks(self) -> "Outlinks":
        packed = self.packed_outlinks
        return _OUTLINKS.decode(zstd.decompress(packed)) if packed else Outlinks()


class Outlinks(Struct, array_like=True):
    """The link graph has the targets on the page's own host, so 16 bits of a key say whose a text is."""

    tags: bytes = b""
    texts: list[str] = []
    clashes: dict[int, str] = {}  # by whole key, the texts of links whose tag a later link took
    external: dict[str, str] = {}  # the anchor text by URL, whether or not the link may be followed
    base: str = ""
    images: list[str] = []  # as written, and so relative to the base

    def anchor_texts(self, keys: Sequence[int]) -> list[str]:
        """For the keys of links to the page's own host."""
        by_tag = dict(zip(struct.unpack(f"<{len(self.texts)}H", self.tags), self.texts, strict=True))
        return [self.clashes.get(key, by_tag.get(key & _TAG_MASK, "")) for key in keys]

    def image_urls(self) -> list[str]:
        return [url for source in self.images if (url := absolute(source, self.base))]


class Markup(NamedTuple):
    """What must be read before the search for the main content takes the document apart."""

    audit: Audit
    outlinks: Outlinks
    host: str


_ALTERNATES = msgspec.msgpack.Decoder(list[tuple[str, str]])
_OUTLINKS = msgspec.msgpack.Decoder(Outlinks)
unpack_audit = msgspec.msgpack.Decoder(Audit).decode


def read_markup(document: HtmlDocument, own: Target, base: str) -> Markup:
    audit = Audit(description=_description(document), h1=_h1s(document))
    alternates = []
    for relation in document.relations:
        _, attributes, rel = relation
        language = attributes.get("hreflang")
        wanted = "canonical" in rel or (language and "alternate" in rel)
        if wanted and relation.in_head and (url := absolute(attributes["href"] or "", base)):
            if "canonical" in rel:
                audit.canonicals.append(url)
            elif language:
                alternates.append((language.strip()[:35], url))
    audit.packed_alternates = _compressed(alternates[:MOST_URLS]) if alternates else b""
    errors = enumerate(map(_json_ld_error, document.json_ld), 1)
    audit.json_ld_errors = [f"block {number} {error}" for number, error in errors if error][:5]
    images = _images(document, base)
    outlinks = Outlinks(base=base if images else "", images=images)
    return Markup(audit, outlinks, own.host)


def pack_audit(markup: Markup, title: str, canonical: str | None, links: Sequence[Link]) -> bytes:
    """`canonical` is the one in force, which may come from a header."""
    audit, outlinks, host = markup
    audit.title = redact(title)[:LONGEST_TEXT]
    canonicals = dict.fromkeys(filter(None, [canonical, *audit.canonicals]))
    audit.canonicals = list(canonicals)[:5] if len(canonicals) > 1 else []
    ours = [link for link in links if link.host == host]
    by_tag = {link.key & _TAG_MASK: link.text for link in ours}
    outlinks.tags, outlinks.texts = struct.pack(f"<{len(by_tag)}H", *by_tag), list(by_tag.values())
    if len(by_tag) < len(ours):
        outlinks.clashes = {link.key: link.text for link in ours if by_tag[link.key & _TAG_MASK] != link.text}
    if len(ours) < len(links):
        outlinks.external |= {link.url: link.text for link in links if link.host != host}
    if ours or outlinks.external or outlinks.images:
        audit.packed_outlinks = _compressed(outlinks)
    return msgspec.msgpack.encode(audit)


def _compressed(value: object) -> bytes:
    return _COMPRESSOR.compress(msgspec.msgpack.encode(value), _COMPRESSOR.FLUSH_FRAME)


def _words(text: str) -> str:
    return " ".join(redact(text[: 10 * LONGEST_TEXT]).split())[:LONGEST_TEXT]


def _description(document: HtmlDocument) -> str:
    metas = (meta for meta in document.metas if (meta.get("name") or "").lower() == "description")
    return next(filter(None, (_words(meta.get("content") or "") for meta in metas)), "")


def _h1s(document: HtmlDocument) -> str:
    """The first is often the site's name, on every page, so it alone would not tell pages apart."""
    texts = []
    for node in document.first_blocks("h1", 3):
        image = None if (text := _words(node.text())) else node.css_first("img[alt]")
        texts.append(_words(image.attrs.sget("alt")) if image else text)
    return " · ".join(filter(None, texts))[:LONGEST_TEXT]


def _json_ld_error(source: str) -> str:
    try:
        data = json.loads(source)
    except json.JSONDecodeError as error:
        return f"is not JSON: {error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
    except (ValueError, RecursionError):
        return "has a number too long, or nesting too deep, to read"
    items = data if isinstance(data, list) else [data]
    return "" if all(isinstance(item, dict) and "@context" in item for item in items) else "has no @context"


def _images(document: HtmlDocument, base: str) -> list[str]:
    sources = dict.fromkeys(node.attrs.sget("src") for node in document.elements["img"][:MOST_URLS])
    # Resolving is left to the reader, except where it removes credentials.
    kept = (absolute(source, base) if "@" in source else source for source in sources)
    return [each for each in kept if each and len(each) <= MAX_URL_LENGTH and not each.startswith("data:")]
