"""What a crawl that follows links by itself was asked to cover, and by which rules."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import structs

from googlebotlike.errors import UserError
from googlebotlike.inputs.seed_list import SeedList
from googlebotlike.inputs.seeds import read_seeds, seed_url
from googlebotlike.inputs.sites import BadKey, Credentials, Site, make_site, read_sites, with_url
from googlebotlike.page.model import Options
from googlebotlike.policy.seed_secrets import SeedSecrets
from googlebotlike.urls import BadUrl, digest, hostname_of, locate, origin_of

Several = str | Iterable[str] | None
_NO_RULES = Site("")
_ANY_URL = "https://example.org/"
_LOGS_OUT = re.compile(r"[/=?&](?:log|sign)[-_]?(?:out|off)(?:\.\w+)?/?(?:$|[?&=])", re.IGNORECASE)


class Scope:
    def __init__(
        self,
        hosts: Iterable[str],
        domains: Several = None,
        allow: Several = None,
        deny: Several = None,
        sites: Sequence[Site] = (),
        default: Site = _NO_RULES,
    ) -> None:
        """`allow` and `deny` hold everywhere. `default` has the rules for hosts that none of `sites` is on."""
        self.hosts: set[str] = set()
        self.sites, self._default = list(sites), default
        self.seeds = SeedList([], SeedSecrets())
        self._folders: dict[str, dict[str, Site]] = {}  # by host, without www.
        for site in sites:
            self._folders.setdefault(site.host.removeprefix("www."), {})[site.folder] = site
        for host in hosts:
            self.add_host(host)
        self.domains = tuple(f".{_domain(domain)}" for domain in _listed(domains, r"[\s,]+"))
        self._allow, self._deny = _pattern("allow", allow), _pattern("deny", deny)
        described = (sorted(self.hosts), self.domains, _listed(allow), _listed(deny))
        self.signature = f"{digest(repr(described).encode()):x}"
        self.has_patterns = bool(self._allow or self._deny or sites)
        self.patterns = repr(described[2:])

    def add_host(self, host: str, *, like: str = "") -> None:
        """A host that a seed leads to has the rules of the seed's own."""
        bare = host.removeprefix("www.")
        self.hosts |= {bare, f"www.{bare}"}
        if folders := self._folders.get(like.removeprefix("www.")):
            self._folders.setdefault(bare, folders)

    def has_host(self, host: str) -> bool:
        if host in self.hosts:
            return True
        return bool(self.domains) and any(
            f".{name}".endswith(self.domains) for name in (host, hostname_of(host))
        )

    def sites_on(self, host: str) -> list[Site]:
        return list(self._folders.get(host.removeprefix("www."), {"/": self._default}).values())

    def site_of(self, url: str) -> Site:
        """The site with the longest path that holds the URL, or else any on its host."""
        if not self._folders:
            return self._default
        return self._holder(url) or self.sites_on(url.split("/", 3)[2])[0]

    def _holder(self, url: str) -> Site | None:
        _, _, host, *rest = url.partition("?")[0].split("/")
        if (folders := self._folders.get(host.removeprefix("www."))) is None:
            return self._default
        for depth in range(len(rest), -1, -1):
            if site := folders.get("/".join(["", *rest[:depth], ""])):
                return site
        return None

    def max_rate_of(self, host: str) -> float | None:
        return next((site.max_rate for site in self.sites_on(host) if site.max_rate is not None), None)

    def refusal(self, url: str) -> str | None:
        """Why a URL on one of its hosts is left out, if it is."""
        if self._deny and self._deny.search(url):
            return "it matches the deny pattern"
        if self._allow and not self._allow.search(url):
            return "it does not match the allow pattern"
        return self.refusal_by_site(url) if self.has_patterns else None

    def refusal_by_site(self, url: str) -> str | None:
        if (site := self._holder(url)) is None:
            return f'it is outside {self.site_of(url).folder}, and scope is "path"'
        if pattern := next((pattern for pattern in site.deny if pattern.search(url)), None):
            return f"it matches deny = '{pattern.pattern}'"
        if site.allow and not any(pattern.search(url) for pattern in site.allow):
            return "it matches nothing in allow"
        if _LOGS_OUT.search(url) and any(each.credentials.has_session for each in self.sites_on(site.host)):
            return "it would end the login session"
        return None

    def why_follow_only(self, url: str, kind: str) -> str | None:
        site = self.site_of(url)
        if pattern := next((pattern for pattern in site.follow_only if pattern.search(url)), None):
            return f"it matches follow_only = '{pattern.pattern}'"
        return (
            'it is a listing, and follow_only has "listing"'
            if site.follow_only_listings and kind == "listing"
            else None
        )


class SitePlan:
    """What the spider was given, and what its sites file says now."""

    def __init__(
        self,
        seed_urls: list[str],
        map_urls: list[str],
        default: Site,
        sites_file: str,
        limits: tuple[Several, Several, Several],
    ) -> None:
        """`default` has the rules for those seeds, and `limits` are the arguments domains, allow and deny."""
        self._seed_urls, self._map_urls, self._default, self._limits = seed_urls, map_urls, default, limits
        self.sites_file = sites_file
        self.is_extended = False  # a subclass makes something of each page that is not stored
        self.scope, self.secrets = Scope(()), SeedSecrets()
        self.read_sites()

    def read_sites(self) -> None:
        """A file with a mistake raises UserError, and changes nothing."""
        self.file_version = file_version(self.sites_file)
        listed = read_sites(self.sites_file, os.environ) if self.sites_file else []
        default, owners = self._default, {url: site.host for site in listed for url in site.sitemaps}
        seed_urls, map_urls = self._seed_urls + [site.url for site in listed], [*self._map_urls, *owners]
        secrets = SeedSecrets(seed_urls + map_urls)
        self.seeds, self.sitemaps = SeedList(seed_urls, secrets), SeedList(map_urls, secrets)
        # A sitemap may lie on a CDN, which does not come into scope for that.
        self.sitemap_owners = {locate(url).host: host for url, host in owners.items()}
        hosts = self.seeds.hosts | SeedList(self._map_urls, secrets).hosts

        # There may be millions of seeds, so only those that need it become sites.
        each = default.headers or default.scope == "path"
        given = [with_url(default, url) for url in self._seed_urls if each or "@" in url]
        maps = [with_url(default, url) for url in self._map_urls]
        self.credentials: dict[str, Credentials] = {}  # by origin; never stored
        for site in (*given, *maps, *listed):
            if site.credentials:
                origin = origin_of(site.url)
                self.credentials[origin] = self.credentials.get(origin, Credentials()).merged(
                    site.credentials
                )
        sites = [site for site in given if site.scope == "path" or site.credentials.has_session]
        sites += [structs.replace(site, url=secrets.hide(site.url), in_file=True) for site in listed]
        # In place, since the parts of a running crawl hold them.
        vars(self.scope).update(vars(Scope(hosts, *self._limits, sites, default)))
        vars(self.secrets).update(vars(secrets))
        self.scope.seeds = self.seeds

    @property
    def page_options(self) -> dict[str, Options]:
        """As RunSettings keeps them, for `inspect --live`."""
        sites = {f"http://{site.host}{site.folder}": site for site in self.scope.sites if site.in_file}
        return {
            url: Options(content=site.content, remove=site.remove, ignore=site.ignore)
            for url, site in {"": self._default, **sites}.items()
        }

    @property
    def renders(self) -> bool:
        return any(site.render in ("auto", "always") for site in self.scope.sites)


def make_plan(
    urls: Several,
    seeds_file: str | None,
    sitemaps: Several,
    domains: Several,
    allow: Several,
    deny: Several,
    rules: Mapping[str, Any] | None = None,
    sites_file: str = "",
) -> SitePlan:
    """`rules` are keys of a site, for each of the seeds."""
    between_urls = r",?\s+(?=\S*\.|https?://)|,(?=https?://)"
    seed_urls = [*map(seed_url, _listed(urls, between_urls)), *(read_seeds(seeds_file) if seeds_file else ())]
    map_urls = [*map(seed_url, _listed(sitemaps, between_urls))]
    if not (seed_urls or map_urls or domains):
        if not sites_file:
            raise UserError(
                "Name something to crawl: a URL (-a url=...), -a seeds=FILE, -a sitemap=URL or a sites file."
            )
        if rules:
            raise UserError(
                f"{min(rules)} is for URLs given beside it. For the sites in {sites_file}, put it there."
            )
    try:
        default = make_site({"url": _ANY_URL, **(rules or {})}, os.environ)
    except BadKey as error:
        raise UserError(f"{error}.") from None
    try:
        return SitePlan(seed_urls, map_urls, default, sites_file, (domains, allow, deny))
    except BadUrl as error:
        raise UserError(f"{error}.") from None


def file_version(path: str) -> tuple[int, ...]:
    try:
        found = os.stat(path)
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_mtime_ns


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
