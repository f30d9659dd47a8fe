"""Finds the entries in the XML formats: sitemap, sitemap index, RSS and Atom.

Every "&" is escaped before the parser sees it, and the values we keep are unescaped afterwards. So no
declared entity can be expanded, and a bare "&" or an HTML entity in a URL does not end the file.
"""

import html
import re
from collections.abc import Iterator
from html.entities import html5
from itertools import chain
from typing import NamedTuple, NoReturn
from xml.parsers import expat

MAX_DEPTH = 64
MAX_NAMES = 1000
MAX_VALUE = 100_000
MAX_TOKEN_BYTES = 4 * 1024 * 1024

_ENTRY_BY_ROOT = {
    "urlset": ("url", "sitemap"),
    "sitemapindex": ("sitemap", "url"),
    "rss": ("item",),
    "rdf": ("item",),
    "feed": ("entry",),
}
_ADDRESSES = ("loc", "link")
_DATES = ("lastmod", "updated", "modified", "pubdate", "date", "published")  # the best first
_DECLARATION = re.compile(r"<\?xml\s[^<>]*>", re.IGNORECASE)
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_ENTITY = re.compile(r"&(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][\w.-]*);")


class Unreadable(Exception):
    """Why the rest of a file is not read."""


class Listed(NamedTuple):
    address: str
    date: str = ""
    is_sitemap: bool = False
    in_text: bool = False


class XmlListing:
    def __init__(self) -> None:
        self._entry_names: tuple[str, ...] = ()
        self._depth = 0
        self._entry_depth = 0  # 0 outside an entry
        self._entry_prefix = ""
        self._fields: dict[str, str] = {}
        self._field = ""
        self._text: list[str] = []
        self._ready: list[Listed] = []
        self._names: dict[str, str] = {}
        self._parsed = 0
        self._parser = expat.ParserCreate("utf-8", intern=self._names)
        self._parser.buffer_text = True
        self._parser.specified_attributes = True
        self._parser.StartElementHandler = self._open
        self._parser.EndElementHandler = self._close
        self._parser.AttlistDeclHandler = self._refuse_defaults

    @property
    def recognised(self) -> bool:
        return bool(self._entry_names)

    def read(self, start: str, rest: Iterator[str]) -> Iterator[Listed]:
        fed = 0
        try:
            # The text is decoded already, and the declaration is often misplaced.
            for piece in chain([_DECLARATION.sub("", start, count=1)], rest):
                data = _FORBIDDEN.sub("\ufffd", piece).replace("&", "&amp;").encode(errors="replace")
                self._parser.Parse(data)
                yield from self._take()
                fed += len(data)
                self._check_size(fed)
            self._parser.Parse(b"", True)
        except (expat.ExpatError, Unreadable) as fault:
            yield from self._take()
            if isinstance(fault, Unreadable):
                raise
            # What follows a complete document, such as a cache's footer, harms nothing.
            if self._depth or not self.recognised:
                reason = expat.ErrorString(fault.code)
                raise Unreadable(
                    f"the XML is cut short or broken at line {fault.lineno} ({reason})"
                ) from None
        yield from self._take()

    def _take(self) -> list[Listed]:
        ready, self._ready = self._ready, []
        return ready

    def _check_size(self, fed: int) -> None:
        """Every name met so far stays in memory, and so does an unfinished value, tag or comment."""
        if len(self._names) > MAX_NAMES:
            raise Unreadable(f"the XML uses over {MAX_NAMES:,} different names")
        if sum(map(len, self._text)) > MAX_VALUE:
            raise Unreadable(f"a value is over {MAX_VALUE:,} characters long")
        # The index is -1 while the parser puts off a long token.
        self._parsed = max(self._parsed, self._parser.CurrentByteIndex)
        if fed - self._parsed > MAX_TOKEN_BYTES:
            raise Unreadable(f"a tag or comment is over {MAX_TOKEN_BYTES >> 20} MB long")

    def _refuse_defaults(self, *_: object) -> NoReturn:
        raise Unreadable("its DTD declares attributes, which can multiply its size")

    def _open(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise Unreadable(f"the XML is nested over {MAX_DEPTH} deep")
        prefix, _, name = tag.lower().rpartition(":")
        if self._depth == 1:
            if name not in _ENTRY_BY_ROOT:
                raise Unreadable(f"<{name[:40]}> does not start a sitemap or feed")
            self._entry_names = _ENTRY_BY_ROOT[name]
        elif not self._entry_depth:
            if name in self._entry_names and self._depth <= (3 if name == "item" else 2):
                self._entry_depth, self._entry_prefix, self._fields = self._depth, prefix, {}
        elif self._depth == self._entry_depth + 1:
            self._open_field(prefix, name, attributes)
        elif self._field:
            self._text.append("\ufffd")  # markup inside a value spoils it

    def _open_field(self, prefix: str, name: str, attributes: dict[str, str]) -> None:
        # Another prefix marks an extension, such as image:loc or xhtml:link.
        if name in _DATES or (name in _ADDRESSES and prefix in ("", self._entry_prefix)):
            if "href" not in attributes:
                self._field = name
                self._parser.CharacterDataHandler = self._text.append
            elif attributes.get("rel", "alternate") == "alternate":
                self._fields.setdefault(name, _unescape(attributes["href"]))

    def _close(self, tag: str) -> None:
        if self._field and self._depth == self._entry_depth + 1:
            self._parser.CharacterDataHandler = None
            self._fields.setdefault(self._field, _unescape("".join(self._text)))
            self._text.clear()
            self._field = ""
        elif self._depth == self._entry_depth:
            self._entry_depth = 0
            if address := self._best(_ADDRESSES):
                self._ready.append(Listed(address, self._best(_DATES), tag.lower().endswith("sitemap")))
        self._depth -= 1

    def _best(self, names: tuple[str, ...]) -> str:
        return next(filter(None, map(self._fields.get, names)), "")


def _unescape(text: str) -> str:
    return (_ENTITY.sub(_character, text) if "&" in text else text).strip()


def _character(entity: re.Match[str]) -> str:
    """Unlike html.unescape, this leaves "&copy=1" in a query alone."""
    return html.unescape(entity[0]) if entity[1][0] == "#" else html5.get(f"{entity[1]};", "\ufffd")
