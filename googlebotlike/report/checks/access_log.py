"""Joins the real Googlebot's visits, from an access log, with what the crawl knows of each URL."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from statistics import median_low

from googlebotlike.report.inventory import Inventory
from googlebotlike.report.model import GooglebotVisits
from googlebotlike.report.table import GOOD
from googlebotlike.urls import BadUrl, hostname_of, locate
from googlebotlike.verification.access_log import MAX_PAGE, LineCounts, read_hits
from googlebotlike.verification.tally import Check, googlebot_fetches
from googlebotlike.wording import counted

UNVISITED, WASTE = "unvisited_by_googlebot", "googlebot_waste"
_FRUITLESS = ("duplicate", "trap", "soft_404", "noindex")  # though they answer 200


def check_access_logs(
    inventory: Inventory, origin: str, paths: Sequence[str], check: Check
) -> GooglebotVisits:
    lines, days = LineCounts(), set[str]()
    hostname = hostname_of(locate(origin).host)
    hits = (hit for path in paths for hit in read_hits(path, lines, hostname, days))
    fetches, results = googlebot_fetches(hits, check)
    dates = sorted(_dates(days))
    visits = GooglebotVisits(
        origin,
        dates[0] if dates else None,
        dates[-1] if dates else None,
        sum(count for *_, count in fetches),
        results["fake"],
        results["unknown"],
        lines.unreadable,
    )
    findings = inventory.findings
    unverified = f"{counted(visits.unverified_hits, 'hit')} could not be verified; `verify` says why."
    for kind in (UNVISITED, WASTE):
        if not fetches:
            why = f"The log has no verified hit of Googlebot on {hostname}."
            findings.not_run[kind] = f"{why} {unverified}" if visits.unverified_hits else why
            continue
        del findings.not_run[kind]
        if visits.unverified_hits:
            findings.partial[kind] = unverified
    if fetches:
        _check_unvisited(inventory, visits, _check_waste(inventory, visits, fetches))
    return visits


def _check_waste(
    inventory: Inventory, visits: GooglebotVisits, fetches: list[tuple[str, str, int]]
) -> set[int]:
    """Returns the URLs that Googlebot got an answer from."""
    table, visited = inventory.table, set()
    by_state: Counter[str] = Counter()
    wasted: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for page, status, count in fetches:
        try:
            url = locate(visits.origin + page if page.startswith("/") else page).url
        except BadUrl:
            by_state["unknown"] += count
            continue
        number = table.number_of(url)
        state = "unknown" if number is None else table.urls[number].state
        by_state[str(state)] += count
        is_answered = status.startswith("2") or status == "304"
        if is_answered and number is not None:
            visited.add(number)
        if page != "/robots.txt" and (state in _FRUITLESS or not is_answered):
            why = table.urls[number].reason if number is not None and is_answered else f"HTTP {status}"
            wasted[table.adopt(url, "unknown", "only the access log names it")][why] += count
    for number, whys in wasted.items():
        detail = "; ".join(
            f"{counted(count, 'fetch', 'fetches')}: {why}" for why, count in whys.most_common()
        )
        inventory.findings.add(WASTE, number, detail)
    inventory.findings.rank[WASTE] = {number: whys.total() for number, whys in wasted.items()}
    visits.hits_by_state = dict(by_state.most_common())
    return visited


def _check_unvisited(inventory: Inventory, visits: GooglebotVisits, visited: set[int]) -> None:
    pages = {
        number: url
        for number, url in enumerate(inventory.table.urls)
        # The log's reader cuts longer paths.
        if url.state in GOOD
        and url.url.startswith(f"{visits.origin}/")
        and len(url.url) <= len(visits.origin) + MAX_PAGE
    }
    visits.pages, visits.pages_fetched = len(pages), len(visited & pages.keys())
    if not pages:
        inventory.findings.not_run[UNVISITED] = f"The crawl has indexed no page of {visits.origin}."
        return
    usual = median_low(url.weight for url in pages.values())
    for number, url in pages.items():
        if number not in visited and (url.weight >= 0.99 * usual or url.in_sitemap):
            linked = f"{counted(inventory.graph.inlinks(number), 'link')} to it"
            inventory.findings.add(UNVISITED, number, linked + ", and a sitemap lists it" * url.in_sitemap)


def _dates(days: set[str]) -> Iterator[str]:
    for day in days:
        with suppress(ValueError):
            yield datetime.strptime(day, "%d/%b/%Y").date().isoformat()
