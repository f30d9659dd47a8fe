"""Reads a sitemap, an index of sitemaps, a feed or a list of URLs, piece by piece. No I/O."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import chain

import msgspec
from w3lib.encoding import html_body_declared_encoding, read_bom

from googlebotlike.inputs.sitemap_xml import Listed, Unreadable, XmlListing
from googlebotlike.urls import MAX_URL_LENGTH, BadUrl, locate, redact

MAX_URLS = 50_000
MAX_BYTES = 50 * 1024 * 1024
MAX_PROBLEMS = 10

_PIECE = 64 * 1024
_HTML = re.compile(r"<(?:!doctype\s+html|html|head|body)\b", re.IGNORECASE)
_IN_XML = re.compile(r"https?://|/", re.IGNORECASE)
_IN_TEXT = re.compile(r"https?://\S+$", re.IGNORECASE)
_DAMAGED = re.compile(r"[\ufffd\t\r\n]")
_YEAR_OR_MONTH = re.compile(r"\d{4}(-\d\d)?")
_YEAR_FIRST = re.compile(r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)")


class SitemapEntry(msgspec.Struct, gc=False):
    url: str
    host: str
    key: int
    lastmod: float | None = None


class Sitemap(msgspec.Struct):
    pages: list[SitemapEntry] = []
    sitemaps: list[SitemapEntry] = []  # what an index lists
    problems: list[str] = []
    recognised: bool = False  # the body is in one of the formats, even if it lists nothing


def read_sitemap(url: str, body: bytes) -> Sitemap:
    """Never raises: whatever came before a limit or a fault is kept, and `problems` says what happened."""
    sitemap = Sitemap()
    xml = XmlListing()
    start = ""
    stopped = None
    try:
        pieces = _text(body)
        start = next((piece.lstrip() for piece in pieces if piece.strip()), "")
        if not start:
            raise Unreadable("the file is empty")
        listed = xml.read(start, pieces) if start.startswith("<") else _lines(chain([start], pieces))
        _collect(sitemap, listed, url)
    except Unreadable as fault:
        stopped = str(fault)
    found = len(sitemap.pages) + len(sitemap.sitemaps)
    sitemap.recognised = xml.recognised or found > 0
    if not sitemap.recognised:
        sitemap.problems = [] if _HTML.search(start) else [stopped or "not a sitemap, feed or list of URLs"]
    elif stopped:
        sitemap.problems.append(f"{stopped}; kept the {found:,} URLs before that")
    elif not found and not sitemap.problems:
        sitemap.problems.append("it lists no URLs")
    return sitemap


def _collect(sitemap: Sitemap, listed: Iterator[Listed], base: str) -> None:
    for count, item in enumerate(listed, 1):
        if count > MAX_URLS:
            raise Unreadable(f"it is over the limit of {MAX_URLS:,} URLs")
        try:
            entry = _entry(item, base)
        except BadUrl as fault:
            if len(sitemap.problems) < MAX_PROBLEMS - 1:  # one place is kept for why the reading stopped
                sitemap.problems.append(f"skipped entry {count}: {fault}")
        else:
            (sitemap.sitemaps if item.is_sitemap else sitemap.pages).append(entry)


def _entry(item: Listed, base: str) -> SitemapEntry:
    # "example.org/a" would resolve too, but to a page that nobody meant.
    if not (_IN_TEXT if item.in_text else _IN_XML).match(item.address):
        raise BadUrl(f"{redact(item.address[:MAX_URL_LENGTH])[:200]!r} is not a full http or https URL")
    target = locate(item.address, base)
    if _DAMAGED.search(item.address):
        raise BadUrl(f"{target.url[:200]!r} had a line break, an unknown entity or a wrongly encoded letter")
    return SitemapEntry(*target, _timestamp(item.date) if item.date else None)


def _timestamp(date: str) -> float | None:
    """A W3C or RFC 822 date, in UTC where it names no zone."""
    if _YEAR_OR_MONTH.fullmatch(date):
        date = f"{date}-01-01"[:10]
    for parse in (datetime.fromisoformat, _loose_iso, parsedate_to_datetime):
        try:
            moment = parse(date)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            continue
    return None


def _loose_iso(date: str) -> datetime:
    padded = _YEAR_FIRST.sub(lambda day: f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}", date)
    return datetime.fromisoformat(padded.upper().removesuffix("UTC").removesuffix("GMT").strip())


def _lines(pieces: Iterator[str]) -> Iterator[Listed]:
    """The entries of a text sitemap. A last line that a fault cuts short is never reached."""
    rest = ""
    for piece in chain(pieces, ["\n"]):
        *lines, rest = (rest + piece).replace("\r", "\n").split("\n")
        for line in filter(None, map(str.strip, lines)):
            if not line.startswith("#"):
                yield Listed(line, in_text=True)
        if len(rest) > _PIECE:
            raise Unreadable("a line is far too long for a URL")


def _text(body: bytes) -> Iterator[str]:
    pieces = _bytes(body)
    first = next(pieces, b"")
    encoding = read_bom(first)[0] or html_body_declared_encoding(first) or "utf-8"
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    yield decoder.decode(first).lstrip("\ufeff")
    yield from map(decoder.decode, pieces)
    yield decoder.decode(b"", final=True)


def _bytes(body: bytes) -> Iterator[bytes]:
    stream = gzip.GzipFile(fileobj=io.BytesIO(body)) if body.startswith(b"\x1f\x8b") else io.BytesIO(body)
    room = MAX_BYTES
    try:
        while piece := stream.read1(_PIECE):
            yield piece[:room]
            room -= len(piece)
            if room < 0:
                raise Unreadable(f"it is over the limit of {MAX_BYTES >> 20} MB uncompressed")
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise Unreadable("the gzip data is cut short or damaged") from None
