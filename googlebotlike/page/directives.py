"""What a page asks of crawlers: robots directives, its canonical URL and its refresh."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from googlebotlike.page.model import Directives, Refresh
from googlebotlike.urls import BadUrl, locate

EVERY_CRAWLER = "robots"

_MOST_DATES = 20
_VALUED_RULES = r"(?:max-snippet|max-image-preview|max-video-preview|unavailable_after)"
_AGENT_PREFIX = re.compile(rf"(?:^|,)\s*(?!{_VALUED_RULES})([a-z][\w-]{{0,63}})\s*:", re.I)
_IRRELEVANT = re.compile(r"max-(?:image|video)-preview\s*:\s*[\w-]+")  # "none" is a value here
_WORD = re.compile(r"[\w-]+")
_MAX_SNIPPET = re.compile(r"max-snippet\s*:\s*(\d{1,9})")
_UNAVAILABLE_AFTER = re.compile(r"unavailable_after\s*:\s*((?:[a-z]+,)?[^,;]{1,60}(?:, ?\d{4}[^,;]{0,30})?)")
_LINK_VALUE = re.compile(r'<([^<>]*)>((?:"[^"]*"|[^,<"])*)')
_REL = re.compile(r';\s*rel\s*=\s*(?:"([^"]*)"|([^\s;]+))', re.I)
_REFRESH = re.compile(r"\s*+(\d{1,9}(?:\.\d*)?|\.\d+)[\s;,]++(?:url\s*=\s*)?(.+)", re.I | re.S)

Rule = tuple[str, str]  # the crawler addressed and what it is told, in lower case


def header_rules(headers: Iterable[str]) -> list[Rule]:
    """Split X-Robots-Tag values at each `agent:` prefix."""
    rules: list[Rule] = []
    for header in headers:
        parts = [EVERY_CRAWLER, *_AGENT_PREFIX.split(header.lower())]
        rules += zip(parts[::2], parts[1::2], strict=True)
    return rules


def directives_for(tokens: Iterable[str], rules: list[Rule]) -> Directives:
    """Add up the rules that address one crawler; the most restrictive wins."""
    names = {EVERY_CRAWLER, *map(str.lower, tokens)}
    told = ",".join(content for name, content in rules if name in names)
    if not told:
        return Directives()
    words = set(_WORD.findall(_IRRELEVANT.sub("", told)))
    max_snippet = min(map(int, _MAX_SNIPPET.findall(told)), default=None)
    expiries = [
        when
        for date in _UNAVAILABLE_AFTER.findall(told)[:_MOST_DATES]
        if (when := _timestamp(date)) is not None
    ]
    return Directives(
        noindex="noindex" in words or "none" in words,
        nofollow="nofollow" in words or "none" in words,
        nosnippet="nosnippet" in words or max_snippet == 0,
        max_snippet=max_snippet,
        unavailable_after=min(expiries, default=None),
    )


def _timestamp(date: str) -> float | None:
    """Read ISO 8601, RFC 822 or RFC 850; a missing time is midnight and a missing zone is UTC."""
    date = date.strip().upper()
    for parse, spelling in (
        (datetime.fromisoformat, date),
        (parsedate_to_datetime, date),
        (parsedate_to_datetime, f"{date} 00:00"),
    ):
        with suppress(ValueError, OverflowError):
            moment = parse(spelling)
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return None


def header_canonical(link_headers: Iterable[str], url: str) -> str | None:
    for header in link_headers:
        for reference, parameters in _LINK_VALUE.findall(header):
            rel = _REL.search(parameters)
            if rel and "canonical" in (rel[1] or rel[2] or "").lower().split():
                return absolute(reference, url)
    return None


def parse_refresh(content: str, base: str) -> Refresh | None:
    """Where a meta refresh leads; None for one that only reloads the page."""
    match = _REFRESH.match(content)
    if not match:
        return None
    reference = match[2]
    if reference[0] in "'\"":
        reference = reference[1:].partition(reference[0])[0]
    url = absolute(reference, base) if reference.strip().lower() not in ("", "url=") else None
    return Refresh(float(match[1]), url) if url else None


def absolute(reference: str, base: str) -> str | None:
    try:
        return locate(reference, base).url
    except BadUrl:
        return None
