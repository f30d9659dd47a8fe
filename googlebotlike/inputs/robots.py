"""robots.txt as Google reads it.

Protego matches URLs against patterns. Groups and precedence are settled here, because Protego takes
an agent's name as a prefix, ends a group at any line, and counts a "?" as three characters.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from string import punctuation
from typing import NamedTuple
from urllib.parse import quote

from protego import Protego
from w3lib.encoding import html_to_unicode

ROBOTS_MAX_BYTES = 500 * 1024

_LINE_END = re.compile(r"\r\n|\r|\n")
# Like Google, forgive common misspellings and a missing colon.
_DIRECTIVE = re.compile(
    r"""(?: (?P<agent> user[-_\ ]?agent )
          | (?P<allow> allow )
          | (?P<disallow> diss?all?ow | diasllow | disallaw )
          | (?P<delay> crawl[-_\ ]?delay )
          | (?P<sitemap> site-?maps? ) )
        (?: \s*: | \s | $ )""",
    re.IGNORECASE | re.VERBOSE,
)
_TOKEN = re.compile(r"\*(?!\S)|[\w-]+(?:\.[a-z][\w-]*)*", re.ASCII)
_SECONDS = re.compile(r"(\d{1,12}(?:[.,]\d*)?|\.\d+)\s*(?:s|secs?|seconds?)?", re.IGNORECASE)
_BROWSER_WORDS = re.compile(
    r"mozilla|applewebkit|gecko|chrome|chromium|safari|firefox|version|mobile|edge?|opr|msie|like"
)


def decode_robots(body: bytes) -> str:
    """The text of a robots.txt, without what lies past the size limit or a line that the limit cuts."""
    text = html_to_unicode("charset=utf-8", body[:ROBOTS_MAX_BYTES])[1]
    if body[ROBOTS_MAX_BYTES : ROBOTS_MAX_BYTES + 1] not in (b"", b"\r", b"\n"):
        text = text[: max(text.rfind("\n"), text.rfind("\r")) + 1]
    return text


def agent_token(user_agent: str) -> str:
    """The name by which robots.txt addresses the sender of a User-Agent header."""
    agent = user_agent.lower()
    names = re.findall(r"compatible[;,]\s*([^;)]+)", agent) if agent.startswith("mozilla") else []
    names += re.sub(r"\([^()]*\)", " ", agent).split()
    tokens = [token for name in names if (token := _token(name))]
    return next((token for token in tokens if not _BROWSER_WORDS.fullmatch(token)), _token(agent))


def _token(name: str) -> str:
    found = _TOKEN.match(name.lower())
    return found[0] if found else ""


class _Line(NamedTuple):
    number: int
    kind: str  # a group name in _DIRECTIVE
    value: str


class _Rule(NamedTuple):
    pattern: str  # percent-encoded, which is how its length counts
    line: _Line


@dataclass
class _Record:
    """What a file asks of one token."""

    rules: list[_Rule] = field(default_factory=list)
    delay: float | None = None


class _Patterns:
    """Finds the first rule that matches. Protego only says whether any does, so narrow down by parts."""

    PARTS = 8

    def __init__(self, rules: list[_Rule]) -> None:
        self._rules = rules
        self._parser = Protego.parse("User-agent: *" + "".join(f"\nDisallow: {r.pattern}" for r in rules))

    def match(self, url: str) -> bool:
        return not self._parser.can_fetch(url, "*")

    def first(self, url: str) -> _Rule:
        """Only for a URL that matches."""
        if len(self._rules) == 1:
            return self._rules[0]
        return next(part for part in self._parts if part.match(url)).first(url)

    @cached_property
    def _parts(self) -> list["_Patterns"]:
        size = -(-len(self._rules) // self.PARTS)
        return [_Patterns(self._rules[start : start + size]) for start in range(0, len(self._rules), size)]


class _RuleList:
    """The rules of one kind, longest first."""

    MANY = 300  # with wildcards; Protego is quick with any number of plain prefixes
    FEW = 1 / 20  # the share of them that takes as long to parse as all take to try

    def __init__(self, rules: list[_Rule]) -> None:
        self._rules, self._sieve = rules, None
        if sum("*" in rule.pattern or "$" in rule.pattern for rule in rules) >= self.MANY:
            from googlebotlike.inputs.robots_sieve import Sieve  # numpy is slow to import

            self._sieve = Sieve([rule.pattern for rule in rules])

    @cached_property
    def _all(self) -> _Patterns:
        return _Patterns(self._rules)

    def matching(self, url: str) -> _Patterns | None:
        """Patterns among which is every one that matches; None if none does."""
        if self._sieve and len(positions := self._sieve.candidates(url)) <= self.FEW * len(self._rules):
            patterns = _Patterns([self._rules[position] for position in positions]) if positions else None
        else:
            patterns = self._all
        return patterns if patterns and patterns.match(url) else None


class Rules:
    """What one robots.txt asks of one crawler.

    `tokens` are most specific first. Only the first that has a group applies; failing that `*` does,
    unless `ignore_star`.
    """

    def __init__(self, text: str, tokens: Sequence[str], *, ignore_star: bool = False) -> None:
        lines = list(_lines(text))
        names = [token.lower() for token in tokens if token] + ([] if ignore_star else ["*"])
        records = _records(lines, set(names))
        record = next((records[name] for name in names if name in records), _Record())
        longest_first = sorted(record.rules, key=lambda rule: -len(rule.pattern))
        self._allowed = _RuleList([rule for rule in longest_first if rule.line.kind == "allow"])
        self._refused = _RuleList([rule for rule in longest_first if rule.line.kind == "disallow"])
        self.patterns = frozenset((rule.line.kind, rule.pattern) for rule in record.rules)
        self.crawl_delay: float | None = record.delay
        self.sitemaps: list[str] = [line.value for line in lines if line.kind == "sitemap" and line.value]

    def allows(self, url: str) -> bool:
        if not (refused := self._refused.matching(url)):
            return True
        allowed = self._allowed.matching(url)
        return allowed is not None and _winner(url, [allowed, refused]).kind == "allow"

    def deciding_line(self, url: str) -> str | None:
        """Such as "line 7: Disallow: /private". None if no rule matches, and so the URL is allowed."""
        matching = [found for rules in (self._allowed, self._refused) if (found := rules.matching(url))]
        if not matching:
            return None
        number, kind, value = _winner(url, matching)
        shown = value if value.isprintable() else _encoded(value)
        return f"line {number}: {kind.title()}: {shown[:200]}"


def _winner(url: str, matching: list[_Patterns]) -> _Line:
    """The longest rule that matches. Allow is listed first, so it wins a tie."""
    return max((patterns.first(url) for patterns in matching), key=lambda rule: len(rule.pattern)).line


def _lines(text: str) -> Iterator[_Line]:
    # A byte order mark, or what is left of a damaged one, may come first.
    for number, raw in enumerate(_LINE_END.split(text.lstrip("\ufeff\ufffd")), 1):
        line = raw.partition("#")[0].strip()
        if (directive := _DIRECTIVE.match(line)) and directive.lastgroup:
            yield _Line(number, directive.lastgroup, line[directive.end() :].strip())


def _records(lines: list[_Line], wanted: set[str]) -> dict[str, _Record]:
    """Merge the groups of each wanted token.

    Only a rule closes a group's list of agents. Crawl-delay is no part of that standard: it does not
    close the list, and binds only the agents named right above it.
    """
    records: dict[str, _Record] = {}
    ruled: set[str] = set()
    delayed: set[str] = set()
    after_rule = after_delay = False
    for line in lines:
        if line.kind == "agent":
            if after_rule:
                ruled.clear()
            if after_rule or after_delay:
                delayed.clear()
            after_rule = after_delay = False
            if (token := _token(line.value)) in wanted:
                records.setdefault(token, _Record())
                ruled.add(token)
                delayed.add(token)
        elif line.kind == "delay":
            after_delay = True
            if seconds := _SECONDS.fullmatch(line.value):
                for token in delayed:
                    records[token].delay = max(records[token].delay or 0, float(seconds[1].replace(",", ".")))
        elif line.kind != "sitemap":
            after_rule = True
            for token in ruled:
                records[token].rules.extend(_rules(line))
    return records


def _rules(line: _Line) -> Iterator[_Rule]:
    if pattern := _encoded(line.value):
        yield _Rule(pattern, line)
    folder, slash, page = pattern.rpartition("/")
    if line.kind == "allow" and slash and page in ("index.html", "index.htm"):
        yield _Rule(f"{folder}/$", line)  # to Google, allowing an index page allows its folder's own URL


def _encoded(value: str) -> str:
    return quote(value, safe=punctuation)
