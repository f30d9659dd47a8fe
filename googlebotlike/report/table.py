"""One crawler's URLs in memory, numbered, so that checks can compare them with each other."""

import sys
from collections.abc import Iterator
from itertools import compress, islice

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from googlebotlike.store.base import Store
from googlebotlike.store.records import ONE_OFF, Entry, split_name
from googlebotlike.urls import digest, key_form, locate

Numbers = NDArray[np.int64]

GOOD = frozenset({"indexed", "fetched"})  # the second is a project's own spider's word for it
WAITING = frozenset({"queued", "below_threshold"})
_FRUITLESS = frozenset({"not_found", "soft_404", "duplicate", "redirect", "forbidden", "client_error"})
_BY_HAND = ("submitted", "views")
_GIVEN = (*_BY_HAND, ONE_OFF)
_BLOCK = 5000  # records


class Url(Struct, gc=False):
    url: str
    host: str
    key: int
    state: str
    reason: str = ""
    weight: float = 0.0
    is_start: bool = False  # a seed, or where one redirects
    is_given: bool = False  # asked for in a way that the link graph does not show
    is_sitemap: bool = False
    in_sitemap: bool = False
    target: str = ""  # where it redirects, or the canonical chosen in its place
    wasted: int = 0  # those of its last fetches that gave nothing to index
    title: str = ""
    sitemap: str = ""  # one that lists it, where that is known


def key_of(url: str) -> int:
    """For a URL that has been located before."""
    return digest(key_form(url).encode())


class UrlTable:
    def __init__(self) -> None:
        self.urls: list[Url] = []
        self.stored = 0  # the URLs after these are not the crawl's: external ones, or named in a log
        self._requests: list[int] = []  # a project's own, whose keys are fingerprints

    def add(self, entry: Entry, state: str, reason: str) -> Url:
        page = entry.page
        url = Url(
            page.url,
            entry.host,
            entry.key,
            state,
            reason,
            entry.weight,
            page.is_start and page.source not in _BY_HAND,
            page.source in _GIVEN,
            page.is_sitemap,
            page.in_sitemap,
            page.target,
        )
        if page.source == "sitemap":
            url.sitemap = sys.intern(page.referrer)
        if state in _FRUITLESS:
            url.wasted = sum([fetch.result == state for fetch in page.fetches])
        if page.request is not None:
            self._requests.append(len(self.urls))
        self.urls.append(url)
        return url

    def close(self) -> None:
        """All the stored URLs are in, so they can be looked up."""
        urls = self.urls
        self.stored = len(urls)
        self._by_url = {url.key: number for number, url in enumerate(urls)}
        keys = np.array([url.key for url in urls], np.int64)
        self._by_key = np.argsort(keys)
        self._keys = keys[self._by_key]
        self._by_url |= {key_of(urls[number].url): number for number in self._requests}

    def number_of(self, url: str) -> int | None:
        return self._by_url.get(key_of(url))

    def adopt(self, url: str, state: str, reason: str) -> int:
        """The number of a URL, which is added with this state if the crawl does not know it."""
        number = self._by_url.setdefault(key_of(url), len(self.urls))
        if number == len(self.urls):
            self.urls.append(Url(*locate(url), state, reason))
        return number

    def numbers_of(self, keys: Numbers) -> Numbers:
        """-1 for a key that no stored URL has."""
        numbers = np.full(len(keys), -1)
        if self.stored:
            order = np.argsort(keys)  # a search for ascending keys stays in the processor's cache
            ascending = keys[order]
            places = np.searchsorted(self._keys, ascending).clip(max=self.stored - 1)
            numbers[order] = np.where(self._keys[places] == ascending, self._by_key[places], -1)
        return numbers

    def blocks(self, store: Store, space: str) -> Iterator[tuple[Numbers, list[bytes]]]:
        """The records of a space that has one for each page, with their pages' numbers or -1."""
        records = store.scan(space)
        while block := list(islice(records, _BLOCK)):
            keys = np.array([split_name(name)[1] for name, _ in block], np.int64)
            yield self.numbers_of(keys), [record for _, record in block]

    def records(self, store: Store, space: str) -> Iterator[tuple[int, bytes]]:
        for numbers, records in self.blocks(store, space):
            yield from compress(zip(numbers.tolist(), records, strict=True), (numbers >= 0).tolist())
