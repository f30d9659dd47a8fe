"""What a crawl that follows links by itself was asked to cover."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from w3lib.http import basic_auth_header

from googlebotlike.errors import UserError
from googlebotlike.inputs.seed_list import SeedList
from googlebotlike.inputs.seeds import read_seeds, seed_url
from googlebotlike.policy.seed_secrets import SeedSecrets
from googlebotlike.urls import BadUrl, digest, hostname_of, locate, origin_of

Several = str | Iterable[str] | None


class Scope:
    def __init__(self, hosts: Iterable[str], domains: Several, allow: Several, deny: Several) -> None:
        self.hosts: set[str] = set()
        for host in hosts:
            self.add_host(host)
        self.domains = tuple(f".{_domain(domain)}" for domain in _listed(domains, r"[\s,]+"))
        self._allow, self._deny = _pattern("allow", allow), _pattern("deny", deny)
        described = (sorted(self.hosts), self.domains, _listed(allow), _listed(deny))
        self.signature = f"{digest(repr(described).encode()):x}"
        self.has_patterns = bool(self._allow or self._deny)
        self.patterns = repr(described[2:])

    def add_host(self, host: str) -> None:
        bare = host.removeprefix("www.")
        self.hosts |= {bare, f"www.{bare}"}

    def has_host(self, host: str) -> bool:
        if host in self.hosts:
            return True
        return bool(self.domains) and any(
            f".{name}".endswith(self.domains) for name in (host, hostname_of(host))
        )

    def refusal(self, url: str) -> str | None:
        """Why a URL on one of its hosts is left out, if it is."""
        if self._deny and self._deny.search(url):
            return "it matches the deny pattern"
        if self._allow and not self._allow.search(url):
            return "it does not match the allow pattern"
        return None


@dataclass
class SitePlan:
    seeds: SeedList
    sitemaps: SeedList
    scope: Scope
    logins: dict[str, bytes] = field(repr=False)  # Authorization by origin; never stored
    secrets: SeedSecrets = field(repr=False)
    is_extended: bool = False  # a subclass makes something of each page that is not stored


def make_plan(
    urls: Several, seeds_file: str | None, sitemaps: Several, domains: Several, allow: Several, deny: Several
) -> SitePlan:
    between_urls = r",?\s+(?=\S*\.|https?://)|,(?=https?://)"
    seed_urls = [*map(seed_url, _listed(urls, between_urls)), *(read_seeds(seeds_file) if seeds_file else ())]
    map_urls = [*map(seed_url, _listed(sitemaps, between_urls))]
    logins = {}
    for url in seed_urls + map_urls:
        if "@" in url and (parts := urlsplit(url)).username:
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            logins[origin_of(locate(url).url)] = basic_auth_header(user, password, "utf-8")
    try:
        secrets = SeedSecrets(seed_urls + map_urls)
        seeds, maps = SeedList(seed_urls, secrets), SeedList(map_urls, secrets)
        scope = Scope(seeds.hosts | maps.hosts, domains, allow, deny)
    except BadUrl as error:
        raise UserError(f"{error}.") from None
    if not (seeds or maps or domains):
        raise UserError("Name something to crawl: a URL (-a url=...), -a seeds=FILE or -a sitemap=URL.")
    return SitePlan(seeds, maps, scope, logins, secrets)


def _listed(given: Several, separator: str | None = None) -> list[str]:
    if isinstance(given, str):
        given = re.split(separator, given.strip()) if separator else [given]
    return [part for part in given or () if part]


def _domain(typed: str) -> str:
    return locate(typed if "://" in typed else f"http://{typed.lstrip('*.')}").host


def _pattern(name: str, given: Several) -> re.Pattern[str] | None:
    try:
        return re.compile("|".join(patterns)) if (patterns := _listed(given)) else None
    except re.error as error:
        raise UserError(f"{name}={given!r} is not a regular expression: {error}.") from None
