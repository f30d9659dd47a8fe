"""What a page states about itself: its language, description, dates, feeds and JSON-LD."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import msgspec

from googlebotlike.page.directives import absolute
from googlebotlike.page.document import HtmlDocument
from googlebotlike.page.model import Analysis

MAX_DESCRIPTION_LENGTH = 1000
MAX_STRUCTURED_DATA = 500_000  # characters of JSON-LD on a page
MAX_STRUCTURED_DEPTH = 32
MAX_FEEDS = 10

_LANGUAGE = re.compile(r"([a-z]{2,3})((?:[-_][a-z\d]{2,8}){0,3})(?![\w-])", re.IGNORECASE | re.ASCII)
_DAY = re.compile(r"([12]\d{3})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
_WRAPPING = re.compile(r"^(?:\s|//|/\*|\*/|<!--|<!\[CDATA\[)*+")
_FEED_TYPES = ("application/rss+xml", "application/atom+xml")
_PUBLISHED = (
    "article:published_time datepublished dcterms.issued dcterms.created dc.date.issued dc.date date".split()
)
_MODIFIED = "article:modified_time datemodified og:updated_time dcterms.modified last-modified".split()
_JSON = json.JSONDecoder(strict=False, parse_constant=lambda _: None)  # pages put raw line breaks in strings


def read_metadata(page: Analysis, document: HtmlDocument, base: str) -> None:
    stated = document.stated
    page.structured_data = list(_structured_data(document))
    things = things_in(page.structured_data)
    root = document.tree.root.attributes if document.tree.root else {}
    languages = (
        root.get("lang"),
        root.get("xml:lang"),
        stated.get("content-language"),
        stated.get("og:locale"),
    )
    page.language = next(filter(None, map(_language, languages)), None)
    description = stated.get("description") or stated.get("og:description") or ""
    page.description = " ".join(description.split())[:MAX_DESCRIPTION_LENGTH] or None
    page.published = _first_date(
        [*(thing.get("datePublished") for thing in things), *map(stated.get, _PUBLISHED)]
    )
    page.modified = _first_date(
        [*(thing.get("dateModified") for thing in things), *map(stated.get, _MODIFIED)]
    )
    feeds = (
        absolute(link["href"] or "", base)
        for _, link, names in document.relations
        if "alternate" in names and (link.get("type") or "").strip().lower() in _FEED_TYPES
    )
    page.feeds = list(dict.fromkeys(filter(None, feeds)))[:MAX_FEEDS]


def date_content(page: Analysis, document: HtmlDocument) -> None:
    """Where the head names no dates, take those of <time> elements. On a listing they are other pages'."""
    for node in document.elements["time"][:10]:
        attributes = node.attributes
        parent = node.parent.attributes.get("class") if node.parent else ""
        role = f"{attributes.get('itemprop')} {attributes.get('class')} {parent}".lower()
        when = [attributes.get("datetime")]
        if "pubdate" in attributes or re.search("publish|(?:post|entry)[-_]date", role):
            page.published = page.published or _first_date(when)
        if "modified" in role or "updated" in role:
            page.modified = page.modified or _first_date(when)


def things_in(structured_data: list[Any]) -> list[dict[str, Any]]:
    """What the JSON-LD is about, without what those things refer to."""
    graphs = [value.get("@graph") for value in structured_data]
    members = [member for graph in graphs for member in (graph if isinstance(graph, list) else [graph])]
    return [thing for thing in structured_data + members if isinstance(thing, dict)]


def declared_types(page: Analysis, document: HtmlDocument) -> list[str]:
    """Those of its JSON-LD, and its Open Graph type after "og:"."""
    types = [thing.get("@type") for thing in things_in(page.structured_data)]
    names = [name for value in types for name in (value if isinstance(value, list) else [value])]
    if open_graph := document.stated.get("og:type"):
        names.append(f"og:{open_graph.lower()}")
    return [name for name in names if isinstance(name, str)]


def _structured_data(document: HtmlDocument) -> Iterator[dict[str, Any]]:
    room = MAX_STRUCTURED_DATA
    for source in document.json_ld:
        if len(source) > room:
            continue
        room -= len(source)
        with suppress(ValueError, OverflowError, RecursionError):
            value = _JSON.raw_decode(_WRAPPING.sub("", source))[0]
            msgspec.msgpack.encode(value)  # refuses half characters and huge integers, as stores would
            if _is_shallow(value):
                yield from (
                    item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)
                )


def _is_shallow(value: Any) -> bool:
    level: list[Any] = [[value]]
    for _ in range(MAX_STRUCTURED_DEPTH + 1):
        members = (part.values() if isinstance(part, dict) else part for part in level)
        if not (level := [member for some in members for member in some if isinstance(member, (dict, list))]):
            return True
    return False


def _language(stated: str | None) -> str | None:
    match = _LANGUAGE.match((stated or "").strip())
    if not match:
        return None
    subtags = [part.upper() if len(part) == 2 else part for part in re.split("[-_]", match[2])[1:]]
    return "-".join([match[1].lower(), *subtags])


def _first_date(stated: Iterable[Any]) -> str | None:
    for text in filter(None, stated):
        if isinstance(text, str) and (found := _iso_date(text.strip())):
            return found
    return None


def _iso_date(text: str) -> str | None:
    """No time or zone is made up."""
    for parse in (
        date.fromisoformat,
        datetime.fromisoformat,
        parsedate_to_datetime,
        _leading_day,
        _written_day,
    ):
        with suppress(ValueError, OverflowError):
            moment = parse(text)
            return moment.isoformat() if moment.year > 1000 else None  # year 1 stands for "unknown"
    return None


def _leading_day(text: str) -> date:
    if match := _DAY.match(text):
        return date(*map(int, match.groups()))
    raise ValueError(text)


def _written_day(text: str) -> date:
    return parsedate_to_datetime(f"{text} 00:00").date()
