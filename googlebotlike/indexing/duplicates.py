"""Finds the indexed page that has the same content as another, and keeps track of a canonical's alternates."""

import asyncio
import logging
from collections.abc import Callable

import msgspec
from msgspec import Struct

from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.write_buffer import WriteBuffer
from googlebotlike.indexing.discovery import Discovery
from googlebotlike.indexing.documents import Documents
from googlebotlike.indexing.visit import Visit
from googlebotlike.page.change import nearly_same, same_content
from googlebotlike.page.model import EXTRACTOR_VERSION, Analysis
from googlebotlike.page.sketch import overlap
from googlebotlike.policy.canonical import Candidate
from googlebotlike.policy.verdict import PageState
from googlebotlike.politeness.host_rates import HostRates
from googlebotlike.runtime.analyser import off_loop_if_long
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.store.records import FIRST, Entry, Lane, Page, name_of, site_of, split_name
from googlebotlike.urls import Target, locate

logger = logging.getLogger(__name__)

LIKELY_OVERLAP = 0.6
ALTERNATES_KEPT = 3
CANONICAL_WAIT = 10.0


class _Holder(Struct, array_like=True):
    """The page that a fingerprint leads to."""

    name: str
    https: bool
    sketch: bytes
    served_by: str = ""  # the host that a temporary redirect led to


def candidate_of(entry: Entry) -> Candidate:
    page = entry.page
    declared, borrowed = page.declared_canonical or None, page.through_redirect
    return Candidate(
        page.url, entry.key, declared, page.redirected_to, borrowed, page.in_sitemap, page.is_start
    )


class Duplicates:
    def __init__(
        self,
        frontier: Frontier,
        writes: WriteBuffer,
        documents: Documents,
        discovery: Discovery | None,
        rates: HostRates,
        lifecycle: Lifecycle,
        now: Callable[[], float],
        *,
        by_content: bool,
        most_waiting: int,
    ) -> None:
        """A page that waits for its canonical holds one of Scrapy's concurrent requests, so not many may."""
        self._frontier, self._writes, self._spaces, self._documents = (
            frontier,
            writes,
            frontier.spaces,
            documents,
        )
        self._discovery, self._rates, self._lifecycle, self._now = discovery, rates, lifecycle, now
        self._by_content, self._most_waiting = by_content, most_waiting
        self._waiting: set[int] = set()  # the keys of pages that wait for their declared canonical

    async def find(self, visit: Visit, analysis: Analysis) -> Entry | None:
        """An indexed page with the same content, as it is at the moment this returns."""
        entry = visit.entry
        if canonical := await self._read_by_earlier_release(entry.page):
            return canonical
        # Pages without words of their own would all look alike.
        comparable = (
            analysis.text and not analysis.shell and not (analysis.media and len(analysis.text) < 200)
        )
        fingerprints = _fingerprints(entry, analysis) if comparable and self._by_content else []
        if fingerprints and (declared := self._declared(visit, analysis)):
            with self._frontier.parked(visit.job):
                await self._let_go_first(visit, declared)
            if found := await self._confirm(name_of(declared.host, declared.key), analysis, nearly_same):
                return found
        alias, checked = _alias(entry.page.url), set[tuple[str, str]]()
        # During any wait another page may be indexed with this content, or change to it. So the last step is
        # a read, and a page is compared again if another fingerprint has come to lead to it.
        while holders := {
            (fingerprint == alias, holder.name, fingerprint): holder
            for fingerprint, value in (
                await self._writes.read(self._spaces.content, [alias, *fingerprints])
            ).items()
            if (holder := msgspec.msgpack.decode(value, type=_Holder)).name != entry.name
            and (holder.name, fingerprint) not in checked
        }:
            by_alias, name, _ = first = min(holders)  # matches by content come first
            checked.update(match[1:] for match in holders if match[:2] == first[:2])
            if by_alias:
                source = await self._indexed(name)
                if source and source.page.final_url and _alias(source.page.final_url) == alias:
                    return source
            elif _may_match(entry, analysis, holders[first]) and (other := await self._indexed(name)):
                # A page may have been indexed before the canonical that it declares.
                alike = nearly_same if _declares(entry, other) or _declares(other, entry) else same_content
                found = await self._confirm(name, analysis, alike)
                if found and (found.page.fingerprints or not found.page.recheck):
                    return found  # unless `ask_again` has meanwhile put another page in its place
        return None

    def ask_again(self, visit: Visit, other: Entry) -> bool:
        """Have a page fetched and compared anew if what we hold of it is old, since it may have moved on."""
        seen = other.page.fetches[-1].at if other.page.fetches else 0.0
        if seen >= self._frontier.fresh_since or visit.page.recheck or not visit.is_link:
            return False
        self._frontier.update(other, recheck=True, fingerprints=[])  # they are about to lead to this page
        self._frontier.fetch_soon(other)
        return True

    async def _read_by_earlier_release(self, page: Page) -> Entry | None:
        """A duplicate's canonical, if its stored text cannot be compared with ours. It is read again first."""
        if page.state is not PageState.DUPLICATE or not page.target:
            return None
        canonical = await self._indexed(name_of(*locate(page.target)[1:]))
        if not canonical or canonical.page.extractor == EXTRACTOR_VERSION:
            return None
        if not self._frontier.job_for(canonical.ref):
            self._frontier.fetch_soon(canonical)
        return canonical

    def _declared(self, visit: Visit, analysis: Analysis) -> Target | None:
        discovery = self._discovery
        if not (analysis.canonical and visit.is_link and discovery and discovery.follows_links):
            return None
        declared = locate(analysis.canonical)
        return (
            declared if declared.key != visit.entry.key and discovery.scope.has_host(declared.host) else None
        )

    async def _let_go_first(self, visit: Visit, declared: Target) -> None:
        """Have a declared canonical fetched first, so that its duplicate is never emitted."""
        assert self._discovery
        frontier, ref, entry = self._frontier, (declared.host, declared.key), visit.entry
        page = Page(declared.url, source="canonical", referrer=entry.page.url, depth=entry.page.depth + 1)
        page.from_public = visit.from_public
        self._discovery.offer(declared, page, entry.weight)
        deadline = self._now() + CANONICAL_WAIT + 3 * self._rates[declared.host].gap
        self._waiting.add(entry.key)
        try:
            while declared.key not in self._waiting and len(self._waiting) <= self._most_waiting:
                other = (await frontier.find([ref])).get(ref)
                until = max(self._now(), frontier.queue(declared.host).sleep[0])
                if (
                    not other
                    or other.page.state != PageState.QUEUED
                    or until > deadline
                    or self._lifecycle.stopping
                ):
                    return
                if other.lane is Lane.DISCOVERY and other.rank > FIRST:
                    frontier.fetch_soon(other)
                await asyncio.sleep(0.05)
        finally:
            self._waiting.discard(entry.key)

    async def _confirm(self, name: str, analysis: Analysis, alike: Callable[..., bool]) -> Entry | None:
        document = await self._documents.read(name)
        if document is None or document.event == "gone":
            return None
        theirs, ours = (document.title, document.text), (analysis.title, analysis.text)
        evidence = await self._documents.read_evidence(name), analysis.evidence
        return await self._indexed(name) if await off_loop_if_long(alike, *theirs, *ours, *evidence) else None

    async def _indexed(self, name: str) -> Entry | None:
        entry = (await self._frontier.find([ref := split_name(name)])).get(ref)
        return entry if entry and entry.page.is_indexed else None

    def register(self, entry: Entry, analysis: Analysis) -> None:
        self.unregister(entry)
        page, fingerprints = entry.page, _fingerprints(entry, analysis) if self._by_content else []
        page.fingerprints = [fingerprint.removeprefix(f"{entry.site} ") for fingerprint in fingerprints]
        served_by = _serving_host(entry) if page.final_url else ""
        holder = msgspec.msgpack.encode(_Holder(entry.name, _is_https(page), analysis.sketch, served_by))
        for fingerprint in fingerprints + ([_alias(page.final_url)] if page.final_url else []):
            self._writes.write(self._spaces.content, fingerprint, holder)

    def unregister(self, entry: Entry) -> None:
        for fingerprint in entry.fingerprint_keys:
            self._writes.write(self._spaces.content, fingerprint, None)
        entry.page.fingerprints = []

    async def note_alternate(self, canonical: Entry, duplicate: Entry) -> None:
        names = await self._alternates(canonical)
        if len(names) < ALTERNATES_KEPT and duplicate.name not in names:
            self._writes.write(
                self._spaces.alternates, canonical.name, "\n".join([*names, duplicate.name]).encode()
            )

    async def wake_alternates(self, canonical: Entry) -> None:
        """The canonical has lost its content or a hint in its favour, so a duplicate may take its place."""
        if names := await self._alternates(canonical):
            found = await self._frontier.find([split_name(name) for name in names])
            self._writes.write(self._spaces.alternates, canonical.name, None)
            for alternate in found.values():
                if alternate.page.state is PageState.DUPLICATE:
                    logger.debug("%s may now stand in for %s", alternate.page.url, canonical.page.url)
                    self._frontier.fetch_soon(alternate)

    async def wake_lender(self, borrower: Entry) -> None:
        """Its content comes from another URL now, which may have lost to it before that was known."""
        ref = locate(borrower.page.final_url)[1:]
        lender = (await self._frontier.find([ref])).get(ref)
        if lender and lender.page.state is PageState.DUPLICATE and lender.page.target == borrower.page.url:
            self._frontier.fetch_soon(lender)

    async def _alternates(self, canonical: Entry) -> list[str]:
        found = await self._writes.read(self._spaces.alternates, [canonical.name])
        return found.get(canonical.name, b"").decode().splitlines()


def _declares(entry: Entry, canonical: Entry) -> bool:
    declared = entry.page.declared_canonical
    return bool(declared) and locate(declared).key == canonical.key


def _fingerprints(entry: Entry, analysis: Analysis) -> list[str]:
    site = site_of(_serving_host(entry))
    return [f"{site} {number:x}" for number in (analysis.text_digest, *analysis.bands)]


def _serving_host(entry: Entry) -> str:
    """Content that came through a temporary redirect belongs to the site that served it."""
    return locate(entry.page.final_url).host if entry.page.final_url else entry.host


def _is_https(page: Page) -> bool:
    return (page.final_url or page.url).startswith("https")


def _alias(url: str) -> str:
    """By this a URL finds the page that holds its content through a temporary redirect."""
    return f"via {locate(url).key:x}"


def _may_match(entry: Entry, analysis: Analysis, holder: _Holder) -> bool:
    # Another port is another site, unless it is the same one over the other scheme.
    theirs = holder.served_by or split_name(holder.name)[0]
    same_site = theirs.removeprefix("www.") == _serving_host(entry).removeprefix("www.")
    other_scheme = holder.https != _is_https(entry.page)
    return (same_site or other_scheme) and overlap(holder.sketch, analysis.sketch) >= LIKELY_OVERLAP
