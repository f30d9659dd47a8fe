"""The records that the crawl keeps only for the report. Each is written only when it has changed."""

import struct
from collections.abc import Sequence

from googlebotlike.frontier.write_buffer import WriteBuffer
from googlebotlike.store.records import Entry, Spaces
from googlebotlike.urls import digest


class AuditRecords:
    """Each method is for a page whose job is about to be recorded."""

    def __init__(self, writes: WriteBuffer, spaces: Spaces) -> None:
        self._writes, self._spaces = writes, spaces

    def set_audit(self, entry: Entry, audit: bytes) -> None:
        """An empty one removes the page's record."""
        self._set(self._spaces.audits, entry, audit or None)

    def set_listed(self, sitemap: Entry, keys: Sequence[int]) -> None:
        self._set(self._spaces.listed, sitemap, struct.pack(f"<{len(keys)}q", *keys))

    def set_edit(self, entry: Entry, edit: bytes) -> None:
        self._writes.write(self._spaces.edits, entry.name, edit or None)

    def _set(self, space: str, entry: Entry, record: bytes | None) -> None:
        version = 0 if record is None else digest(record)
        if version != entry.page.audit_digest:
            entry.page.audit_digest = version
            self._writes.write(space, entry.name, record)
