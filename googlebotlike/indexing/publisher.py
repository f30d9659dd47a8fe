"""Lets a page's events out once they are committed, and again if they were not delivered."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Any

from scrapy import Request
from scrapy.http import Response

from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.outbox import Outbox
from googlebotlike.indexing.documents import Documents
from googlebotlike.indexing.page_limits import RunLimit
from googlebotlike.indexing.visit import PageResult, Visit
from googlebotlike.policy.verdict import Event
from googlebotlike.store.items import item_of
from googlebotlike.store.records import Document, name_of, split_name
from googlebotlike.urls import locate

logger = logging.getLogger(__name__)


class Publisher:
    def __init__(
        self,
        frontier: Frontier,
        documents: Documents,
        outbox: Outbox,
        count: Callable[[str], None],
        signal_gone: Callable[[Document], Awaitable[BaseException | None]],
        process_item: Callable[[Any, Response], Awaitable[None]] | None,
        limit: RunLimit,
        *,
        replays_by_fetching: bool,
        markdown: bool,
    ) -> None:
        """`process_item` is for a spider whose items are these events. `signal_gone` returns a handler's error."""
        self._frontier, self._documents, self._outbox, self._count = frontier, documents, outbox, count
        self._signal_gone, self._process_item = signal_gone, process_item
        self._limit, self._replays_by_fetching, self._markdown = limit, replays_by_fetching, markdown

    async def publish(self, visit: Visit) -> PageResult:
        job, page = visit.job, visit.page
        for document in [document for document in visit.events if not self._limit.take()]:
            visit.events.remove(document)
            self._outbox.withhold(job, name_of(*locate(document.url)[1:]))
        with self._frontier.parked(job):
            if not await self._outbox.cleared_to_send(job):
                visit.events.clear()
        for document in visit.events:
            await self._announce(job, document)
        event = next((Event(document.event) for document in visit.events if document.url == page.url), None)
        state, reason = (
            (visit.verdict.state, visit.verdict.reason)
            if self._frontier.holds(job)
            else (page.state, page.reason)
        )
        return PageResult(state, reason, event, visit.analysis, visit.events)

    async def _announce(self, delivery: Hashable, document: Document) -> None:
        if document.event == Event.GONE and (error := await self._signal_gone(document)):
            self._outbox.fail(delivery, f"a page_gone handler raised {error!r}")

    async def replay(self, names: Sequence[str]) -> None:
        entries = await self._frontier.find([split_name(name) for name in names])
        documents = await self._documents.read_many(names)
        sending = []
        for name in names:
            if self._outbox.is_delivering(name):
                continue  # a newer event is on its way
            logger.debug("Delivering %s again", name)
            entry, document = entries.get(split_name(name)), documents.get(name)
            is_gone = document and document.event == Event.GONE
            # What a spider makes of a page is not stored, so it needs the page again.
            if entry and (entry.page.request is not None or (self._replays_by_fetching and not is_gone)):
                self._frontier.update(entry, redeliver=True)
                self._frontier.fetch_soon(entry)
                document = document if is_gone else None
            if document and not self._limit.take():
                break
            self._count("replayed")
            if document:
                stand_in = Request(document.url, meta={"verbatim_url": True})
                self._outbox.mark(stand_in, name)
                sending.append(self._send(document, stand_in))
            else:
                self._outbox.dismiss(name)
        await asyncio.gather(*sending)

    async def _send(self, document: Document, stand_in: Request) -> None:
        taken = False
        try:
            if await self._outbox.cleared_to_send(stand_in):
                await self._announce(stand_in, document)
                if self._process_item:
                    item = item_of(document, markdown=self._markdown)
                    await self._process_item(item, Response(document.url, request=stand_in))
                taken = True
        finally:
            self._outbox.finish(stand_in, taken=taken)
