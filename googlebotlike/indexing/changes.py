"""Compares what a page says now with the version that was last delivered."""

import asyncio
import logging
from collections.abc import Callable
from weakref import WeakKeyDictionary

from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.job import Job
from googlebotlike.indexing.documents import Documents
from googlebotlike.indexing.revisits import note_fetch
from googlebotlike.indexing.visit import Comparison, Visit
from googlebotlike.page.difference import Difference, Version, compare
from googlebotlike.page.edits import pack_edit
from googlebotlike.page.model import EXTRACTOR_VERSION, Analysis
from googlebotlike.policy.blocks import is_replaced
from googlebotlike.policy.noise import SECOND_LOOK_DELAY, ChangeVerdict, PageNoise, judge_change
from googlebotlike.policy.verdict import Event
from googlebotlike.runtime.analyser import off_loop_if_long
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.store.records import Entry

logger = logging.getLogger(__name__)


class ChangeDetector:
    def __init__(
        self,
        documents: Documents,
        frontier: Frontier,
        lifecycle: Lifecycle,
        now: Callable[[], float],
        mode_of: Callable[[str], str],
    ) -> None:
        """`mode_of` gives the setting CHANGES for a URL."""
        self._documents, self._frontier, self._lifecycle, self._now = documents, frontier, lifecycle, now
        self._mode_of = mode_of
        self._looks: WeakKeyDictionary[Job, int] = WeakKeyDictionary()

    async def compare(self, visit: Visit, analysis: Analysis) -> Comparison:
        page = visit.page
        if not page.is_indexed:
            return Comparison("it was found" if visit.is_first else "it can be indexed now")
        found = await self.compare_content(visit.entry, analysis, visit)
        if found.look_again:
            return found
        if found.change and self._mode_of(page.url) != "items":
            return found
        if page.version and visit.version and page.version != visit.version:
            return Comparison("what the spider makes of it has changed", found.replaced)
        if page.redeliver and (last := await self._documents.read(visit.entry.name)):
            return Comparison(last.reason, found.replaced, by_site=False, repeats=Event(last.event))
        return Comparison(None, found.replaced, presumed_noise=found.presumed_noise)

    async def compare_content(
        self, entry: Entry, analysis: Analysis, visit: Visit | None = None
    ) -> Comparison:
        """For an indexed page. Only a visit adds to its history; without one, a doubt is a change."""
        page = entry.page
        if analysis.digest == page.digest and page.extractor == EXTRACTOR_VERSION:
            page.noise = None if visit else page.noise
            return Comparison()
        old = await self._documents.read(entry.name)
        if old is None:
            return Comparison("it was found", by_site=False)
        same_text = (old.title, old.text) == (analysis.title, analysis.text)
        if page.extractor != EXTRACTOR_VERSION:
            change = None if same_text else "this release reads it better, or it has changed"
            if same_text and visit:
                self._documents.complete(entry, old, analysis)
        elif self._mode_of(page.url) == "exact" or not (analysis.title or analysis.text or old.text):
            change = "it differs"
        else:
            was = old.title, old.text, await self._documents.read_evidence(entry.name)
            difference = await off_loop_if_long(
                _compare, *was, analysis.title, analysis.text, analysis.evidence
            )
            verdict = self._judge(visit, difference) if visit else ChangeVerdict(difference.reason)
            if not (change := verdict.change):
                return Comparison(look_again=bool(verdict.look_again), presumed_noise=verdict.presumed)
        replaced = bool(change) and is_replaced(old.text or old.title, analysis.text or analysis.title)
        edit = pack_edit(f"{old.title}\n{old.text}", f"{analysis.title}\n{analysis.text}") if change else b""
        return Comparison(change, replaced, by_site=page.extractor == EXTRACTOR_VERSION, edit=edit)

    def _judge(self, visit: Visit, difference: Difference) -> ChangeVerdict:
        entry, history = visit.entry, visit.page.noise or PageNoise()
        # A spider has had its response, or is about to, and a rendering costs too much to repeat.
        look = self._looks.get(visit.job, 0) if visit.is_link and not visit.as_served else None
        verdict = judge_change(
            difference, history, self._frontier.queue(entry.host).state.noise, entry.key, look=look
        )
        entry.page.noise = history if history.parts else None
        if verdict.look_again:
            logger.debug("%s gets a second look: %s", entry.page.url, verdict.look_again)
        return verdict

    async def look_again(self, visit: Visit) -> None:
        """Have the page fetched once more before its visit is recorded."""
        job = visit.job
        self._looks[job] = self._looks.get(job, 0) + 1
        self._lifecycle.count("second_looks")
        note_fetch(visit.page, visit.response, "to be looked at again", self._now())
        with self._frontier.parked(job):
            await asyncio.sleep(SECOND_LOOK_DELAY)
        if self._frontier.holds(job):
            job.send_back(None)


def _compare(*parts: str) -> Difference:
    return compare(Version(*parts[:3]), Version(*parts[3:]))
