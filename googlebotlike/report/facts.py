"""Sums the crawlers' inventories up into all that the report says."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from googlebotlike.page.edits import unpack_edit
from googlebotlike.report import lists
from googlebotlike.report.changes import EVENTS, MOST_EVENTS, Period
from googlebotlike.report.health import CONDITIONS
from googlebotlike.report.inventory import Inventory
from googlebotlike.report.kinds import KINDS, SEVERITIES
from googlebotlike.report.model import (
    Changes,
    CheckResult,
    Example,
    Facts,
    Finding,
    FindingChange,
    GooglebotVisits,
    PageChange,
    Tier,
)
from googlebotlike.report.states import count_states
from googlebotlike.report.table import GOOD, WAITING
from googlebotlike.report.timeline import read_traffic
from googlebotlike.store.base import Store
from googlebotlike.store.records import name_of
from googlebotlike.wording import counted

EXAMPLES = 50
REFERRERS = 5
HOSTS_SHOWN = 50
DEEPEST_COUNTED = 10
# The kinds whose URLs cost fetches of their own. No URL is under two of them.
_WASTEFUL = (
    "broken_links",
    "client_errors",
    "server_errors",
    "soft_404s",
    "duplicates",
    "duplicate_parameters",
)


class CrawlerFacts(NamedTuple):
    """One crawler's share of a report."""

    inventory: Inventory
    period: Period


class Report(NamedTuple):
    facts: Facts
    parts: list[CrawlerFacts]


def gather(
    store: Store,
    crawlers: Sequence[str],
    *,
    since: float | None = None,
    more_checks: Callable[[list[Inventory]], GooglebotVisits | None] = lambda inventories: None,
    most_events: int | None = MOST_EVENTS,
) -> Report:
    """Only reads the store. `more_checks` adds those that need the network or a log."""
    inventories = [Inventory(store, crawler) for crawler in crawlers]
    googlebot = more_checks(inventories)
    parts = [CrawlerFacts(inventory, Period(inventory, since, most_events)) for inventory in inventories]
    states = count_states(url for each in inventories for url in islice(each.table.urls, each.table.stored))
    hosts = [host for inventory in inventories for host in inventory.hosts]
    # By host, the gravest that any crawler met.
    conditions = {
        host.host: host.condition
        for host in sorted(hosts, key=lambda host: -CONDITIONS.index(host.condition))
    }
    checks = [_check(kind, inventories) for kind in KINDS]
    notes = [
        check.note for check in checks if check.kind == "googlebot_differences" and "save time" in check.note
    ]
    if waiting := sum(state.urls for state in states if state.state in WAITING):
        notes.append(f"The crawl has yet to fetch {counted(waiting, 'URL')}, which no check covers.")
    facts = Facts(
        int(store.now()),
        list(crawlers),
        max(hosts, key=lambda host: host.urls).host if hosts else "",
        sum(state.urls for state in states),
        _ranked_findings(parts),
        notes,
        states,
        [
            Tier(*pair)
            for pair in sorted(sum((inventory.tiers for inventory in inventories), Counter()).items())
        ],
        read_traffic(store, crawlers),
        len(conditions),
        dict(Counter(conditions.values()).most_common()),
        heapq.nsmallest(HOSTS_SHOWN, hosts, key=lambda host: (CONDITIONS.index(host.condition), -host.urls)),
        checks,
        _changes(parts, is_last_run=since is None),
        _click_depths(inventories),
        googlebot,
    )
    return Report(facts, parts)


def _check(kind: str, inventories: list[Inventory]) -> CheckResult:
    each = [inventory.findings for inventory in inventories]
    gaps = [gap for one in each if (gap := one.not_run.get(kind) or one.partial.get(kind))]
    remarks = [one.remarks[kind] for one in each if kind in one.remarks]
    check = CheckResult(kind, KINDS[kind].title, "clean", " ".join(dict.fromkeys(gaps + remarks)))
    if any(one.found[kind] for one in each):
        check.result = "found"
    elif gaps:
        check.result = "partial" if any(one.ran(kind) for one in each) else "not_run"
    return check


def _ranked_findings(parts: list[CrawlerFacts]) -> list[Finding]:
    """By severity, and then by the importance of all the URLs concerned."""
    ranked = []
    for order, (name, kind) in enumerate(KINDS.items()):
        found = [(part.inventory, part.inventory.findings.found[name]) for part in parts]
        if not (urls := sum(len(numbers) for _, numbers in found)):
            continue
        harm = sum(
            sum([inventory.table.urls[number].weight for number in numbers]) for inventory, numbers in found
        )
        offered = [_examples(part, name) for part in parts]
        best = heapq.merge(*(examples for _, examples in offered), key=itemgetter(0), reverse=True)
        examples = [example for _, example in islice(best, EXAMPLES)]
        compared = [part.period.findings[name] for part in parts if name in part.period.findings]
        finding = Finding(
            name,
            kind.title,
            f"{kind.harm} {kind.remedy}",
            urls,
            sum(_total_waste(part.inventory, name) for part in parts),
            examples,
            sum(count for count, _ in offered) - len(examples),
            kind.severity,
            kind.remedy,
            sum(len(difference.new) for difference in compared) if compared else None,
        )
        ranked.append(
            (SEVERITIES.index(kind.severity), 0 if kind.severity == "critical" else -harm, order, finding)
        )
    return [finding for *_, finding in sorted(ranked)]


def _waste(inventory: Inventory, kind: str, numbers: Sequence[int] | dict[int, str]) -> int:
    if kind in _WASTEFUL:
        return sum([inventory.table.urls[number].wasted for number in numbers])
    known = inventory.findings.waste.get(kind)
    return sum([known.get(number, 0) for number in numbers]) if known else 0


def _total_waste(inventory: Inventory, kind: str) -> int:
    findings = inventory.findings
    return (
        findings.chain_waste if kind == "redirect_chains" else _waste(inventory, kind, findings.found[kind])
    )


def _examples(part: CrawlerFacts, kind: str) -> tuple[int, Iterator[tuple[float, Example]]]:
    """How many there are, and the first of them, each with what it is ranked by."""
    inventory = part.inventory
    found, urls, rank = (
        inventory.findings.found[kind],
        inventory.table.urls,
        inventory.findings.rank.get(kind),
    )
    if KINDS[kind].grouped:
        groups = lists.groups(inventory, kind)
        return len(groups), ((len(group), _example(part, kind, group)) for group in groups)
    score = rank.__getitem__ if rank else lambda number: urls[number].weight
    best = heapq.nlargest(EXAMPLES, found, key=score)
    return len(found), ((score(number), _example(part, kind, [number])) for number in best)


def _example(part: CrawlerFacts, kind: str, group: list[int]) -> Example:
    inventory, number = part.inventory, group[0]
    urls, graph, findings = inventory.table.urls, inventory.graph, inventory.findings
    example = Example(urls[number].url, findings.found[kind][number], inventory.crawler, len(group))
    example.wasted_fetches = _waste(inventory, kind, group)
    example.hops = findings.hops[number] if kind == "redirect_chains" else []
    example.alike = [urls[other].url for other in group[1 : 1 + REFERRERS]]
    example.is_new = kind in part.period.findings and not part.period.findings[kind].new.isdisjoint(group)
    if KINDS[kind].mended_in_links or kind in ("traps", "duplicate_parameters"):
        linking = heapq.nlargest(REFERRERS, graph.referrers(number), key=lambda page: urls[page].weight)
        example.referrers = sorted(urls[page].url for page in linking)
        example.referrer_count = graph.inlinks(number) if graph.exists or linking else None
        if not linking:
            ref = (urls[number].host, urls[number].key)
            entries = inventory.store.find(inventory.crawler, [ref]).values()
            example.referrers = [entry.page.referrer for entry in entries if entry.page.referrer]
    return example


def _changes(parts: list[CrawlerFacts], *, is_last_run: bool) -> Changes:
    periods = [part.period for part in parts]
    since = min((period.since for period in periods if period.since is not None), default=None)
    compared_at = min((period.compared_at for period in periods if period.compared_at), default=None)
    findings = []
    for name, kind in KINDS.items():
        each = [period.findings[name] for period in periods if name in period.findings]
        new, fixed = sum(len(one.new) for one in each), sum(one.fixed_count for one in each)
        if new or fixed:
            findings.append(FindingChange(name, kind.title, new, fixed))
    new, changed, gone = (sum(len(period.pages[event]) for period in periods) for event in EVENTS)
    pages = [
        change
        for event in EVENTS
        for change in islice((each for part in parts for each in _page_changes(part, event)), EXAMPLES)
    ]
    return Changes(
        None if since is None else int(since),
        is_last_run,
        new,
        changed,
        gone,
        pages,
        int(compared_at) if compared_at else None,
        findings,
        list(dict.fromkeys(note for period in periods for note in period.notes)),
    )


def _page_changes(part: CrawlerFacts, event: str) -> Iterator[PageChange]:
    inventory, reasons = part.inventory, part.period.pages[event]
    for number in heapq.nlargest(EXAMPLES, reasons, key=lambda number: inventory.table.urls[number].weight):
        url = inventory.table.urls[number]
        change = PageChange(url.url, event, url.title, reasons[number])
        if event == "changed":
            for packed in inventory.store.get(inventory.spaces.edits, [name_of(url.host, url.key)]).values():
                edit = unpack_edit(packed)
                change.removed, change.added, change.more_lines = edit.removed, edit.added, edit.more
        yield change


def _click_depths(inventories: list[Inventory]) -> dict[str, int]:
    depths: Counter[int] = Counter()
    for inventory in inventories:
        pairs = zip(
            inventory.table.urls, inventory.graph.depths if inventory.graph.exists else (), strict=False
        )
        depths.update(min(depth, DEEPEST_COUNTED) for url, depth in pairs if url.state in GOOD)
    names = {-1: "unlinked", DEEPEST_COUNTED: f"{DEEPEST_COUNTED}+"}
    in_order = sorted(depths, key=lambda depth: (depth < 0, depth))
    return {names.get(depth, str(depth)): depths[depth] for depth in in_order}
