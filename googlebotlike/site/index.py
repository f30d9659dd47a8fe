"""The last version delivered of each page, and the events that change it."""

import time
from collections.abc import Sequence
from typing import Any

from msgspec import structs

from googlebotlike.crawl.delivery import Delivery
from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.queues import Job
from googlebotlike.crawl.session import Session
from googlebotlike.page.model import Analysis
from googlebotlike.policy.blocks import keep_witness
from googlebotlike.store.records import Document, Entry, pack, unpack
from googlebotlike.wording import iso_time

RECENT_SECONDS = 2.0


class Index:
    def __init__(self, session: Session, frontier: Frontier, delivery: Delivery) -> None:
        self._session, self._frontier, self._delivery = session, frontier, delivery
        self._recent: dict[tuple[str, str], bytes | None] = {}
        self._older: dict[tuple[str, str], bytes | None] = {}
        self._recent_since = 0.0

    def write(self, space: str, key: str, value: bytes | None) -> None:
        if time.monotonic() - self._recent_since > RECENT_SECONDS:
            self._older, self._recent, self._recent_since = self._recent, {}, time.monotonic()
        self._recent[space, key] = self._frontier.batch.records[space, key] = value

    async def read(self, space: str, keys: Sequence[str]) -> dict[str, bytes]:
        """Sees our own writes that have not reached the store, up to the moment it returns."""
        found = await self._session.store.get(space, keys)
        for writes in (self._older, self._recent):
            found |= {key: writes[space, key] or b"" for key in keys if (space, key) in writes}
        return {key: value for key, value in found.items() if value}

    async def document(self, name: str) -> Document | None:
        found = await self.read(self._frontier.spaces.documents, [name])
        return unpack(found[name]) if found else None

    def add(self, job: Job, event: str, reason: str, analysis: Analysis, final_url: str) -> dict[str, Any]:
        entry, page = job.entry, job.entry.page
        queue = self._frontier.queue(entry.host)
        queue.refusals = min(0, queue.refusals)
        if queue.state:
            keep_witness(queue.state.witnesses, entry.key, page.url)
        status, at = page.fetches[-1].status, iso_time(self._session.now())
        title, text = analysis.title, analysis.text
        return self._emit(
            job, entry, Document(page.url, event, status, title, text, page.truncated, at, reason, final_url)
        )

    def remove(self, job: Job, entry: Entry, status: int) -> dict[str, Any]:
        """The page, which need not be the job's own, already has its new state and reason."""
        page = entry.page
        if state := self._frontier.queue(entry.host).state:
            state.witnesses.pop(entry.key, None)
        reason = f"{page.state}: {page.reason}"
        at = iso_time(self._session.now())
        gone = Document(page.url, "gone", status, "", "", False, at, reason, page.target or page.url)
        return self._emit(job, entry, gone)

    def _emit(self, job: Job, entry: Entry, document: Document) -> dict[str, Any]:
        packed = pack(document)
        self.write(self._frontier.spaces.documents, entry.name, packed)
        self._frontier.batch.changes.append(packed)
        self._delivery.expect(entry.name)
        job.emitted += (entry.name,)
        self._session.count(f"event/{document.event}")
        return structs.asdict(document)
