"""Finds the indexed page that has the same content as another, and keeps track of the losers."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

import msgspec
from msgspec import Struct

from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.queues import Job
from googlebotlike.crawl.session import Session
from googlebotlike.page.change import same_content
from googlebotlike.page.model import Analysis
from googlebotlike.page.sketch import overlap
from googlebotlike.policy.canonical import Candidate
from googlebotlike.site.discovery import Discovery
from googlebotlike.site.index import Index
from googlebotlike.store.records import FIRST, Entry, Lane, Page, name_of, split_name
from googlebotlike.urls import Target, hostname_of

T = TypeVar("T")
LIKELY_OVERLAP = 0.6
HEIRS_KEPT = 3
MAX_REGISTERED = 250_000
CANONICAL_WAIT = 10.0


class _Holder(Struct, array_like=True):
    """The page that a fingerprint leads to."""

    name: str
    https: bool
    sketch: bytes


def candidate_of(entry: Entry) -> Candidate:
    page = entry.page
    declared, borrowed = page.declared_canonical or None, page.through_redirect
    return Candidate(
        page.url, entry.key, declared, page.redirected_to, borrowed, page.in_sitemap, not page.depth
    )


class Duplicates:
    def __init__(self, session: Session, frontier: Frontier, index: Index, discovery: Discovery) -> None:
        self._session, self._frontier, self._index, self._discovery = session, frontier, index, discovery
        self._spaces = frontier.spaces
        # While this worker has made every fingerprint there is, most pages need no trip to the store.
        self.all_registered: set[int] | None = None
        self._waiting: set[int] = set()  # the keys of pages that wait for their declared canonical

    async def twin_of(self, job: Job, analysis: Analysis, declared: Target | None) -> Entry | None:
        """An indexed page with the same content: on the same site, or the declared canonical."""
        # Pages without words of their own would all look alike.
        if analysis.shell or not analysis.text or (analysis.media and len(analysis.text) < 200):
            return None
        entry = job.entry
        if declared and declared.key != entry.key:
            with self._frontier.parked(job):
                await self._let_go_first(entry, declared)
            if twin := await self._confirm(name_of(declared.host, declared.key), analysis):
                return twin
        fingerprints = self._fingerprints(entry, analysis)
        if self.all_registered is not None and self.all_registered.isdisjoint(map(hash, fingerprints)):
            return None
        found = await self._index.read(self._spaces.content, fingerprints)
        for value in dict.fromkeys(found.values()):
            holder = msgspec.msgpack.decode(value, type=_Holder)
            # Another port is another site, unless it is the same one over the other scheme.
            same_site = split_name(holder.name)[0].removeprefix("www.") == entry.host.removeprefix("www.")
            if holder.name == entry.name or not (
                same_site or holder.https != entry.page.url.startswith("https")
            ):
                continue
            if overlap(holder.sketch, analysis.sketch) >= LIKELY_OVERLAP and (
                twin := await self._confirm(holder.name, analysis)
            ):
                return twin
        return None

    async def _let_go_first(self, entry: Entry, declared: Target) -> None:
        """Have a declared canonical fetched first, so that its duplicate is never emitted."""
        frontier, ref, source = self._frontier, (declared.host, declared.key), entry.page
        from_public = await self._session.resolver.is_public(entry.host)
        page = Page(
            declared.url,
            source="canonical",
            referrer=source.url,
            depth=source.depth + 1,
            from_public=from_public,
        )
        self._discovery.offer(declared, page, entry.weight)
        deadline = self._session.now() + CANONICAL_WAIT + 3 * self._session.gate.paces[declared.host].gap
        self._waiting.add(entry.key)
        try:
            while (
                declared.key not in self._waiting
                and self._session.now() < deadline
                and not self._session.stopping
            ):
                other = (await frontier.find([ref])).get(ref)
                if (
                    not other
                    or other.page.state != "queued"
                    or frontier.queue(declared.host).sleep[0] > deadline
                ):
                    return
                if other.lane is Lane.DISCOVERY and other.rank > FIRST and not frontier.job_for(ref):
                    frontier.put(other, Lane.DISCOVERY, FIRST)
                await asyncio.sleep(0.05)
        finally:
            self._waiting.discard(entry.key)

    async def _confirm(self, name: str, analysis: Analysis) -> Entry | None:
        document = await self._index.document(name)
        if document is None or document.event == "gone":
            return None
        theirs, ours = (document.title, document.text), (analysis.title, analysis.text)
        if theirs != ours and not await off_loop_if_long(same_content, *theirs, *ours):
            return None
        ref = split_name(name)
        twin = (await self._frontier.find([ref])).get(ref)
        return twin if twin and twin.page.state == "indexed" else None

    @staticmethod
    def _fingerprints(entry: Entry, analysis: Analysis) -> list[str]:
        site = hostname_of(entry.host).removeprefix("www.")
        return [f"{site} {number:x}" for number in (analysis.digest, *analysis.bands)]

    def register(self, entry: Entry, analysis: Analysis) -> None:
        self.unregister(entry)
        holder = msgspec.msgpack.encode(
            _Holder(entry.name, entry.page.url.startswith("https"), analysis.sketch)
        )
        fingerprints = self._fingerprints(entry, analysis)
        entry.page.fingerprints = [fingerprint.rpartition(" ")[2] for fingerprint in fingerprints]
        if self.all_registered is not None:
            self.all_registered.update(map(hash, fingerprints))
            if len(self.all_registered) > MAX_REGISTERED:
                self.all_registered = None
        for fingerprint in fingerprints:
            self._index.write(self._spaces.content, fingerprint, holder)

    def unregister(self, entry: Entry) -> None:
        site = hostname_of(entry.host).removeprefix("www.")
        for fingerprint in entry.page.fingerprints:
            self._index.write(self._spaces.content, f"{site} {fingerprint}", None)
        entry.page.fingerprints = []

    async def name_heir(self, canonical: Entry, duplicate: Entry) -> None:
        heirs = await self._heirs(canonical)
        if len(heirs) < HEIRS_KEPT and duplicate.name not in heirs:
            self._index.write(
                self._spaces.twins, canonical.name, "\n".join([*heirs, duplicate.name]).encode()
            )

    async def wake_heirs(self, canonical: Entry) -> None:
        """The content has left its canonical, so look whether a duplicate still has it."""
        if heirs := await self._heirs(canonical):
            self._index.write(self._spaces.twins, canonical.name, None)
            for ref, heir in (await self._frontier.find([split_name(name) for name in heirs])).items():
                if heir.page.state == "duplicate" and not self._frontier.job_for(ref):
                    self._frontier.put(heir, Lane.DISCOVERY, FIRST)

    async def _heirs(self, canonical: Entry) -> list[str]:
        found = await self._index.read(self._spaces.twins, [canonical.name])
        return found.get(canonical.name, b"").decode().splitlines()


async def off_loop_if_long(compare: Callable[..., T], *texts: str) -> T:
    return await asyncio.to_thread(compare, *texts) if sum(map(len, texts)) > 100_000 else compare(*texts)
