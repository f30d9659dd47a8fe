"""The last version delivered of each page, and the events that replace it."""

import logging
from collections.abc import Callable, Hashable, Sequence

from msgspec.structs import replace

from googlebotlike.frontier.outbox import Outbox
from googlebotlike.frontier.write_buffer import WriteBuffer
from googlebotlike.page.model import Analysis
from googlebotlike.policy.verdict import Event
from googlebotlike.store.records import (
    Document,
    Entry,
    Spaces,
    gone,
    pack,
    pack_evidence,
    unpack,
    unpack_evidence,
)
from googlebotlike.wording import iso_time

logger = logging.getLogger(__name__)

_AS_ANALYSED = """content_type language description published modified structured_data kind markdown
    template_lines kinds""".split()


class Documents:
    def __init__(
        self,
        writes: WriteBuffer,
        spaces: Spaces,
        outbox: Outbox,
        wall_clock: Callable[[], float],
        count: Callable[[str], None],
        on_event: Callable[[Entry], None],
    ) -> None:
        self._writes, self._space, self._outbox = writes, spaces.documents, outbox
        self._wall_clock, self._count, self._evidence = wall_clock, count, spaces.evidence
        self._on_event = on_event

    async def read(self, name: str) -> Document | None:
        return (await self.read_many([name])).get(name)

    async def read_many(self, names: Sequence[str]) -> dict[str, Document]:
        found = await self._writes.read(self._space, names)
        return {name: unpack(packed) for name, packed in found.items()}

    async def read_evidence(self, name: str) -> str:
        return unpack_evidence((await self._writes.read(self._evidence, [name])).get(name))

    def keep_evidence(self, entry: Entry, analysis: Analysis) -> None:
        """Of the text that was last delivered."""
        self._writes.write(self._evidence, entry.name, pack_evidence(analysis.evidence))

    def add(
        self, delivery: Hashable, entry: Entry, event: Event, reason: str, analysis: Analysis, final_url: str
    ) -> Document:
        page, at = entry.page, iso_time(self._wall_clock())
        status, title, text = page.fetches[-1].status, analysis.title, analysis.text
        more = {name: getattr(analysis, name) for name in _AS_ANALYSED}
        document = Document(
            page.url, event.value, status, title, text, page.truncated, at, reason, final_url, **more
        )
        return self._emit(delivery, entry, document)

    def complete(self, entry: Entry, document: Document, analysis: Analysis) -> None:
        """Give a document of an earlier release what is now known of the same text. That is no event."""
        more = {name: getattr(analysis, name) for name in _AS_ANALYSED if name != "template_lines"}
        self._writes.write(self._space, entry.name, pack(replace(document, **more)))

    def remove(self, delivery: Hashable, entry: Entry, status: int) -> Document:
        """The page already has its new state and reason."""
        page = entry.page
        reason = f"{page.state}: {page.reason}"
        self._writes.write(self._evidence, entry.name, None)
        return self._emit(delivery, entry, gone(page.url, status, reason, page.target, self._wall_clock()))

    def _emit(self, delivery: Hashable, entry: Entry, document: Document) -> Document:
        logger.debug("%s is %s: %s", document.url, document.event, document.reason)
        packed = pack(document)
        self._writes.write(self._space, entry.name, packed)
        self._writes.log_change(packed)
        self._outbox.mark(delivery, entry.name)
        self._count(f"event/{document.event}")
        self._on_event(entry)
        return document
