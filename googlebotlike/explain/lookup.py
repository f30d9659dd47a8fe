"""Finds the entry for a typed URL, under whichever key the crawl gave it."""

from contextlib import suppress

from googlebotlike.indexing.operations import find_request
from googlebotlike.store.base import Store
from googlebotlike.store.records import Entry, RunSettings
from googlebotlike.urls import BadUrl, Target, locate, sitemap_key


def find_entry(store: Store, crawler: str, target: Target, settings: RunSettings) -> Entry | None:
    page, sitemap = (target.host, target.key), (target.host, sitemap_key(target.key))
    found = store.find(crawler, [page, sitemap])
    # A sitemap that is also linked to has two entries, of which the link's says little.
    if page in found and (sitemap not in found or found[page].page.state == "indexed"):
        return found[page]
    return found.get(sitemap) or (find_request(store, crawler, target) if settings.own_requests else None)


def known_look_alikes(store: Store, crawler: str, target: Target) -> list[str]:
    """Known URLs that differ only in the scheme, a `www.` or a closing slash."""
    path, mark, query = target.url.split("/", 3)[3].partition("?")
    bare, stem = target.host.removeprefix("www."), path.removesuffix("/")
    refs = []
    for origin in (f"{scheme}://{host}" for scheme in ("https", "http") for host in (bare, f"www.{bare}")):
        for spelling in (stem, f"{stem}/"):
            with suppress(BadUrl):
                other = locate(f"{origin}/{spelling}{mark}{query}")
                refs.append((other.host, other.key))
    return sorted(entry.page.url for entry in store.find(crawler, refs).values())
