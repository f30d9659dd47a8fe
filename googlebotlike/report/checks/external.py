"""The links to other sites and the images, which the crawl itself never fetches."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import chain
from typing import Literal, NamedTuple

from googlebotlike.page.audit import unpack_audit
from googlebotlike.report.inventory import Inventory
from googlebotlike.report.table import GOOD, WAITING
from googlebotlike.wording import counted

MOST_CHECKED = 10_000
LINKS, IMAGES = "broken_external_links", "broken_images"
_LIKE = "missing_titles"  # a check that needs the same records
_UNFETCHED = (*WAITING, "out_of_scope", "trap", "low_value", "blocked_by_robots", "unknown", "external")


class LinkResult(NamedTuple):
    verdict: Literal["sound", "broken", "silent", "unverified"]
    detail: str


# Takes URLs, each with the hosts of the pages that name it. It may leave some out.
Checker = Callable[[dict[str, set[str]]], dict[str, LinkResult]]


def check_external(inventories: list[Inventory], check: Checker) -> None:
    named = [_named(inventory) for inventory in inventories]
    mentions: Counter[str] = Counter()
    hosts: defaultdict[str, set[str]] = defaultdict(set)
    for inventory, by_kind in zip(inventories, named, strict=True):
        for url, pages in chain(by_kind[LINKS].items(), by_kind[IMAGES].items()):
            mentions[url] += len(pages)
            hosts[url].update(inventory.table.urls[page].host for page in pages)
    results = check({url: hosts[url] for url, _ in mentions.most_common(MOST_CHECKED)})
    # With no word from any other site, the fault is more likely our own network's.
    ours = {host.host for inventory in inventories for host in inventory.hosts}
    is_online = any(
        result.detail.startswith("HTTP") and url.split("/")[2] not in ours for url, result in results.items()
    )
    for inventory, by_kind in zip(inventories, named, strict=True):
        if why := inventory.findings.not_run.get(_LIKE):
            inventory.findings.not_run |= dict.fromkeys(by_kind, why)
        else:
            _apply(inventory, by_kind, results, is_online=is_online)


def _apply(
    inventory: Inventory,
    named: dict[str, dict[str, list[int]]],
    results: dict[str, LinkResult],
    *,
    is_online: bool,
) -> None:
    table, findings = inventory.table, inventory.findings
    for kind, by_url in named.items():
        del findings.not_run[kind]
        unverified: Counter[str] = Counter()
        for url, sources in by_url.items():
            verdict, detail = results.get(url) or LinkResult(
                "unverified", "past the limit of URLs or of time"
            )
            if url in results:
                number = table.adopt(url, "external", detail)
                inventory.graph.unstored.setdefault(number, []).extend(sources)
                if verdict == "broken" or (verdict == "silent" and is_online):
                    findings.found[kind][number] = detail
                    continue
            if verdict != "sound":
                unverified[detail.partition(",")[0][:80]] += 1
        findings.rank[kind] = {number: inventory.graph.inlinks(number) for number in findings.found[kind]}
        if unverified:
            gaps = findings.not_run if unverified.total() == len(by_url) else findings.partial
            why = "; ".join(f"{count:,} × {detail}" for detail, count in unverified.most_common(3))
            gaps[kind] = (
                f"{unverified.total():,} of {counted(len(by_url), 'URL')} could not be checked: {why}."
            )
        elif inventory.unaudited:
            findings.partial[kind] = findings.partial.get(_LIKE, "")


def _named(inventory: Inventory) -> dict[str, dict[str, list[int]]]:
    """By kind, the URLs of indexed pages' links and images, with those pages."""
    table = inventory.table
    named: dict[str, dict[str, list[int]]] = {LINKS: {}, IMAGES: {}}
    for page, record in table.records(inventory.store, inventory.spaces.audits):
        if table.urls[page].state in GOOD and inventory.findings.ran(_LIKE):
            outlinks = unpack_audit(record).outlinks()
            for url in outlinks.external:
                if (known := table.number_of(url)) is None or table.urls[known].state in _UNFETCHED:
                    named[LINKS].setdefault(url, []).append(page)
            for url in dict.fromkeys(outlinks.image_urls()):
                named[IMAGES].setdefault(url, []).append(page)
    return named
