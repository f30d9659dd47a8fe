"""Reads one crawler's URLs, links and audit records, once each, and runs the checks on them."""

from collections import Counter
from itertools import groupby
from operator import itemgetter

import msgspec
from msgspec import Struct

from googlebotlike.report.buckets import Bucket
from googlebotlike.report.checks import sitemaps
from googlebotlike.report.checks.googlebot import GooglebotChecks
from googlebotlike.report.checks.links import check_links
from googlebotlike.report.checks.markup import MarkupChecks
from googlebotlike.report.checks.pages import PageChecks
from googlebotlike.report.checks.redirects import check_redirects
from googlebotlike.report.figures import share
from googlebotlike.report.findings import Findings
from googlebotlike.report.graph import Inlinks
from googlebotlike.report.health import CONDITION_OF_FAULT, Host, HostHealth
from googlebotlike.report.kinds import KINDS, Basis
from googlebotlike.report.table import GOOD, WAITING, UrlTable
from googlebotlike.report.timeline import failures, latest_traffic
from googlebotlike.store.base import Store
from googlebotlike.store.listing import entries_with_hosts, load
from googlebotlike.store.records import RUN_SETTINGS, Lane, RunSettings, Spaces
from googlebotlike.wording import counted

UNRELIABLE_SHARE, UNRELIABLE_FAILURES = 0.05, 5
_ON_REQUEST = {
    **dict.fromkeys(
        ("broken_external_links", "broken_images"), "Run the report with --check-external for these."
    ),
    **dict.fromkeys(
        ("unvisited_by_googlebot", "googlebot_waste"), "Give the report an access log, with --log, for these."
    ),
}


class _DeviceRecord(Struct):
    url: str
    differences: list[str]


class Inventory:
    def __init__(self, store: Store, crawler: str) -> None:
        self.store, self.crawler, self.spaces = store, crawler, Spaces(crawler)
        self.settings = load(store, self.spaces.notes, RUN_SETTINGS, RunSettings)
        self.table, self.findings = UrlTable(), Findings()
        self.hosts: list[Host] = []
        self.tiers: Counter[float] = Counter()
        self._declared: dict[int, str] = {}
        self._html: list[int] = []  # the pages that should have an audit record
        self._first_seeds: dict[int, Host] = {}  # the host of each, by its number
        self._read_entries()

        table, findings = self.table, self.findings
        table.close()
        sitemaps.update_listings(store, crawler, table)
        self.graph = Inlinks(store, crawler, table)
        for check in (check_links, check_redirects, sitemaps.check_listed):
            check(table, self.graph, findings)
        markup = MarkupChecks(table, findings, self._declared)
        markup.run(table.records(store, self.spaces.audits))
        self.unaudited = sum(number not in markup.audited for number in self._html)
        self._check_first_seeds()
        self._check_devices()
        self._check_traffic(latest_traffic(store, crawler))
        self._note_what_could_not_run()

    def _read_entries(self) -> None:
        table, findings, tiers, now = self.table, self.findings, self.tiers, self.store.now()
        googlebot = GooglebotChecks(findings, self.settings, len(self.store.hosts(self.crawler)))
        pages, refresh = PageChecks(findings), Lane.REFRESH
        for facts, entries in groupby(entries_with_hosts(self.store, self.crawler), itemgetter(1)):
            health, first = HostHealth(self.crawler, facts), len(table.urls)
            googlebot.start_host(facts)
            for number, (entry, _) in enumerate(entries, first):
                page, url = entry.page, table.add(entry, *facts.state_of(entry))
                if page.fetches:
                    health.add(url, page)
                if page.request is not None and self.settings.follows_links:
                    url.is_given, url.is_start = True, False  # a subclass of the site spider asked for it
                if page.tier and entry.lane is refresh:
                    tiers[page.tier] += 1
                if page.is_sitemap:
                    sitemaps.check_sitemap(number, url, page, facts, findings)
                    continue
                if url.state not in WAITING:
                    pages.add(number, url, page, facts)
                googlebot.add(number, url, page)
                if page.declared_canonical and page.declared_canonical != page.url:
                    self._declared[number] = page.declared_canonical
                # Until this release has read a page, only its type tells whether it has markup.
                if url.state in GOOD and (
                    page.audit_digest if page.extractor else "html" in (page.content_type or "html")
                ):
                    self._html.append(number)
            if facts.host:  # requests for data: and file: URLs have none
                self._add_host(health, first, now)
        googlebot.close()

    def _add_host(self, health: HostHealth, first: int, now: float) -> None:
        host, urls = health.host, self.table.urls[first:]
        health.close(urls, now)
        self.hosts.append(host)
        starts = sorted([(len(url.url), number) for number, url in enumerate(urls, first) if url.is_start])
        if starts:
            self._first_seeds[starts[0][1]] = host
            some = [self.table.urls[number] for _, number in starts[:20]]
            if fault := health.site_fault(urls, some, self.settings):
                self._add_site_fault(starts[0][1], *fault)
        elif host.condition in ("dead", "unreachable"):
            for number, url in enumerate(urls, first):
                if url.state in WAITING and not url.is_sitemap:
                    self.findings.add("server_errors", number, f"its host does not answer: {host.cause}")

    def _add_site_fault(self, seed: int, kind: str, detail: str) -> None:
        self.findings.add(kind, seed, detail)
        self._first_seeds[seed].worsen(CONDITION_OF_FAULT[kind], detail)

    def _check_first_seeds(self) -> None:
        """A start URL may redirect out of scope, or in a loop."""
        graph = self.graph
        for number, host in self._first_seeds.items():
            end = self.table.urls[graph.hops(number)[-1] if number in graph.next_hop else number]
            if end.state == "redirect" and end.target and not host.indexed and host.condition == "healthy":
                self._add_site_fault(number, "nothing_indexed", end.reason)

    def _check_devices(self) -> None:
        samples = 0
        for _, stored in self.store.scan(self.spaces.devices):
            samples += 1
            sample = msgspec.json.decode(stored, type=_DeviceRecord)
            if sample.differences and (number := self.table.number_of(sample.url)) is not None:
                self.findings.add("device_differences", number, " ".join(sample.differences))
        if not samples:
            self.findings.not_run["device_differences"] = "Crawl with GOOGLEBOTLIKE_DEVICE=both for this."

    def _check_traffic(self, traffic: Bucket | None) -> None:
        findings = self.findings
        if not traffic or not (failed := failures(traffic)) or not self.table.urls:
            return
        told = f"{failed:,} of the latest {counted(traffic.requests, 'request')} failed"
        is_unreliable = failed >= max(UNRELIABLE_FAILURES, UNRELIABLE_SHARE * traffic.requests)
        if not findings.found["server_errors"]:
            notes = findings.partial if is_unreliable else findings.remarks
            notes["server_errors"] = f"No URL is on record as failing, but {told}."
        if is_unreliable and not findings.found["site_down"]:
            # Traffic is not counted by host, so it is laid at the door of the one that fares worst.
            seed = max(self._first_seeds, key=lambda number: self._first_seeds[number].failed, default=0)
            hosts = f", over all {len(self.hosts):,} hosts" * (len(self.hosts) > 1)
            findings.add("unreliable_server", seed, f"{told} ({share(failed, traffic.requests)}){hosts}")
            if len(self.hosts) == 1:
                self.hosts[0].worsen("failing", told)

    def _note_what_could_not_run(self) -> None:
        findings, lacks = self.findings, self._lacks()
        findings.not_run |= _ON_REQUEST
        for name, kind in KINDS.items():
            if why := lacks.get(kind.basis):
                if not findings.found[name]:
                    findings.not_run[name] = why
                elif kind.severity != "critical":
                    findings.partial[name] = why
            elif kind.basis == "audits" and self.unaudited:
                findings.partial[name] = self._why_unaudited()
        if all(url.state in WAITING for url in self.table.urls) and not findings.found["site_down"]:
            findings.not_run["site_down"] = "Nothing has been fetched yet."

    def _lacks(self) -> dict[Basis, str]:
        """Why each basis that is missing is."""
        urls, found = self.table.urls, self.findings.found
        on_pages: tuple[Basis, ...] = ("pages", "links", "audits", "sitemaps")
        if all(url.state in WAITING for url in urls):
            return dict.fromkeys(on_pages, "Nothing could be fetched.")
        if not any(url.state in GOOD for url in urls):
            return dict.fromkeys(on_pages, "No page could be indexed.")
        shut = {number for kind in CONDITION_OF_FAULT for number in found[kind]}
        if shut and all(number in shut or not host.indexed for number, host in self._first_seeds.items()):
            return dict.fromkeys(on_pages, "The site cannot be crawled now, so what is known of it is old.")
        lacks: dict[Basis, str] = {}
        if not self.graph.exists:
            lacks["links"] = "The crawl stored no links."
        if not any(url.in_sitemap for url in urls):
            lacks["sitemaps"] = "No sitemap lists any page."
        if self.unaudited == len(self._html):
            lacks["audits"] = self._why_unaudited() if self._html else "No HTML page was indexed."
        return lacks

    def _why_unaudited(self) -> str:
        when = (
            "in a run with GOOGLEBOTLIKE_INCREMENTAL" if self.settings.own_requests else "at its next visit"
        )
        return (
            f"The crawl holds no audit record for {counted(self.unaudited, 'page')}. A page gets one {when}."
        )
