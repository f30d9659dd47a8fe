"""The sites file: what to crawl, and by which rules."""

import math
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Any, Literal
from urllib.parse import urlsplit

from msgspec import Struct, field, structs
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from googlebotlike.errors import UserError
from googlebotlike.inputs.environment import expand
from googlebotlike.inputs.saved import fault, read_lines, shown
from googlebotlike.inputs.seeds import looks_like_url, seed_url
from googlebotlike.urls import BadUrl, basic_authorization, locate, origin_of

MAX_SIZE = 5_000_000
LISTING = "listing"

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SITE_HEADING = re.compile(r"""\s*\[\[?\s*["']?site["']?\s*\]""")


class Secrets(dict[str, str]):
    """Values that no log line or traceback may show."""

    def __repr__(self) -> str:
        return repr(dict.fromkeys(self, "..."))


class Login(Struct, frozen=True):
    url: str  # of the page with the form
    fields: Secrets
    logged_in: str = ""  # a CSS selector for something that every page has during a session


class Credentials(Struct, frozen=True):
    """They go to one origin alone."""

    headers: Secrets = field(default_factory=Secrets)
    login: Login | None = None

    def __bool__(self) -> bool:
        return bool(self.headers or self.login)

    @property
    def has_session(self) -> bool:
        return self.login is not None or "Cookie" in self.headers

    def merged(self, other: "Credentials") -> "Credentials":
        return Credentials(Secrets(self.headers | other.headers), other.login or self.login)


class Site(Struct, frozen=True):
    url: str
    scope: Literal["host", "path"] | None = None  # None is the host, though nobody said so
    allow: tuple[re.Pattern[str], ...] = ()
    deny: tuple[re.Pattern[str], ...] = ()
    follow_only: tuple[re.Pattern[str], ...] = ()
    follow_only_listings: bool = False
    content: str = ""
    remove: tuple[str, ...] = ()
    headers: Secrets | None = None
    ignore: tuple[str, ...] = ()
    changes: Literal["material", "exact"] | None = None  # None leaves it to the setting, here and below
    max_rate: float | None = None  # 0 means no limit
    max_pages: int | None = None
    render: Literal["off", "auto", "always"] | None = None
    sitemaps: tuple[str, ...] = ()
    login: Login | None = None
    in_file: bool = False

    @property
    def credentials(self) -> Credentials:
        return Credentials(self.headers or Secrets(), self.login)

    @property
    def host(self) -> str:
        return self.url.split("/", 3)[2]

    @property
    def folder(self) -> str:
        """The path that the site lies under, with a final slash."""
        if self.scope != "path":
            return "/"
        parent, _, name = urlsplit(self.url).path.rpartition("/")
        is_file = not name or re.search(r"\.[a-z]\w{1,4}$", name)
        return f"{parent}/" if is_file else f"{parent}/{name}/"


class BadKey(UserError):
    def __init__(self, key: str, problem: object) -> None:
        super().__init__(f"{key}: {problem}")
        self.key, self.problem = key, problem


def read_sites(path: str, environment: Mapping[str, str]) -> list[Site]:
    lines, size = [], 0
    for line in read_lines(path):
        if (size := size + len(line)) > MAX_SIZE:
            raise UserError(f"{path} is over {MAX_SIZE:,} characters long")
        lines.append(line)
    tables = _site_tables(path, lines)
    starts = [number for number, line in enumerate(lines) if _SITE_HEADING.match(line)] + [len(lines)]
    if len(starts) != len(tables) + 1:  # written as an inline array
        starts = [0] * len(tables) + [len(lines)]
    sites: list[Site] = []
    on_host: dict[str, list[tuple[Site, int]]] = {}
    for table, start in zip(tables, starts, strict=False):
        try:
            site = make_site(table, environment)
            neighbours = on_host.setdefault(site.host.removeprefix("www."), [])
            for other, line_number in neighbours:
                _check_agreement(site, other, line_number)
        except BadKey as error:
            end = next(later for later in starts if later > start)
            raise fault(path, _line_of(error.key, lines, start, end), error) from None
        neighbours.append((site, start + 1))
        sites.append(site)
    return sites


def make_site(table: Mapping[str, Any], environment: Mapping[str, str]) -> Site:
    """A site from its keys, as the file or the command line gives them. Raises BadKey."""
    _check_keys(table, KEYS)
    if "url" not in table:
        raise BadKey("url", 'is missing; each site needs one, such as url = "https://example.org/"')
    typed = _read("url", lambda value: seed_url(_text(value)), table["url"])
    url = locate(typed).url
    readers: dict[str, Callable[[Any], Any]] = _READERS | {
        "headers": lambda value: _headers(value, environment),
        "sitemaps": lambda value: tuple(_address(part, url) for part in _texts(value)),
        "login": lambda value: _login(value, url, environment),
    }
    values = {key: _read(key, readers[key], value) for key, value in table.items() if key != "url"}
    if patterns := values.get("follow_only"):
        values["follow_only"] = tuple(pattern for pattern in patterns if pattern.pattern != LISTING)
        values["follow_only_listings"] = len(values["follow_only"]) < len(patterns)
    return with_url(Site(url, **values), typed)


def with_url(site: Site, url: str) -> Site:
    """The same rules for another URL, whose user name and password become a header."""
    headers = site.headers
    if basic := basic_authorization(url):
        headers = Secrets({"Authorization": basic} | (headers or {}))
    return structs.replace(site, url=locate(url).url, headers=headers)


def _site_tables(path: str, lines: list[str]) -> list[dict[str, Any]]:
    try:
        document = tomllib.loads("".join(lines))
    except RecursionError:
        raise UserError(f"{path} is nested too deeply") from None
    except ValueError as error:
        problem, _, place = str(error).partition(" (at ")
        number = int(found[0]) if (found := re.search(r"\d+", place)) else len(lines)
        raise fault(path, number, _explained(problem, "".join(lines[number - 1 : number]))) from None
    for key in document.keys() - {"site"}:
        raise fault(path, _line_of(key, lines, 0, len(lines)), f"{key}: put each site's keys under [[site]]")
    tables = document.get("site", [])
    tables = tables if isinstance(tables, list) else [tables]
    if not tables or not all(isinstance(table, dict) for table in tables):
        raise UserError(f'{path} names no site; write [[site]], and under it url = "https://example.org/"')
    return tables


def _explained(problem: str, line: str) -> str:
    """A TOML error, with its likely cause. The line itself may hold a password."""
    if re.search("[“”‘’„]", line):
        advice = "use straight quotation marks"
    elif "\xa0" in line:
        advice = "the line has a no-break space"
    elif "\\" in line:
        advice = "put a pattern with backslashes in single quotes"
    elif "twice" in problem or "overwrite" in problem:
        advice = "begin each site with [[site]], and give each key once"
    else:
        advice = 'write key = "text", key = 2 or key = ["one", "two"]'
    key = re.match(r"\s*([\w.-]+)\s*=", line)
    return f"{f'{key[1]}: ' if key else ''}this is not TOML ({problem}); {advice}"


def _line_of(key: str, lines: list[str], start: int, end: int) -> int:
    """Where a dotted key is written. tomllib keeps no positions."""
    for part in key.split("."):
        name = rf"""["']?{re.escape(part)}["']?"""
        written = re.compile(rf"^[^#]*?(?:^|[{{,])\s*{name}\s*[=.]|^\s*\[+(?:site\.(?:login\.)?)?{name}[\].]")
        start = next((number for number in range(start, end) if written.search(lines[number])), start)
    return start + 1


def _check_agreement(site: Site, other: Site, line_number: int) -> None:
    if site.folder == other.folder:
        advice = 'to give a folder rules of its own, set scope = "path"'
        raise BadKey("url", f"the site on line {line_number} covers the same pages; {advice}")
    for key in ("headers", "login", "max_rate"):
        ours, theirs = getattr(site, key), getattr(other, key)
        if None not in (ours, theirs) and ours != theirs:
            raise BadKey(
                key, f"it holds for the whole host, and the site on line {line_number} says otherwise"
            )


def _check_keys(table: Iterable[str], known: tuple[str, ...]) -> None:
    for key in table:
        if key not in known:
            close = get_close_matches(key.lower(), known, n=1)
            hint = f"did you mean {close[0]}?" if close else f"there are {', '.join(known)}"
            raise BadKey(key, f"there is no such key; {hint}")


def _read(key: str, reader: Callable[[Any], Any], value: Any) -> Any:
    try:
        return reader(value)
    except BadKey as error:
        raise BadKey(f"{key}.{error.key}", error.problem) from None
    except (UserError, BadUrl) as error:
        raise BadKey(key, error) from None


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise UserError("expected text in quotation marks")
    if "\ufffd" in value:
        raise UserError("this is not UTF-8; save the file as UTF-8")
    if re.search(r"[\0-\x1f\x7f]", value):
        raise UserError(
            "it has a line break or control character; put text with backslashes in single quotes"
        )
    return value


def _texts(value: Any) -> list[str]:
    texts = [_text(part) for part in (value if isinstance(value, list | tuple) else [value])]
    if not all(text.strip() for text in texts):
        raise UserError("it is empty; leave the key out, or write []")
    return texts


def _choice(*words: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if (word := str(value).strip().lower()) not in words:
            raise UserError(f"expected {' or '.join(map(repr, words))}, not {shown(str(value))}")
        return word

    return read


def _patterns(value: Any) -> tuple[re.Pattern[str], ...]:
    patterns = []
    for text in _texts(value):
        try:
            patterns.append(re.compile(text))
        except (re.error, RecursionError, OverflowError) as error:
            advice = "write .* for any text, and \\? for a question mark"
            raise UserError(f"{text[:100]!r} is not a regular expression ({error}); {advice}") from None
    return tuple(patterns)


def _selectors(value: Any) -> tuple[str, ...]:
    selectors = tuple(text.strip() for text in _texts(value))
    for selector in selectors:
        try:
            LexborHTMLParser("").css(selector)
        except SelectolaxError:
            raise UserError(f"{selector[:100]!r} is not a CSS selector") from None
    return selectors


def _number(value: Any) -> float:
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _rate(value: Any) -> float:
    if not 0 <= (rate := _number(value)) < math.inf:
        raise UserError(
            f"expected requests a second, such as 0.5, or 0 for no limit, not {shown(str(value))}"
        )
    return rate


def _count(value: Any) -> int:
    if not ((count := _number(value)) >= 1 and count.is_integer()):
        raise UserError(f"expected a whole number above 0, not {shown(str(value))}")
    return int(count)


def _address(text: str, base: str) -> str:
    return locate(seed_url(text) if looks_like_url(text) else text.strip(), base).url


def _expanded(value: Any, environment: Mapping[str, str]) -> str:
    return expand(_text(str(value) if type(value) is int else value), environment)


def _secrets(value: Any, environment: Mapping[str, str]) -> Secrets:
    if not isinstance(value, Mapping):
        raise UserError('expected a table, such as { name = "value" }')
    return Secrets(
        {name: _read(name, lambda text: _expanded(text, environment), value[name]) for name in value}
    )


def _headers(value: Any, environment: Mapping[str, str]) -> Secrets:
    if isinstance(value, str | list):  # as the command line gives them
        lines = [line.partition(":") for line in _texts(value)]
        if not all(colon for _, colon, _ in lines):
            raise UserError('expected { Name = "value" }, or "Name: value"')
        value = {name.strip(): text for name, _, text in lines}
    headers = _secrets(value, environment)
    for name, text in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise UserError('a name has a space, colon or the like in it; write { Name = "value" }')
        if not text.isprintable():
            raise BadKey(name, "its value has a line break or control character")
    return Secrets({name.title(): text.strip() for name, text in headers.items()})


def _login(value: Any, site_url: str, environment: Mapping[str, str]) -> Login:
    if isinstance(value, Mapping):
        _check_keys(value, Login.__struct_fields__)
    if not (isinstance(value, Mapping) and value.get("fields")):
        raise UserError('expected { url = "/login", fields = { user = "ann", password = "${PASSWORD}" } }')
    url = _read("url", lambda text: _address(_text(text), site_url), value.get("url", site_url))
    if origin_of(url) != origin_of(site_url):
        raise BadKey("url", f"a login is sent to the site's own origin alone, {origin_of(site_url)}")
    return Login(
        url,
        _read("fields", lambda fields: _secrets(fields, environment), value["fields"]),
        ", ".join(_read("logged_in", _selectors, value.get("logged_in", []))),
    )


_READERS: dict[str, Callable[[Any], Any]] = {
    "scope": _choice("host", "path"),
    "allow": _patterns,
    "deny": _patterns,
    "follow_only": _patterns,
    "content": lambda value: ", ".join(_selectors(value)),
    "remove": _selectors,
    "ignore": lambda value: tuple(sorted(map(_choice("noindex", "nofollow"), _texts(value)))),
    "changes": _choice("material", "exact"),
    "max_rate": _rate,
    "max_pages": _count,
    "render": _choice("off", "auto", "always"),
}
KEYS = ("url", *_READERS, "headers", "sitemaps", "login")
