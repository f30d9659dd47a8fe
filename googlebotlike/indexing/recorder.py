"""Writes down a visit's verdict: the page's state, its event, what it teaches about its host, and its next visit.

Nothing here waits, so all that one call writes lands in one commit.
"""

import logging
from collections.abc import Callable

from googlebotlike import signals
from googlebotlike.config import Config
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.http.meta import TRUNCATED
from googlebotlike.http.responses import body_size, header
from googlebotlike.indexing.audit_records import AuditRecords
from googlebotlike.indexing.discovery import Discovery
from googlebotlike.indexing.documents import Documents
from googlebotlike.indexing.duplicates import Duplicates
from googlebotlike.indexing.link_graph import LinkGraph
from googlebotlike.indexing.pruning import USEFUL, Pruner
from googlebotlike.indexing.revisits import note_fetch, plan_retry, plan_revisit
from googlebotlike.indexing.visit import Visit
from googlebotlike.page.model import EXTRACTOR_VERSION, Analysis
from googlebotlike.policy import budget, host_template, validators
from googlebotlike.policy.lastmod import LISTING_WEEK, check_claim
from googlebotlike.policy.verdict import TRANSITIONS, Event, Evidence, PageState
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.store.records import Entry, HostState, Lane

logger = logging.getLogger(__name__)

_OFTEN_PASSING = (PageState.NOT_FOUND, PageState.SOFT_404, PageState.FORBIDDEN, PageState.CLIENT_ERROR)


class Recorder:
    """Each method is for a job that the frontier still holds."""

    def __init__(
        self,
        config: Config,
        frontier: Frontier,
        documents: Documents,
        duplicates: Duplicates,
        graph: LinkGraph,
        audits: AuditRecords,
        discovery: Discovery | None,
        pruner: Pruner,
        lifecycle: Lifecycle,
        now: Callable[[], float],
    ) -> None:
        self._config, self._frontier, self._documents, self._duplicates = (
            config,
            frontier,
            documents,
            duplicates,
        )
        self._graph, self._discovery, self._pruner = graph, discovery, pruner
        self._audits, self._lifecycle, self._now = audits, lifecycle, now

    def record(self, visit: Visit, evidence: Evidence) -> None:
        entry, page, verdict, change = visit.entry, visit.page, visit.verdict, visit.comparison.change
        takes_state, event = TRANSITIONS[page.is_indexed, evidence]
        if takes_state:
            page.state, page.reason = verdict.state, verdict.reason
            page.target = verdict.target.url if verdict.target else ""
        else:
            page.reason = f"kept, though the last fetch failed: {verdict.reason}"
        if evidence is Evidence.NONE:
            return self._record_fault(visit, page.state if takes_state else "kept")
        changed = bool(change) if event is Event.CHANGED and visit.comparison.by_site else None
        event = None if event is Event.CHANGED and not change else event
        result = (event or "unchanged") if page.is_indexed else page.state
        page.held, page.recheck, page.redeliver = "", False, False
        if visit.response:
            self._note_answer(visit, result, changed)
        self._note_for_report(visit, event)
        if event is Event.GONE:
            self._unindex(visit, entry, visit.status)
        elif event and change:
            assert visit.analysis and visit.response
            page.digest = visit.analysis.digest
            document = self._documents.add(
                visit.job,
                entry,
                visit.comparison.repeats or event,
                change,
                visit.analysis,
                visit.response.url,
            )
            visit.events.append(document)
        if page.is_indexed and visit.analysis:
            is_first_reading = event is Event.NEW or page.extractor != EXTRACTOR_VERSION
            if is_first_reading and visit.analysis.content_type == "text/html":
                host_template.learn(self._host(visit).repeated, visit.analysis.outskirts)
            self._note_content(visit, visit.analysis, is_news=event is not None)
        if visit.is_link:
            self.record_links(visit)
        return self._close(visit, result, self._plan(visit, changed, just_gone=event is Event.GONE))

    def record_links(self, visit: Visit) -> None:
        """For a spider's own request, this follows once its callback has yielded them."""
        page, moved_to = visit.page, visit.verdict.target if visit.verdict.permanent else None
        if visit.analysis:
            if self._discovery and visit.is_link:
                self._discovery.follow(visit)
            else:
                self._graph.credit(visit.entry, visit.links)
        if visit.analysis or not page.is_indexed:
            links = [(moved_to.key, 1.0)] if moved_to else [(link.key, link.weight) for link in visit.links]
            self._graph.set_links(visit.entry, [key for key, _ in links], [weight for _, weight in links])
        if visit.response and not page.is_sitemap:
            self._pruner.learn(visit)

    def demote(self, visit: Visit, loser: Entry, reason: str) -> None:
        """Another page has the loser's content, and is to be its canonical."""
        job = self._frontier.job_for(loser.ref)
        if not self._frontier.queue(loser.host).is_leased or not visit.is_link:
            # Its holder may be judging it this moment, so that worker is asked to look again.
            self._frontier.update(loser, recheck=True)
            return self._frontier.fetch_soon(loser)
        self._frontier.update(loser, state=PageState.DUPLICATE, reason=reason, target=visit.page.url)
        self._unindex(visit, loser, loser.page.fetches[-1].status)
        self._frontier.update(loser, fingerprints=[])
        if not job:
            self._frontier.move(loser, Lane.REFRESH, max(loser.rank, self._now() + self._config.day))
        return None

    def hold(self, visit: Visit) -> None:
        """The brake holds the turn, so nothing changes until the host is looked at again."""
        page, now, block = visit.page, self._now(), self._host(visit).block
        page.held = f"{visit.verdict.state}: {visit.verdict.reason}"
        page.due = max(block.until if block else 0, now + self._config.tiers[0])
        page.why_due = "its event is held back, since much of the host has turned at once"
        note_fetch(page, visit.response, "held back", now)
        self._close(visit, "held_back", page.due)

    def leave_unrendered(self, visit: Visit) -> None:
        """What we know of the page came from its scripts, so its bare HTML must not replace that."""
        entry, now = visit.entry, self._now()
        note_fetch(entry.page, visit.response, "not rendered", now)
        queue = self._frontier.queue(entry.host)
        self._close(
            visit,
            "not_rendered",
            plan_revisit(entry, queue, self._config, now, missing=not entry.page.is_indexed),
        )

    def _record_fault(self, visit: Visit, result: str) -> None:
        if visit.page.state is PageState.SERVER_ERROR:
            budget.note_yield(self._host(visit).budget, wasted=True)
        note_fetch(visit.page, visit.response, visit.verdict.reason, self._now())
        self._close(visit, result, plan_retry(visit.page, self._config, self._now()))

    def _note_answer(self, visit: Visit, result: str, changed: bool | None) -> None:
        page, response, host, now = visit.page, visit.response, self._host(visit), self._now()
        assert response
        note_fetch(page, response, result, now)
        page.not_modified = page.not_modified + 1 if response.status == 304 else 0
        if response.status < 400:
            page.failing_since, host.last_good = None, now
        if visit.is_first and not page.is_sitemap:
            budget.note_yield(host.budget, wasted=page.state not in USEFUL)
        if page.in_sitemap and page.listed_at < now - 2 * LISTING_WEEK:
            page.in_sitemap, page.lastmod = False, None
        if page.lastmod and changed is not None:
            check_claim(host.honesty, page.lastmod_moved, changed)
        page.lastmod_moved = False
        if analysis := visit.analysis:
            # Only now, or a 304 could later hide content that was never delivered.
            before = (page.etag, page.last_modified)
            page.etag = header(response, b"ETag")[:1000]
            page.last_modified = validators.believable(header(response, b"Last-Modified")[:100], now)
            if changed and not visit.as_served and not page.through_redirect:
                host.validators = validators.after_change(
                    host.validators, before, (page.etag, page.last_modified)
                )
            page.size, page.truncated = body_size(response), TRUNCATED in response.flags
            page.unavailable_after = analysis.directives.unavailable_after
            page.directives = analysis.directives.words
            page.googlebot_directives = analysis.googlebot_directives.words
            self._lifecycle.announce(
                signals.page_read, entry=visit.entry, response=response, analysis=visit.as_served or analysis
            )

    def _note_for_report(self, visit: Visit, event: Event | None) -> None:
        if (visit.analysis or not visit.page.is_indexed) and not visit.page.is_sitemap:
            self._audits.set_audit(visit.entry, visit.analysis.audit if visit.analysis else b"")
        if event in (Event.CHANGED, Event.GONE):
            self._audits.set_edit(visit.entry, visit.comparison.edit if event is Event.CHANGED else b"")

    def _note_content(self, visit: Visit, analysis: Analysis, *, is_news: bool) -> None:
        page = visit.page
        if page.extractor != EXTRACTOR_VERSION:
            page.digest, page.extractor, is_news = analysis.digest, EXTRACTOR_VERSION, True
        if is_news:
            self._documents.keep_evidence(visit.entry, analysis)
        if visit.comparison.presumed_noise:
            page.etag = page.last_modified = ""  # a 304 would not show whether that part holds still
        if is_news or visit.is_borrowed or not page.fingerprints:
            self._duplicates.register(visit.entry, analysis)
        page.version = visit.version or page.version

    def _unindex(self, visit: Visit, entry: Entry, status: int) -> None:
        if entry.page.state is not PageState.DUPLICATE or entry is not visit.entry:
            self._duplicates.unregister(entry)
        entry.page.fingerprints = []  # a duplicate's may be its canonical's by now
        self._frontier.queue(entry.host).state.canaries.pop(entry.key, None)
        visit.events.append(self._documents.remove(visit.job, entry, status))

    def _plan(self, visit: Visit, changed: bool | None, *, just_gone: bool) -> float:
        entry, page, config, now = visit.entry, visit.page, self._config, self._now()
        doubtful = just_gone and page.state in _OFTEN_PASSING and visit.status != 410
        if doubtful and page.history:
            page.history.tier = 0.0  # how long it stood still says nothing about how long it will be away
        hub = page.is_start or (bool(visit.new_links) and not visit.is_first)
        # A noindex page is still worth reading for its links.
        missing = not (
            page.is_indexed or (page.state in (PageState.NOINDEX, PageState.FOLLOW_ONLY) and visit.links)
        )
        queue = self._frontier.queue(entry.host)
        due = plan_revisit(entry, queue, config, now, changed=changed, missing=missing, hub=hub)
        if doubtful:
            due, page.why_due = (
                min(due, now + max(config.day / 24, config.tiers[0])),
                "to confirm that it is gone",
            )
        elif page.state is PageState.BLOCKED_BY_ROBOTS:
            due = min(due, now + config.robots_ttl)  # asking the rules again costs no fetch
        elif page.is_indexed and page.unavailable_after and page.unavailable_after > now:
            due = min(due, page.unavailable_after)
        return due

    def _close(self, visit: Visit, result: str, due: float) -> None:
        page = visit.page
        page.due = min(due, visit.due_by)
        logger.debug("%s: %s (%s), next in %.0f s", page.url, result, page.reason, page.due - self._now())
        self._lifecycle.count(f"{'sitemap' if page.is_sitemap else 'result'}/{result}")
        self._graph.seen[visit.entry.key] = True
        self._frontier.record(visit.job, Lane.REFRESH, page.due)

    def _host(self, visit: Visit) -> HostState:
        return self._frontier.queue(visit.entry.host).state
