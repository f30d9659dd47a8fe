"""URL normalisation: the address to fetch, the host that paces it, and the key that names it."""

import re
from base64 import b64encode
from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urlsplit

from ada_url import join_url
from xxhash import xxh3_64_intdigest

MAX_URL_LENGTH = 8192

_IGNORED_PARAMETER = re.compile(
    r"""(?: utm_\w+ | gclid | gclsrc | gbraid | wbraid | gad_source | dclid | fbclid | msclkid | yclid
          | ttclid | twclid | igshid | srsltid | mc_cid | mc_eid | mkt_tok | _ga | _gl | _hsenc | _hsmi
          | jsessionid | phpsessid | aspsessionid\w* | cfid | cftoken | oscsid | zenid ) (?:=|$)
        # These names also serve as ordinary ids, so the value must look like a token.
        | (?: sid | sessid | sessionid | session_id ) = (?=[\w.-]*\d) (?=[\w.-]*[a-z]) [\w.]{16,} $""",
    re.IGNORECASE | re.VERBOSE,
)
_PATH_SESSION = re.compile(r";(?:jsessionid|phpsessid|sessionid)=[^/;]*|/\(S\([a-z0-9]{24}\)\)", re.I)
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_UNRESERVED = re.compile(r"[\w.~-]", re.ASCII)
_CREDENTIALS = re.compile(r"(?<=://)[^/?#\s]*@")


class BadUrl(ValueError):
    """Not a URL by the WHATWG rules, or longer than MAX_URL_LENGTH."""


class OtherScheme(BadUrl):
    """A sound URL that is not http or https."""


class Target(NamedTuple):
    url: str  # what is fetched: no fragment and no credentials
    host: str  # with the port, unless it is the scheme's default
    key: int  # equal for URLs that name one page


def locate(reference: str, base: str | None = None) -> Target:
    try:
        url = join_url(base or reference, reference).partition("#")[0]
    except ValueError:
        raise BadUrl(f"{redact(reference)[:200]!r} is not a valid URL") from None
    if not url.startswith(("http://", "https://")):
        raise OtherScheme(f"{redact(reference)[:200]!r} is not an http or https URL")
    if len(url) > MAX_URL_LENGTH:
        raise BadUrl(f"{redact(url)[:80]!r}... is longer than {MAX_URL_LENGTH} characters")
    scheme, _, host, rest = url.split("/", 3)
    if "@" in host:
        host = host.rpartition("@")[2]
        url = f"{scheme}//{host}/{rest}"
    return Target(url, host, digest(key_form(url).encode()))


def key_form(url: str) -> str:
    """Spell a located URL one way: no session ids or tracking, parameters sorted by name."""
    if "%" in url:
        url = _ESCAPE.sub(_plain_escape, url)
    path, _, query = url.partition("?")
    if ";" in path or "(" in path:
        path = _PATH_SESSION.sub("", path)
    if not query:
        return path
    kept = [pair for pair in query.split("&") if pair and not _IGNORED_PARAMETER.match(pair)]
    # The sort is stable, since the order of one name's values can carry meaning.
    kept.sort(key=lambda pair: pair.partition("=")[0])
    return f"{path}?{'&'.join(kept)}" if kept else path


def _plain_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if _UNRESERVED.match(character) else escape[0].upper()


def digest(data: bytes) -> int:
    """A hash that fits a signed 64-bit integer."""
    return xxh3_64_intdigest(data) >> 1


def sitemap_key(key: int) -> int:
    """A key of its own keeps a sitemap apart from the same URL met as a link."""
    return digest(b"sitemap %d" % key)


def origin_of(url: str) -> str:
    """The scheme, host and port of a located URL."""
    return url[: url.index("/", 8)]


def hostname_of(host: str) -> str:
    """A host without its port, and an IPv6 address without its brackets."""
    return host[1 : host.index("]")] if host.startswith("[") else host.partition(":")[0]


def basic_authorization(url: str) -> str | None:
    """The Authorization header for the user name and password in a URL."""
    if not (parts := urlsplit(url)).username:
        return None
    return "Basic " + b64encode(unquote_to_bytes(f"{parts.username}:{parts.password or ''}")).decode()


def redact(text: str) -> str:
    """Remove the credentials from every URL in a text."""
    return _CREDENTIALS.sub("", text) if "@" in text else text
