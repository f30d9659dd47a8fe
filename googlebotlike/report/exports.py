"""The rows of `export` that need the link graph."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from googlebotlike.page.audit import Outlinks, unpack_audit
from googlebotlike.report.graph import Inlinks
from googlebotlike.report.table import GOOD, UrlTable, key_of
from googlebotlike.store.base import Store
from googlebotlike.store.listing import Row, entries_with_hosts, known_url
from googlebotlike.store.records import Spaces, name_of, unpack

_STEP = 500  # pages whose records are read together


def _read(store: Store, crawler: str) -> tuple[UrlTable, Inlinks]:
    table = UrlTable()
    for entry, host in entries_with_hosts(store, crawler):
        table.add(entry, *host.state_of(entry))
    table.close()
    return table, Inlinks(store, crawler, table)


def all_urls(store: Store, crawler: str) -> Iterator[Row]:
    """A URL that a running crawl finds meanwhile has no depth or inlinks yet."""
    (table, graph), spaces = _read(store, crawler), Spaces(crawler)
    entries = entries_with_hosts(store, crawler)
    while some := list(islice(entries, _STEP)):
        audits = store.get(spaces.audits, [entry.name for entry, _ in some if entry.page.fetches])
        titles = {name: unpack_audit(record).title for name, record in audits.items()}
        others = [entry.name for entry, _ in some if entry.page.state in GOOD and entry.name not in titles]
        titles |= {name: unpack(packed).title for name, packed in store.get(spaces.documents, others).items()}
        numbers = table.numbers_of(np.array([entry.key for entry, _ in some], np.int64)).tolist()
        for (entry, host), number in zip(some, numbers, strict=True):
            yield known_url(entry, *host.state_of(entry)) | {
                "title": titles.get(entry.name),
                "depth": graph.depth(number) if number >= 0 else None,
                "inlinks": graph.inlinks(number) if number >= 0 else None,
            }


def all_links(store: Store, crawler: str) -> Iterator[Row]:
    table, graph = _read(store, crawler)
    urls = table.urls
    pages = (number for number, url in enumerate(urls) if url.state != "redirect" and not url.is_sitemap)
    while some := {name_of(urls[number].host, urls[number].key): number for number in islice(pages, _STEP)}:
        audits = store.get(Spaces(crawler).audits, list(some))
        for name, number in some.items():
            outlinks = unpack_audit(audits[name]).outlinks() if name in audits else None
            for target, text, state in _links_of(table, graph.targets(number), urls[number].host, outlinks):
                yield {
                    "source": urls[number].url,
                    "target": target,
                    "anchor_text": text,
                    "target_state": state,
                }


def _links_of(
    table: UrlTable, targets: list[int], host: str, outlinks: Outlinks | None
) -> Iterator[tuple[str, str | None, str]]:
    elsewhere: dict[int, str] = {}
    unknown = []
    for address, text in outlinks.external.items() if outlinks else ():
        if (number := table.number_of(address)) is None:
            unknown.append((address, text, "external"))
        else:
            elsewhere[number] = text
    ours = [table.urls[number] for number in targets if table.urls[number].host == host]
    # The key that a project's own request is stored under is not its URL's.
    texts: Sequence[str | None] = (
        outlinks.anchor_texts([key_of(url.url) for url in ours]) if outlinks else [None] * len(ours)
    )
    yield from ((url.url, text, url.state) for url, text in zip(ours, texts, strict=True))
    for number in dict.fromkeys([*targets, *elsewhere]):
        if (url := table.urls[number]).host != host:
            yield url.url, elsewhere.get(number), url.state
    yield from unknown
