"""Notes a fetch in its page's record, and plans the next one."""

from scrapy.http import Response

from googlebotlike.config import Config
from googlebotlike.frontier.host_queue import HostQueue
from googlebotlike.http.responses import body_size
from googlebotlike.policy.budget import refresh_allowance
from googlebotlike.policy.recrawl import History, plan_visit
from googlebotlike.store.records import Entry, Fetch, Page

FETCHES_KEPT = 5


def note_fetch(page: Page, response: Response | None, result: str, now: float) -> None:
    if response is None:
        fetch = Fetch(now, 0, 0, 0, result)
    else:
        latency = response.request.meta.get("download_latency", 0) if response.request else 0
        fetch = Fetch(now, response.status, round(latency * 1000), body_size(response), result)
    page.fetches = [*page.fetches[1 - FETCHES_KEPT :], fetch]


def plan_revisit(
    entry: Entry,
    queue: HostQueue,
    config: Config,
    now: float,
    *,
    changed: bool | None = None,
    missing: bool = False,
    hub: bool = False,
) -> float:
    page, state = entry.page, queue.state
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


def retry_time(failing_since: float, config: Config, now: float) -> float:
    """After an error: soon at first, then as long again as the errors have lasted."""
    return now + min(max(now - failing_since, config.tiers[0]), config.tiers[-1])


def plan_retry(page: Page, config: Config, now: float) -> float:
    page.failing_since = page.failing_since or now
    page.due = retry_time(page.failing_since, config, now)
    page.tier, page.why_due = page.tier or config.tiers[0], "to try again after an error"
    return page.due
