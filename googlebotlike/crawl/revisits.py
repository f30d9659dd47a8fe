"""Notes a fetch in its page's record, and plans the next one."""

from scrapy.http import Response

from googlebotlike.config import Config
from googlebotlike.crawl.queues import HostQueue
from googlebotlike.policy.budget import refresh_allowance
from googlebotlike.policy.pace import is_passing_fault
from googlebotlike.policy.recrawl import History, plan_visit
from googlebotlike.store.records import Entry, Fetch, HostState, Page

FETCHES_KEPT = 5


def state_of(status: int) -> str:
    """The state of a URL that gave no page."""
    if status in (404, 410):
        return "not_found"
    if status in (401, 403):
        return "forbidden"
    if is_passing_fault(status):
        return "server_error"
    return "redirect" if 300 <= status < 400 else "client_error"


def note_fetch(page: Page, response: Response | None, result: str, now: float) -> None:
    if response is None:
        fetch = Fetch(now, 0, 0, 0, result)
    else:
        latency = response.request.meta.get("download_latency", 0) if response.request else 0
        fetch = Fetch(now, response.status, round(latency * 1000), len(response.body), result)
    page.fetches = [*page.fetches[1 - FETCHES_KEPT :], fetch]


def plan_revisit(
    entry: Entry,
    queue: HostQueue,
    config: Config,
    now: float,
    *,
    changed: bool | None,
    missing: bool,
    hub: bool,
) -> float:
    page, state = entry.page, queue.state or HostState()
    state.mean_weight += 0.02 * (entry.weight - state.mean_weight)
    page.history = page.history or History()
    plan = plan_visit(
        page.history,
        state.changes,
        directory=page.url.partition("?")[0].rstrip("/").rpartition("/")[0],
        changed=changed,
        now=now,
        importance=(entry.weight + 0.05) / (state.mean_weight + 0.05) * queue.popularity**0.25,
        hub=hub,
        missing=missing,
        fetches_per_day=refresh_allowance(state.budget),
        tiers=config.tiers,
    )
    page.tier, page.due, page.why_due = plan.tier, plan.due, plan.reason
    return plan.due


def plan_retry(page: Page, config: Config, now: float) -> float:
    """After an error: soon at first, then as long again as the errors have lasted."""
    page.failing_since = page.failing_since or now
    page.due = now + min(max(now - page.failing_since, config.tiers[0]), config.tiers[-1])
    page.tier, page.why_due = page.tier or config.tiers[0], "to try again after an error"
    return page.due
