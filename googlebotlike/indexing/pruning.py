"""Learns which URLs of a host are traps, mere variants or waste, and refuses them. Only with PRUNE."""

import logging
from collections.abc import Callable

from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.job import Job
from googlebotlike.frontier.requeue import Requeuer
from googlebotlike.indexing.visit import Visit
from googlebotlike.policy import parameters, traps, waste
from googlebotlike.policy.verdict import PageState, Verdict
from googlebotlike.policy.waste import Outcome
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
        """For a URL that is only linked to, and is not indexed. A variant's verdict names its plain form."""
        page, host = entry.page, self._frontier.queue(entry.host).state
        linked = page.source in ("link", RECURRING) and not (page.is_start or page.in_sitemap)
        # A known page leaves the refresh lane only when something has asked for it.
        is_wanted = page.is_indexed or page.recheck or (page.fetches and entry.lane is Lane.DISCOVERY)
        if not (self._enabled and linked) or is_wanted:
            return None
        if reason := waste.refusal(host.waste, page.url, page.referrer, is_revisit=bool(page.fetches)):
            return Verdict(PageState.LOW_VALUE, reason)
        if page.fetches:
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
        if not self._enabled:
            return 1.0
        return min(traps.share(self._frontier.queue(host).state.traps, url), waste.share(url))

    def learn(self, visit: Visit) -> None:
        """The page has its new state."""
        if not self._enabled:
            return
        page, analysis, host = visit.page, visit.analysis, self._frontier.queue(visit.entry.host).state
        new_links = [link.url for link in visit.new_links]
        waste.learn(host.waste, page.url, page.referrer, _outcome_of(visit), new_links)
        if visit.is_first:
            traps.learn(host.traps, page.url, analysis, wasted=page.state not in USEFUL, new_links=new_links)
        if analysis and analysis.text and not analysis.shell:
            parameters.learn(host.parameters, page.url, page.cluster or analysis.text_digest)
        if traps.reprieved(host.traps) | parameters.reprieved(host.parameters) | waste.reprieved(host.waste):
            logger.debug(
                "A guess about %s proved wrong, so its refused URLs are queued again", visit.entry.host
            )
            self._requeuer.lane(visit.entry.host, Lane.GUESSED)


def _outcome_of(visit: Visit) -> Outcome:
    page, analysis = visit.page, visit.analysis
    if page.is_indexed:
        return Outcome.NOTHING if waste.is_other_view(page.url, page.declared_canonical) else Outcome.CONTENT
    if visit.verdict.permanent and page.target != page.referrer:
        return Outcome.CONTENT  # it may be the only way to its target
    if page.state is PageState.NOINDEX and analysis and analysis.directives.nofollow:
        return Outcome.DEAD_END
    return Outcome.NOTHING
