"""Compares what a page says now with the version that was last delivered."""

from googlebotlike.indexing.documents import Documents
from googlebotlike.indexing.visit import Comparison, Visit
from googlebotlike.page.change import material_change
from googlebotlike.page.edits import pack_edit
from googlebotlike.page.model import EXTRACTOR_VERSION, Analysis
from googlebotlike.policy.blocks import is_replaced
from googlebotlike.policy.verdict import Event
from googlebotlike.runtime.analyser import off_loop_if_long
from googlebotlike.store.records import Entry


class ChangeDetector:
    def __init__(self, documents: Documents, mode: str) -> None:
        """`mode` is the setting CHANGES."""
        self._documents, self._mode = documents, mode

    async def compare(self, visit: Visit, analysis: Analysis) -> Comparison:
        page = visit.page
        if not page.is_indexed:
            return Comparison("it was found" if visit.is_first else "it can be indexed now")
        found = await self.compare_content(visit.entry, analysis)
        if found.change and self._mode != "items":
            return found
        if page.version and visit.version and page.version != visit.version:
            return Comparison("what the spider makes of it has changed", found.replaced)
        if page.redeliver and (last := await self._documents.read(visit.entry.name)):
            return Comparison(last.reason, found.replaced, by_site=False, repeats=Event(last.event))
        return Comparison(None, found.replaced)

    async def compare_content(self, entry: Entry, analysis: Analysis) -> Comparison:
        """For an indexed page."""
        page = entry.page
        if analysis.digest == page.digest:
            return Comparison()
        old = await self._documents.read(entry.name)
        if old is None:
            return Comparison("it was found", by_site=False)
        same_text = (old.title, old.text) == (analysis.title, analysis.text)
        if page.extractor != EXTRACTOR_VERSION:
            change = None if same_text else "this release reads it better, or it has changed"
        elif self._mode == "exact" or not (analysis.title or analysis.text or old.text):
            change = "it differs"
        else:
            change = await off_loop_if_long(
                material_change, old.title, old.text, analysis.title, analysis.text
            )
        replaced = bool(change) and is_replaced(old.text or old.title, analysis.text or analysis.title)
        edit = pack_edit(f"{old.title}\n{old.text}", f"{analysis.title}\n{analysis.text}") if change else b""
        return Comparison(change, replaced, by_site=page.extractor == EXTRACTOR_VERSION, edit=edit)
