"""Gathers all that the report says, in one pass over the URLs and one over the links."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

import msgspec
from msgspec import Struct

from googlebotlike.report.audit import KINDS_OF_MISSING, HostAudit
from googlebotlike.report.findings import Example, Finding, Findings
from googlebotlike.report.googlebot import GooglebotAudit
from googlebotlike.report.health import CONDITIONS, Checkup, Host
from googlebotlike.report.links import LinkAudit
from googlebotlike.report.redirects import Redirects
from googlebotlike.report.states import Census, State, Tier
from googlebotlike.report.timeline import Traffic, read_traffic
from googlebotlike.report.top import Top
from googlebotlike.store.base import Store
from googlebotlike.store.listing import HostFacts, load
from googlebotlike.store.records import RUN_SETTINGS, Entry, RunSettings, Spaces

HOSTS_SHOWN = 50


class Facts(Struct):
    made_at: int
    crawlers: list[str]
    largest_host: str
    urls: int
    findings: list[Finding]
    notes: list[str]
    states: list[State]
    tiers: list[Tier]
    traffic: Traffic | None
    host_count: int
    host_conditions: dict[str, int]
    hosts: list[Host]


class _Sample(Struct):
    url: str
    differences: list[str]


def gather(store: Store, crawlers: Sequence[str]) -> Facts:
    survey = _Survey(store)
    for crawler in crawlers:
        survey.add_crawler(crawler)
    states = survey.census.states()
    return Facts(
        int(survey.now),
        list(crawlers),
        next(iter(survey.largest.best_first()), ""),
        sum(state.urls for state in states),
        survey.findings.ranked(),
        survey.googlebot.notes(),
        states,
        survey.census.tiers(),
        read_traffic(store, crawlers),
        len(survey.conditions),
        dict(Counter(survey.conditions.values()).most_common()),
        survey.hosts.best_first(),
    )


class _Survey:
    def __init__(self, store: Store) -> None:
        self._store, self.now = store, store.now()
        self.census, self.findings = Census(), Findings()
        self.googlebot = GooglebotAudit(self.findings["googlebot_differences"])
        self.hosts: Top[Host] = Top(HOSTS_SHOWN)
        self.largest: Top[str] = Top(1)
        self.conditions: dict[str, str] = {}  # by host, the gravest that any crawler met

    def add_crawler(self, crawler: str) -> None:
        store = self._store
        self._crawler, self._settings = crawler, load(store, Spaces(crawler).notes, RUN_SETTINGS, RunSettings)
        self._redirects = Redirects(store, crawler, self.findings["redirect_chains"])
        self._links = LinkAudit(store, crawler, self.findings)
        for host, entries in groupby(store.entries(crawler), key=lambda entry: entry.host):
            self._add_host(host, entries)
        self._redirects.close()
        self._links.close()
        for _, stored in store.scan(Spaces(crawler).devices):
            sample = msgspec.json.decode(stored, type=_Sample)
            if sample.differences:
                example = Example(sample.url, " ".join(sample.differences), crawler)
                self.findings["device_differences"].add(example, len(sample.differences))

    def _add_host(self, name: str, entries: Iterable[Entry]) -> None:
        facts = HostFacts(self._store, self._crawler, name)
        checkup = Checkup(name, self._crawler, facts)
        audit = HostAudit(self.findings, self._crawler, facts.state)
        self.googlebot.start_host(self._crawler, self._settings, facts)
        for entry in entries:
            state, reason = facts.state_of(entry)
            self.census.add(entry, state, reason)
            checkup.add(entry, state)
            audit.add(entry, state)
            self.googlebot.add(entry)
            if state == "redirect":
                self._redirects.add(entry)
            if entry.page.in_sitemap and entry.page.depth and state not in KINDS_OF_MISSING:
                self._links.add_listed(entry)
        audit.close()
        # Requests for data: and file: URLs have no host.
        if name:
            host = checkup.result(self.now)
            self.hosts.offer(host, -CONDITIONS.index(host.condition), host.urls)
            self.largest.offer(name, host.urls)
            known = self.conditions.get(name, "healthy")
            self.conditions[name] = min(known, host.condition, key=CONDITIONS.index)
