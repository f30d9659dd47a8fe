"""Learns which URLs of a host are traps or mere variants, and refuses them. Only with PRUNE."""

import logging
from collections.abc import Callable

from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.job import Job
from googlebotlike.frontier.requeue import Requeuer
from googlebotlike.indexing.visit import Visit
from googlebotlike.policy import parameters, traps
from googlebotlike.policy.verdict import PageState, Verdict
from googlebotlike.store.records import RECURRING, Entry, Lane
from googlebotlike.urls import locate

logger = logging.getLogger(__name__)

USEFUL = (PageState.INDEXED, PageState.NOINDEX, PageState.FOLLOW_ONLY, PageState.REDIRECT)


class Pruner:
    def __init__(
        self, frontier: Frontier, requeuer: Requeuer, count: Callable[[str], None], *, enabled: bool
    ) -> None:
        self._frontier, self._requeuer, self._count, self._enabled = frontier, requeuer, count, enabled

    def refusal(self, entry: Entry) -> Verdict | None:
        """For a URL that is only linked to, and was never fetched. A variant's verdict names its plain form."""
        page, host = entry.page, self._frontier.queue(entry.host).state
        linked = page.source in ("link", RECURRING) and not (page.is_start or page.in_sitemap)
        if not (self._enabled and linked) or page.fetches:
            return None
        if reason := traps.refusal(host.traps, page.url, page.depth):
            return Verdict(PageState.TRAP, reason)
        if redundant := parameters.redundant(host.parameters, page.url):
            return Verdict(PageState.DUPLICATE, redundant.reason, locate(redundant.url))
        return None

    def set_aside(self, job: Job, verdict: Verdict, lane: Lane) -> None:
        """Record a job unfetched. A page that was fetched before keeps its state."""
        page = job.entry.page
        logger.debug("%s is refused: %s", page.url, verdict.reason)
        if page.history is None:
            page.state, page.reason = verdict.state, verdict.reason
            page.target = verdict.target.url if verdict.target else ""
        self._count(f"refused/{verdict.state}")
        self._frontier.record(job, lane)

    def share(self, host: str, url: str) -> float:
        """The part of its weight that a new URL keeps."""
        return traps.share(self._frontier.queue(host).state.traps, url) if self._enabled else 1.0

    def learn(self, visit: Visit) -> None:
        """The page has its new state."""
        if not self._enabled:
            return
        page, analysis, host = visit.page, visit.analysis, self._frontier.queue(visit.entry.host).state
        if visit.is_first:
            new_links = [link.url for link in visit.new_links]
            traps.learn(host.traps, page.url, analysis, wasted=page.state not in USEFUL, new_links=new_links)
        if analysis and analysis.text and not analysis.shell:
            parameters.learn(host.parameters, page.url, page.cluster or analysis.text_digest)
        if traps.reprieved(host.traps) | parameters.reprieved(host.parameters):
            logger.debug(
                "A guess about %s proved wrong, so its refused URLs are queued again", visit.entry.host
            )
            self._requeuer.lane(visit.entry.host, Lane.GUESSED)
