"""The report's lists of URLs, whole and in order: one for each kind of finding and of change."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from googlebotlike.report.changes import EVENTS, Period
from googlebotlike.report.inventory import Inventory
from googlebotlike.report.kinds import KINDS

FIXED = "fixed"
NAMES = (*KINDS, *EVENTS, FIXED)


def details(inventory: Inventory, period: Period, name: str) -> Mapping[int, str]:
    """What is said of each URL of a list, by its number."""
    if name in KINDS:
        return inventory.findings.found[name]
    if name in EVENTS:
        return period.pages[name]
    titles = defaultdict(list)
    for kind, difference in period.findings.items():
        for number in difference.fixed:
            titles[number].append(KINDS[kind].title)
    return {number: f"no longer under: {'; '.join(kinds)}" for number, kinds in titles.items()}


def groups(inventory: Inventory, kind: str) -> list[list[int]]:
    """The URLs of each host that share a detail: the largest group first, and its most important URL."""
    alike, urls, found = defaultdict(list), inventory.table.urls, inventory.findings.found[kind]
    for number in sorted(found, key=lambda number: urls[number].weight, reverse=True):
        alike[urls[number].host, found[number]].append(number)
    return sorted(alike.values(), key=len, reverse=True)


def in_order(inventory: Inventory, name: str, said: Mapping[int, str]) -> list[int]:
    """The most important first."""
    if name in KINDS and KINDS[name].grouped:
        return [number for group in groups(inventory, name) for number in group]
    urls, rank = inventory.table.urls, inventory.findings.rank.get(name)
    return sorted(said, key=rank.__getitem__ if rank else lambda number: urls[number].weight, reverse=True)


def rows(inventory: Inventory, period: Period, name: str) -> Iterator[dict[str, Any]]:
    """Where a fault is mended in links, one row for each page to edit."""
    urls, said = inventory.table.urls, details(inventory, period, name)
    for number in in_order(inventory, name, said):
        row = {"url": urls[number].url, "state": urls[number].state, "detail": said[number]}
        if name in KINDS and KINDS[name].mended_in_links:
            links = [(urls[page].url, urls[link].url) for page, link in inventory.graph.links_to(number)]
            for page, link in links or [("", "")]:
                yield row | {"linked_from": page, "link": link, "crawler": inventory.crawler}
        else:
            yield row | {"crawler": inventory.crawler}
