"""Before a good page is reported gone, checks that its host has not simply shut us out."""

import asyncio
import re
from dataclasses import dataclass, field

from scrapy import Request

from googlebotlike import signals
from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.queues import HostQueue, Job
from googlebotlike.crawl.session import Session
from googlebotlike.http.meta import MAX_BYTES
from googlebotlike.http.responses import INDEXED_TYPES, media_type, redirect_target
from googlebotlike.page.model import Analysis
from googlebotlike.policy.blocks import after_block_seen, is_block, keep_witness
from googlebotlike.urls import Target, digest, locate

REFUSALS = frozenset(range(400, 500)) - {410}  # firewalls pick all sorts, but 410 is always meant
REFUSED = 0  # the likeness of all refusals; see likeness_of for that of pages
PATIENCE = 10.0  # seconds to wait for the crawl's own revisits to clear a host
MANY_SUSPECTS = 5
_VARYING = re.compile(r"(?<!\S)[^\s\d/]*[\d/]\S*")


@dataclass
class _Trial:
    since: float
    suspects: set[int] = field(default_factory=set)
    well: set[int] = field(default_factory=set)  # pages that answered as before, after it began
    verdict: asyncio.Task[bool] | None = None


class BlockWatch:
    def __init__(self, session: Session, frontier: Frontier) -> None:
        self._session, self._frontier = session, frontier
        self._trials: dict[str, dict[int, _Trial]] = {}

    def note_well(self, job: Job, likeness: int | None = None) -> None:
        """An indexed page answered with content."""
        host = job.entry.host
        for suspected, trial in self._trials.get(host, {}).items():
            if suspected != likeness:
                trial.well.add(job.entry.key)
        queue = self._frontier.queue(host)
        if queue.state and likeness is None:
            keep_witness(queue.state.witnesses, job.entry.key, job.entry.page.url)
            if (block := queue.state.block) and host not in self._trials:
                block.well += 1
                # A firewall may let the odd page through.
                if block.well >= min(3, len(queue.state.witnesses)):
                    self._lift(queue)

    def is_run_of_refusals(self, job: Job, status: int) -> bool:
        """For a page that was never indexed: a block may also begin in the middle of a first crawl."""
        queue = self._frontier.queue(job.entry.host)
        queue.refusals += status in (401, 403)
        return status in (401, 403) and queue.refusals >= MANY_SUSPECTS

    async def blocks_us(self, job: Job, request: Request, likeness: int, reason: str) -> bool:
        """For an indexed page that now refuses us, or has become something else altogether."""
        queue = self._frontier.queue(job.entry.host)
        block = queue.state.block if queue.state else None
        now, day = self._session.now(), self._session.config.day
        if block and block.confirmed and now < block.until + day:
            return False
        if block and now < block.until:
            return True
        if likeness != REFUSED:
            self.note_well(job, likeness)
        trial = self._trials.setdefault(queue.host, {}).setdefault(likeness, _Trial(now))
        trial.suspects.add(job.entry.key)
        trial.verdict = trial.verdict or asyncio.create_task(
            self._hold(trial, queue, request, likeness, reason)
        )
        return await asyncio.shield(trial.verdict)

    async def _hold(self, trial: _Trial, queue: HostQueue, like: Request, likeness: int, reason: str) -> bool:
        try:
            blocked = await self._hear(trial, queue, like, likeness)
        finally:
            trials = self._trials[queue.host]
            del trials[likeness]
            if not trials:
                del self._trials[queue.host]
        if blocked is None or not queue.state:
            return True  # no verdict, so the pages wait for another visit
        if not blocked:
            queue.refusals = -10 * MANY_SUSPECTS  # a private section, which is not worth many witnesses
            self._lift(queue)
            return False
        known = queue.state.block
        since = known if known and not known.confirmed else None
        block = queue.state.block = after_block_seen(
            since, reason, self._session.config.day, self._session.now()
        )
        self._frontier.save(queue)
        self._session.count("blocks")
        self._tell(queue, True, reason)
        return not block.confirmed

    async def _hear(self, trial: _Trial, queue: HostQueue, like: Request, likeness: int) -> bool | None:
        session = self._session

        def cleared() -> bool:
            return len(trial.well - trial.suspects) >= 2 * len(trial.suspects)

        while (
            not cleared() and len(trial.suspects) < MANY_SUSPECTS and session.now() < trial.since + PATIENCE
        ):
            held = sum(len(other.suspects) for other in self._trials[queue.host].values())
            if session.stopping or not (queue.line or queue.more or queue.active > held):
                break
            await asyncio.sleep(0.05)
        if cleared():
            return False
        witnesses = dict(sorted(queue.state.witnesses.items())) if queue.state else {}
        turned, well = witnesses.keys() & trial.suspects, witnesses.keys() & trial.well - trial.suspects
        unheard = [key for key in witnesses if key not in turned and key not in well]
        while (verdict := is_block(len(turned), len(well), len(unheard))) is None:
            key = unheard.pop(0)
            try:
                if session.stopping:
                    return None
                if await session.robots.allows(witnesses[key], like):
                    (turned if await self._has_turned(witnesses[key], like, likeness) else well).add(key)
            except Exception:
                return None
        return verdict

    async def _has_turned(self, url: str, like: Request, likeness: int) -> bool:
        request = self._session.side_request(url, like)
        request.meta[MAX_BYTES] = self._session.config.max_bytes
        if url.split("/")[:3] == like.url.split("/")[:3] and b"Authorization" in like.headers:
            request.headers[b"Authorization"] = like.headers[b"Authorization"]
        response = await self._session.fetch(request)
        if target := redirect_target(response):
            return likeness_of_target(target) == likeness
        if not 200 <= response.status < 300 or media_type(response.headers) not in INDEXED_TYPES:
            return likeness == REFUSED and response.status != 410
        if likeness == REFUSED:
            return False
        analysis = await self._session.analyse(response)
        refresh = analysis.refresh and likeness_of_target(locate(analysis.refresh.url))
        return likeness in (likeness_of(analysis), refresh)

    def _lift(self, queue: HostQueue) -> None:
        if queue.state and queue.state.block:
            queue.state.block, queue.unsaved = None, True
            self._tell(queue, False, "its pages answer again")

    def _tell(self, queue: HostQueue, active: bool, detail: str) -> None:
        send = self._session.crawler.signals.send_catch_log
        send(signals.host_condition, host=queue.host, kind="blocked", active=active, detail=detail)


def likeness_of(analysis: Analysis) -> int:
    """Equal for copies of one challenge page, whatever ids, addresses and times they show."""
    return digest(_VARYING.sub("", f"{analysis.title}\n{analysis.text[:2000]}").encode()) or 1


def likeness_of_target(target: Target) -> int:
    """Equal for redirects to one challenge or login page, whatever their queries say of the way back."""
    return digest(target.url.partition("?")[0].encode()) or 1
