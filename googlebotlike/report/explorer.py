"""The data behind the page's table of URLs. Every text in it is a position in one list of strings."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from googlebotlike.report import lists
from googlebotlike.report.facts import CrawlerFacts, Report
from googlebotlike.report.figures import period, readable
from googlebotlike.report.health import Host
from googlebotlike.report.kinds import KINDS
from googlebotlike.store.records import Entry, Lane

MOST_URLS = 100_000
HUGE, SAMPLE = 500_000, 20_000  # past the first, the table is a sample anyway, and a small one is quicker
LISTED_SHARE = 0.75  # of that, what the lists may take before the most important other URLs get a place
MOST_LINKS = 300_000  # to URLs whose links need mending; and as many again to all others
_STEP = 2000


class _Strings(dict[str, int]):
    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


def fair_share(sizes: Sequence[int], budget: int) -> int:
    """The highest cap on each size that keeps their sum within a budget."""
    ascending = np.sort(np.array(sizes, np.int64))
    spent_before = np.cumsum(ascending) - ascending
    caps = (budget - spent_before) // np.arange(len(sizes), 0, -1)
    over = np.flatnonzero(caps < ascending)
    return int(caps[over[0]]) if len(over) else budget


class Explorer:
    def __init__(self, report: Report) -> None:
        self._strings = _Strings({"": 0})
        self.rows: list[tuple[Any, ...]] = []  # what the table shows
        self.stories: list[tuple[Any, ...]] = []  # the rest, in the same order
        self.lists: dict[str, dict[str, list[int]]] = {
            name: {"rows": [], "details": []} for name in lists.NAMES
        }
        self.left_out = 0  # of the crawl's URLs
        sizes = [len(part.inventory.table.urls) for part in report.parts]
        most = MOST_URLS if sum(sizes) <= HUGE else SAMPLE
        for part, size in zip(report.parts, sizes, strict=True):
            room = min(size, fair_share(sizes, most))
            self._add(part, room, MOST_LINKS * room // max(1, min(sum(sizes), most)))
        self.strings = list(map(readable, self._strings))

    def _add(self, part: CrawlerFacts, room: int, most_links: int) -> None:
        inventory, text = part.inventory, self._strings
        urls, graph = inventory.table.urls, inventory.graph
        said = {name: lists.details(inventory, part.period, name) for name in lists.NAMES}
        ordered = {name: lists.in_order(inventory, name, said[name]) for name in said}
        chosen = _choose(part, list(ordered.values()), room)
        places = {number: place for place, number in enumerate(chosen, len(self.rows))}
        self.left_out += inventory.table.stored - sum(number < inventory.table.stored for number in chosen)
        for name, numbers in ordered.items():
            kept = [number for number in numbers if number in places]
            self.lists[name]["rows"] += [places[number] for number in kept]
            self.lists[name]["details"] += [text[said[name][number]] for number in kept]

        to_mend = {
            n for name, kind in KINDS.items() if kind.mended_in_links for n in said[name] if n in places
        }
        caps = [
            fair_share([graph.inlinks(number) for number in some], most_links)
            for some in (places.keys() - to_mend, to_mend)
        ]
        crawler, hosts = text[inventory.crawler], {host.host: host for host in inventory.hosts}
        for number, entry in _with_entries(part, chosen):
            url, fetches = urls[number], entry.page.fetches if entry else []
            self.rows.append(
                (
                    text[url.url],
                    text[url.state],
                    text[url.reason],
                    text[url.title],
                    fetches[-1].status if fetches else None,
                    graph.depth(number),
                    graph.inlinks(number),
                    round(entry.priority, 3) if entry else None,
                    crawler,
                )
            )
            referrers = [text[urls[page].url] for page in graph.referrers(number, caps[number in to_mend])]
            story = self._story(entry, url.in_sitemap, hosts.get(url.host)) if entry else ()
            self.stories.append((referrers, *story))

    def _story(self, entry: Entry, in_sitemap: bool, host: Host | None) -> tuple[Any, ...]:
        page, text = entry.page, self._strings
        return (
            text[page.source],
            text[page.referrer],
            int(in_sitemap),
            [
                (int(each.at), each.status, each.milliseconds, each.size, text[each.result])
                for each in page.fetches
            ],
            text[page.directives],
            text[page.googlebot_directives],
            text[page.declared_canonical],
            text[page.target],
            text[page.rendering],
            int(entry.rank) if entry.lane is Lane.REFRESH else 0,
            text[page.why_due],
            text[period(page.tier) if page.tier else ""],
            text[_standing(host) if host else ""],
        )


def _standing(host: Host) -> str:
    return f"{host.condition.capitalize()}{host.cause and ': '}{host.cause}; {host.robots}."


def _choose(part: CrawlerFacts, ordered: list[list[int]], room: int) -> list[int]:
    """The most important first. Where not all fit, each list has its share."""
    urls = part.inventory.table.urls
    weights = np.array([url.weight for url in urls])
    is_chosen = np.full(len(urls), len(urls) <= room)
    by_weight = np.argsort(-weights, kind="stable")
    if len(urls) > room:
        cap = fair_share([len(numbers) for numbers in ordered], int(LISTED_SHARE * room))
        for numbers in ordered:
            is_chosen[numbers[:cap]] = True
        is_chosen[by_weight[~is_chosen[by_weight]][: room - is_chosen.sum()]] = True
    chosen: list[int] = by_weight[is_chosen[by_weight]].tolist()
    return chosen


def _with_entries(part: CrawlerFacts, numbers: list[int]) -> Iterator[tuple[int, Entry | None]]:
    inventory, waiting = part.inventory, iter(numbers)
    urls = inventory.table.urls
    while refs := {number: (urls[number].host, urls[number].key) for number in islice(waiting, _STEP)}:
        found = inventory.store.find(inventory.crawler, list(refs.values()))
        yield from ((number, found.get(ref)) for number, ref in refs.items())
