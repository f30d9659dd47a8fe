"""Making up URLs that cannot exist, and telling home, error and login pages by their addresses."""

import random
import re
from string import ascii_lowercase
from urllib.parse import unquote

from googlebotlike.policy.soft404_wording import phrase_in
from googlebotlike.urls import origin_of

# Made-up names have a shape of their own, so that their echo is known without remembering them.
MADE_UP = re.compile(r"zq[a-z]{10}|98\d{7}")

_INDEX = r"(?:(?:index|default|home)(?:\.\w{2,5})?/?)?"
_LANGUAGE = r"(?:/[a-z]{2}(?:[-_][a-z]{2,4})?(?![^/]))?"
_HOME = re.compile(f"/{_INDEX}", re.I)
_FRONT = re.compile(f"{_LANGUAGE}/?{_INDEX}", re.I)
_INDEX_FILE = re.compile(f"/{_INDEX}$", re.I)
_ERROR_PAGE = re.compile(rf"{_LANGUAGE}/(?:error|page)?[-_]?(?:404|not[-_]?found)(?:\.\w+|/)?", re.I)
_ERROR_WORD = re.compile(r"(?<![a-z\d])(?:(?:error)?404|error(?:page)?|(?:page)?notfound|missing|oops)\b")
_GATE = re.compile(r"log[-_]?[io]n|sign[-_]?in|\b(?:o?auth\b|sso\b|consent)", re.I)
_WAY_BACK = re.compile(r"(?:^|&)(?:next|continue|return\w*|redirect\w*)=", re.I)
_ID = re.compile(r"(?<![%\d])\d+(?=\D*$)")
_EXTENSION = re.compile(r"\.[a-z]\w{1,4}$")
_SEARCH_OR_ID = re.compile(r"(?:q|s|query|search|keywords?|term|\w*id|sku|slug)=", re.I)


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://")) and "/" in url[8:]


def split(url: str) -> tuple[str, str]:
    """The path and the query."""
    path, _, query = url[url.index("/", 8) :].partition("?")
    return path, query


def is_home(url: str) -> bool:
    path, query = split(url)
    return not query and bool(_HOME.fullmatch(path))


def is_front(url: str, section: str) -> bool:
    """Whether this is the first page of the site, of one of its languages or of the section."""
    path = split(url)[0]
    return bool(_FRONT.fullmatch(path)) or section.startswith(_directory(path) + "/")


def is_error_page(url: str) -> bool:
    """Whether this is where sites keep their error page, such as /404.html."""
    return bool(_ERROR_PAGE.fullmatch(split(url)[0]))


def suggests_error(url: str) -> bool:
    words = re.sub(r"[\W_]+", " ", unquote(url[url.index("/", 8) :][:200]).lower())
    return bool(_ERROR_WORD.search(words) or phrase_in(words))


def is_gate(url: str) -> bool:
    """Whether this is a login or consent page, which stands before real and missing pages alike."""
    path, query = split(url)
    return bool(_GATE.search(path) or (_WAY_BACK.search(query) and not suggests_error(url.partition("?")[0])))


def place(url: str) -> str:
    """A URL without its scheme, "www." and query."""
    return url.partition("?")[0].partition("://")[2].removeprefix("www.")


def is_same_site(url: str, other: str) -> bool:
    return place(url).partition("/")[0] == place(other).partition("/")[0]


def keeps_address(url: str, location: str) -> bool:
    """Whether a redirect only respells a URL: its scheme, host, prefix, last slash or index file."""
    (path, query), (new_path, new_query) = split(url), split(location)
    path, new_path = _directory(path).lower(), _directory(new_path).lower()
    if not path:
        return not new_path or not query or query == new_query
    return new_path.endswith(path)


def section_of(url: str) -> str:
    """Name the URLs that one handler probably serves. A URL and its `sibling` are in one section."""
    path, query = split(url)
    if query:
        return re.sub(r"\d+", "#", path)[:80] + "?"
    *directories, name = path.rstrip("/").split("/")
    section = "/".join("#" if part.isdigit() else part for part in directories[:3])[:80]
    return f"{section}/#" if _has_id(name) else f"{section}/"


def at_root(url: str, rng: random.Random) -> str:
    return f"{origin_of(url)}/{_word(rng)}"


def sibling(url: str, rng: random.Random) -> str:
    """A URL of the same shape, so that it reaches the same handler, with made-up names and ids."""
    path, query = split(url)
    if query:
        pairs = query.split("&")
        chosen = [i for i, pair in enumerate(pairs) if _SEARCH_OR_ID.match(pair)] or [len(pairs) - 1]
        for i in chosen:
            name, _, value = pairs[i].partition("=")
            pairs[i] = f"{name}={_number(rng) if value.isdigit() else _word(rng)}"
        return f"{origin_of(url)}{path}?{'&'.join(pairs)}"
    *directories, name = path.rstrip("/").split("/")
    # Many sites go by the id in /questions/123/title and ignore the title.
    directories = [_number(rng) if part.isdigit() else part for part in directories]
    stem = _EXTENSION.sub("", name)
    made_up = _ID.sub(_number(rng), stem) if _has_id(name) else _word(rng)
    slash = "/" if path.endswith("/") else ""
    return f"{origin_of(url)}{'/'.join(directories)}/{made_up}{name[len(stem) :]}{slash}"


def renamed(url: str, rng: random.Random) -> str:
    """Another made-up URL like this one."""
    *_, old = MADE_UP.finditer(url)
    return url[: old.start()] + (_number(rng) if old[0].isdigit() else _word(rng)) + url[old.end() :]


def _directory(path: str) -> str:
    return _INDEX_FILE.sub("", path)


def _has_id(name: str) -> bool:
    return len(name) < 200 and "%" not in name and bool(_ID.search(_EXTENSION.sub("", name)))


def _word(rng: random.Random) -> str:
    return "zq" + "".join(rng.choices(ascii_lowercase, k=10))


def _number(rng: random.Random) -> str:
    return f"98{rng.randrange(10**7):07}"  # fits a 32-bit column
