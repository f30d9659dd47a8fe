"""Ranks the pages that match, and describes each as a result."""

from collections.abc import Sequence

from msgspec import Struct

from googlebotlike.policy.soft404_urls import is_home
from googlebotlike.search.index import SearchIndex
from googlebotlike.search.snippets import allowed_length, snippet
from googlebotlike.store.base import Store
from googlebotlike.store.records import Entry, Spaces, split_name, unpack

CANDIDATES = 1000  # chosen by the importance they were indexed with, then ranked by today's
SITELINKS = 6


class Sitelink(Struct):
    url: str
    title: str


class SearchResult(Struct):
    url: str
    title: str
    snippet: str
    score: float
    sitelinks: list[Sitelink]


def boost_of(entry: Entry) -> float:
    """Importance settles close calls: a hundred times the average adds a sixth to a score."""
    return float((1 + max(entry.weight, 0.0)) ** 0.04)


def find_results(
    index: SearchIndex, store: Store, crawler: str, terms: Sequence[str], limit: int
) -> list[SearchResult]:
    matches = index.best(terms, max(limit, CANDIDATES)) if terms else {}
    entries = store.find(crawler, [split_name(name) for name in matches]).values()
    scores = {entry.name: matches[entry.name] * boost_of(entry) for entry in entries}
    results = []
    for entry in sorted(entries, key=lambda entry: (-scores[entry.name], entry.page.url))[:limit]:
        page, document = entry.page, unpack(index.documents([entry.name])[entry.name])
        shown = snippet(document.text, terms, allowed_length(page.directives))
        is_front = is_home(page.url) or (
            page.source in ("seed", "redirect") and not page.depth and page.url.endswith("/")
        )
        links = _sitelinks(index, store, crawler, entry) if is_front else []
        results.append(SearchResult(page.url, document.title or page.url, shown, scores[entry.name], links))
    return results


def _sitelinks(index: SearchIndex, store: Store, crawler: str, home: Entry) -> list[Sitelink]:
    """The indexed pages of its host that it links to, by their importance and the link's prominence."""
    from googlebotlike.policy.pagerank import unpack_links  # brings in numpy, which most searches can spare

    links = dict(
        zip(*unpack_links(store.get(Spaces(crawler).links, [home.name]).get(home.name, b"")), strict=True)
    )
    linked = store.find(crawler, [(home.host, key) for key in links if key != home.key]).values()
    indexed = [entry for entry in linked if entry.page.state == "indexed"]
    best = sorted(indexed, key=lambda entry: -entry.weight * links[entry.key])[:SITELINKS]
    documents = index.documents([entry.name for entry in best])
    return [
        Sitelink(entry.page.url, unpack(documents[entry.name]).title or entry.page.url)
        for entry in best
        if entry.name in documents
    ]
