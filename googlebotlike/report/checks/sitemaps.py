"""What sitemaps list, against what the crawl found there."""

import numpy as np

from googlebotlike.report.findings import Findings
from googlebotlike.report.graph import Inlinks
from googlebotlike.report.table import WAITING, Url, UrlTable
from googlebotlike.store.base import Store
from googlebotlike.store.listing import HostFacts
from googlebotlike.store.records import ANNOUNCED, Page, Spaces
from googlebotlike.urls import origin_of

OUR_GUESS = "sitemap_guess"  # in the report, the state of a /sitemap.xml that nobody named and is not there
_MISSING = ("not_found", "soft_404")
_EXCLUDED = (*_MISSING, "noindex", "redirect", "blocked_by_robots", "duplicate", "forbidden", "client_error")


def is_read(url: Url) -> bool:
    return url.state == "sitemap" and not url.reason.startswith("it is not a sitemap")


def check_sitemap(number: int, url: Url, page: Page, host: HostFacts, findings: Findings) -> None:
    if is_read(url) or url.state in WAITING or url.state == "out_of_scope" or page.source == ANNOUNCED:
        return
    is_usual = page.source == "robots.txt" and url.url == f"{origin_of(url.url)}/sitemap.xml"
    if is_usual and "/sitemap.xml" not in (host.robots(origin_of(url.url)).text or ""):
        url.state, url.reason = OUR_GUESS, f"nothing names it, but it is the usual place: {url.reason}"
    else:
        findings.add("sitemap_errors", number, url.reason)


def update_listings(store: Store, crawler: str, table: UrlTable) -> None:
    """A page's own record is slow to notice that it was dropped. The sitemaps' records know at once."""
    sitemaps = {number for number, url in enumerate(table.urls) if url.is_sitemap and is_read(url)}
    lists = {
        number: keys for number, keys in table.records(store, Spaces(crawler).listed) if number in sitemaps
    }
    if lists and len(lists) == len(sitemaps):
        listed_in = {
            number: table.urls[sitemap].url
            for sitemap, keys in lists.items()
            for number in table.numbers_of(np.frombuffer(keys, "<i8")).tolist()
        }
        for number, url in enumerate(table.urls):
            url.in_sitemap, url.sitemap = number in listed_in, listed_in.get(number, "")


def check_listed(table: UrlTable, graph: Inlinks, findings: Findings) -> None:
    for number, url in enumerate(table.urls):
        if url.in_sitemap:
            where = f"listed in {url.sitemap or 'a sitemap'}"
            if url.state in _EXCLUDED:
                findings.found["sitemap_exclusions"][number] = f"{url.reason}; {where}"
            if not (url.is_start or url.state in _MISSING or graph.inlinks(number)):
                findings.found["sitemap_orphans"][number] = where
