"""The whole story of one URL, from what the store holds."""

from datetime import datetime

import msgspec

from googlebotlike.explain.hosts import Hosts, host_topic
from googlebotlike.explain.lookup import find_entry, known_look_alikes
from googlebotlike.explain.rules import directives_topic, robots_topic
from googlebotlike.explain.topics import Topic, when
from googlebotlike.policy.soft404 import Probe, Probes
from googlebotlike.report.figures import byte_size
from googlebotlike.store.base import Store
from googlebotlike.store.listing import HostFacts, load, timestamp
from googlebotlike.store.records import (
    FIRST,
    PROBES,
    Document,
    Entry,
    Fetch,
    Lane,
    Page,
    Spaces,
    unpack,
    unpack_evidence,
)
from googlebotlike.urls import Target, origin_of
from googlebotlike.wording import counted, duration

GOOGLE_READS = 2 * 2**20
_SOURCES = {
    "seed": "It was given as a seed",
    "submitted": "It was submitted by hand",
    "views": "It was named in imported views",
    "link": "By a link on {referrer}",
    "sitemap": "In the sitemap {referrer}",
    "feed": "As a feed that {referrer} announces",
    "redirect": "By a redirect from {referrer}",
    "canonical": "As the canonical that {referrer} declares",
    "robots.txt": "Through {referrer}, or at the usual place for a sitemap",
}


class Story:
    def __init__(self, store: Store, crawler: str, target: Target) -> None:
        self._store, self._crawler, self._spaces, self._target = store, crawler, Spaces(crawler), target
        self._hosts, self._host = Hosts(store, crawler), HostFacts(store, crawler, target.host)
        self.settings, self._now = self._hosts.settings, self._hosts.now
        self.entry = find_entry(store, crawler, target, self.settings)
        self.page = self.entry.page if self.entry else Page(target.url)
        packed = self._record(self._spaces.documents)
        self.document: Document | None = unpack(packed) if packed else None

    @property
    def evidence(self) -> str:
        return unpack_evidence(self._record(self._spaces.evidence))

    @property
    def was_rendered(self) -> bool:
        """Whether scripts supplied some of the indexed content."""
        return bool(self.page.scripted and self.page.scripted.served_digest)

    def topics(self) -> list[Topic]:
        entry, page, now = self.entry, self.page, self._now
        address = Topic("URL", [page.url], {"url": page.url, "crawler": self._crawler, "known": bool(entry)})
        robots = robots_topic(self._host.robots(origin_of(self._target.url)), page.url, self.settings, now)
        host = self._about_host()
        if entry is None:
            return [address, self._unknown(), robots, self._soft_404(page), host]
        directives = directives_topic(page.directives, page.googlebot_directives)
        if page.unavailable_after:
            directives.sentences.append(f"It is unavailable after {when(page.unavailable_after, now)}.")
        was_read = bool(self.document or page.directives or page.googlebot_directives or page.digest)
        return [
            address,
            self._state(entry),
            self._found(page),
            robots,
            directives if was_read and not page.is_sitemap else directives._replace(sentences=[]),
            self._priority(entry),
            self._fetches(page),
            self._content(page),
            self._soft_404(page),
            self._canonical(page),
            self._devices(),
            self._next_visit(entry),
            host,
        ]

    def _record(self, space: str) -> bytes | None:
        return self._store.get(space, [self.entry.name]).get(self.entry.name) if self.entry else None

    def _about_host(self) -> Topic:
        status = next(self._hosts.statuses([self._target.host]))
        if self.entry or status.robots or status.backlog or status.revisits or status.spent:
            return host_topic(status, self._now)
        return Topic("Host", [f"Nothing is known of {status.host}."], {"host": None})

    def _unknown(self) -> Topic:
        alike = known_look_alikes(self._store, self._crawler, self._target)
        reason = "no seed, link, sitemap or submission has led to it"
        sentences = [f"unknown: {reason}", *(f"A URL like it is known: {url}" for url in alike)]
        return Topic("State", sentences, {"state": "unknown", "reason": reason, "similar": alike})

    def _state(self, entry: Entry) -> Topic:
        state, reason = self._host.state_of(entry)
        return Topic("State", [f"{state}: {reason}"], {"state": state, "reason": reason})

    def _found(self, page: Page) -> Topic:
        requested = "The spider requested it" + " after {referrer}" * bool(page.referrer)
        sentences = [_SOURCES.get(page.source, requested).format(referrer=page.referrer)]
        if page.source == "link":
            sentences.append(f"It is {counted(page.depth, 'link')} deep.")
        if len(page.via) > 1:
            sentences.append(f"The way here: {' -> '.join(page.via)}")
        if page.in_sitemap:
            lastmod = f", last modified {when(page.lastmod, self._now)}" if page.lastmod else ""
            sentences.append(f"A sitemap lists it{lastmod}.")
        facts = {
            "source": page.source,
            "referrer": page.referrer or None,
            "depth": page.depth,
            "via": page.via,
        }
        return Topic("Found", sentences, facts | {"in_sitemap": page.in_sitemap})

    def _priority(self, entry: Entry) -> Topic:
        views, threshold = float(self._record(self._spaces.views) or 0), self._host.state.budget.threshold
        popularity = float(self._store.get(self._spaces.popularity, [entry.host]).get(entry.host, 1))
        sources = f"links and {views:,.0f} imported views" if views else "links"
        sentences = [
            f"{entry.priority:.3g}: a weight of {entry.weight:.3g} from {sources} (an average page has 1)"
        ]
        bias = entry.page.bias
        sentences[0] += f", and {bias:+.3g} from the request's priority or the scorer." if bias else "."
        if entry.lane is Lane.DISCOVERY and entry.rank <= FIRST:
            sentences.append("It was submitted, so it goes first whatever its priority.")
        if threshold:
            side = "under" if entry.priority < threshold - 1e-12 else "not under"
            sentences.append(
                f"That is {side} the host's threshold of {threshold:.3g}, which new URLs must reach."
            )
        else:
            sentences.append("The host has no threshold: its budget covers all its new URLs.")
        sentences.append(f"The host's popularity is {popularity:.3g} (an average host has 1).")
        parts = {"weight": entry.weight, "views": views, "bias": bias, "host_popularity": popularity}
        facts = {"priority": entry.priority, "priority_parts": parts, "threshold": threshold}
        return Topic("Priority", sentences, facts)

    def _fetches(self, page: Page) -> Topic:
        latest_first = page.fetches[::-1]
        sentences = [self._fetch(fetch) for fetch in latest_first] or ["None yet."]
        if page.failing_since:
            sentences.append(f"It has failed since {when(page.failing_since, self._now)}.")
        rows = [msgspec.structs.asdict(fetch) | {"at": timestamp(fetch.at)} for fetch in latest_first]
        last = rows[0] if rows else {}
        return Topic(
            "Fetches",
            sentences,
            {"status": last.get("status"), "fetched_at": last.get("at"), "fetches": rows},
        )

    def _fetch(self, fetch: Fetch) -> str:
        answer = (
            f"HTTP {fetch.status}, {byte_size(fetch.size)}, {fetch.milliseconds} ms"
            if fetch.status
            else "no answer"
        )
        result = "" if fetch.result == f"HTTP {fetch.status}" else f": {fetch.result}"
        return f"{when(fetch.at, self._now)}, {answer}{result}"

    def _content(self, page: Page) -> Topic:
        document, sentences = self.document, []
        if document:
            at = when(datetime.fromisoformat(document.fetched_at).timestamp(), self._now)
            if document.event != "gone":
                sentences.append(
                    f"“{document.title[:200]}”, {counted(len(document.text), 'character')} of text."
                )
            sentences.append(
                f"Last delivered as {document.event}, {at}{document.reason and ': '}{document.reason}"
            )
            if page.through_redirect and document.event != "gone":
                sentences.append(f"It came by a redirect, from {document.final_url}")
        if page.truncated:
            sentences.append(f"Truncated: only the first {byte_size(self.settings.max_bytes)} were read.")
        elif page.state in ("indexed", "fetched"):
            sentences.append("It was read whole.")
        if page.size > GOOGLE_READS:
            sentences.append(f"Google Search reads only the first {byte_size(GOOGLE_READS)} of a page.")
        sentences.append(
            page.rendering or "Its HTML has next to no content: it needs rendering." * page.shell
        )
        facts = {"title": document and document.title, "event": document and document.event}
        return Topic(
            "Content",
            sentences,
            facts | {"truncated": page.truncated, "shell": page.shell, "rendering": page.rendering or None},
        )

    def _soft_404(self, page: Page) -> Topic:
        probes = load(self._store, PROBES, origin_of(self._target.url), Probes).sections.values()
        learned = [f"The made-up URL {probe.path} {_answer_to(probe)}" for probe in probes if probe.samples]
        evidence = page.reason if page.state == "soft_404" else None
        verdict = f"Yes: it {evidence}" if evidence else "No." * (page.state in ("indexed", "fetched"))
        sentences = [verdict, *learned] if verdict or not self.entry else []
        return Topic("Soft 404", sentences, {"soft_404": evidence, "probes": learned})

    def _canonical(self, page: Page) -> Topic:
        declared = page.declared_canonical or None
        chosen = {"indexed": page.url, "duplicate": page.target}.get(page.state)

        def named(url: str | None) -> str:
            return "this URL" if url == page.url else url or "none"

        sentences = [f"Declared: {named(declared)}", f"Chosen: {named(chosen)}"] if declared or chosen else []
        facts = {"declared_canonical": declared, "canonical": chosen, "target": page.target or None}
        return Topic("Canonical", sentences, facts)

    def _devices(self) -> Topic:
        if not (record := self._record(self._spaces.devices)):
            return Topic("Devices", [], {"device_differences": None})
        differences = msgspec.json.decode(record)["differences"]
        sentences = differences or ["The mobile and desktop versions agree."]
        return Topic("Devices", sentences, {"device_differences": differences})

    def _next_visit(self, entry: Entry) -> Topic:
        page, due = entry.page, entry.rank if entry.lane is Lane.REFRESH else None
        if due is None:
            sentences = [_WITHOUT_A_DATE[entry.lane]]
        elif due > self._now:
            sentences = [f"{when(due, self._now)}: {page.why_due}"]
        else:
            sentences = [f"Due since {when(due, self._now)}: {page.why_due}"]
        if page.tier:
            sentences.append(f"Its tier is a visit every {duration(page.tier)}.")
        facts = {"tier": page.tier, "next_visit": timestamp(due), "why_due": page.why_due or None}
        return Topic("Next visit", sentences, facts)


_WITHOUT_A_DATE = {
    Lane.NONE: "None is planned.",
    Lane.DISCOVERY: "When its priority and the host's budget give it a turn.",
    Lane.TAKEN: "A crawl has taken it up. If that crawl has ended, the next one will fetch it.",
    Lane.OUT_OF_SCOPE: "When a run has it in scope.",
    Lane.GUESSED: "None, unless the guess about it proves wrong or it is submitted.",
}


def _answer_to(probe: Probe) -> str:
    if probe.dead_ends:
        return f"redirects to {probe.dead_ends[0]}"
    return "gets a page instead of a 404." if probe.template else "showed no soft 404."
