"""Fills a store with a made-up crawl of any size, for timing the commands that read one.

python benchmarks/big_store.py FOLDER [--urls N] [--hosts N]
"""

import argparse
import random
from collections.abc import Iterator
from itertools import accumulate

import msgspec

from googlebotlike.page.audit import Audit, Markup, Outlinks, pack_audit
from googlebotlike.page.model import Link
from googlebotlike.policy.blocks import SuspectedBlock, keep_canary
from googlebotlike.policy.budget import Budget
from googlebotlike.policy.pace import Pace
from googlebotlike.policy.pagerank import pack_links
from googlebotlike.policy.recrawl import DEFAULT_TIERS, History
from googlebotlike.policy.robots import RobotsFile, after_answer, after_outage
from googlebotlike.store.base import Batch
from googlebotlike.store.listing import timestamp
from googlebotlike.store.location import open_store
from googlebotlike.store.records import (
    PACE,
    ROBOTS,
    Document,
    Entry,
    Fetch,
    HostState,
    Lane,
    Page,
    Spaces,
    pack,
)
from googlebotlike.urls import Target, locate

CRAWLER = "googlebotlike.site"
SPACES = Spaces(CRAWLER)
BATCH = 5000
LINKS_A_PAGE = 20
WORDS_A_PAGE = 300
RULES = "User-agent: *\nDisallow: /private/\nDisallow: /*sort=\n\nUser-agent: Googlebot\nDisallow: /news/\n"
SECTIONS = ("docs", "news", "shop", "blog")
# For each state: its share of the URLs, the status that it was fetched with (0: never), and its reason.
STATES = {
    "indexed": (50, 200, "HTTP 200"),
    "queued": (25, 0, ""),
    "duplicate": (6, 200, "same content as {other}, which is canonical: its URL is shorter"),
    "redirect": (5, 301, "HTTP 301 to {other}"),
    "not_found": (4, 404, "HTTP 404"),
    "trap": (3, 0, "its kind of URL keeps growing and brings nothing new"),
    "soft_404": (2, 200, "it matches the answer to a made-up URL"),
    "blocked_by_robots": (2, 0, "Forbidden by robots.txt, line 2: Disallow: /private/"),
    "noindex": (2, 200, "a robots meta tag or X-Robots-Tag says noindex"),
    "server_error": (1, 503, "HTTP 503"),
}
_SYLLABLES = [consonant + vowel for consonant in "bdgklmnrst" for vowel in "aeiou"]
VOCABULARY = [a + b + c for a in _SYLLABLES for b in _SYLLABLES for c in _SYLLABLES[:20]]  # commonest first


def host_name(number: int) -> str:
    return f"site{number}.test"


def build(location: str, urls: int, hosts: int) -> None:
    """Host sizes and word frequencies follow Zipf's law, so host 0 is the largest."""
    store = open_store(location)
    maker, batch = _Maker(store.now()), Batch()
    for number, size in enumerate(_sizes(urls, hosts)):
        for entry, state in maker.host(host_name(number), size):
            maker.add(batch, entry, state, size)
            if len(batch.puts) >= BATCH:
                store.commit(CRAWLER, None, batch)
                batch = Batch()
        maker.describe_host(batch, entry.host, state, size * hosts / urls)
    store.commit(CRAWLER, None, batch)
    store.close()


def _sizes(urls: int, hosts: int) -> list[int]:
    total = sum(1 / rank for rank in range(1, hosts + 1))
    sizes = [1 + int((urls - hosts) / total / rank) for rank in range(1, hosts + 1)]
    sizes[0] += urls - sum(sizes)
    return sizes


class _Maker:
    def __init__(self, now: float) -> None:
        self._now, self._random = now, random.Random(1)
        frequencies = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))
        self._words = self._random.choices(VOCABULARY, cum_weights=frequencies, k=1_000_000)
        self._shares = list(accumulate(share for share, _, _ in STATES.values()))
        self._targets: list[Target] = []

    def host(self, host: str, size: int) -> Iterator[tuple[Entry, HostState]]:
        states = ["indexed", *self._random.choices(list(STATES), cum_weights=self._shares, k=size - 1)]
        self._targets = [locate(f"https://{host}/{_path(*numbered)}") for numbered in enumerate(states)]
        known = HostState(Budget(self._now - 3600, size, limit=432_000.0, backlog=states.count("queued")))
        known.budget.threshold = 0.2 if size > 1000 else 0.0
        for target, state in zip(self._targets, states, strict=True):
            yield self._entry(target, state), known

    def _entry(self, target: Target, state: str) -> Entry:
        draw, other = self._random.random, self._random.choice(self._targets).url
        _, status, reason = STATES[state]
        page = Page(target.url, state, reason.format(other=other), referrer=other, depth=1 + int(4 * draw()))
        weight = 0.15 / (draw() + 0.001) ** 0.8
        if target is self._targets[0]:
            page.source, page.referrer, page.depth, weight = "seed", "", 0, 20.0
        elif draw() < 0.2:
            page.in_sitemap = True
            if draw() < 0.1:
                page.source, page.referrer = "sitemap", f"https://{target.host}/sitemap.xml"
        if state in ("queued", "trap"):
            lane = Lane.DISCOVERY if state == "queued" else Lane.GUESSED
            return Entry(target.host, target.key, lane, -weight, weight, page)
        if status:
            size = int(20_000 / (draw() + 0.001))
            page.content_type, page.truncated = "text/html", size > 15 * 2**20
            results = ("new", "unchanged", "unchanged") if state == "indexed" else (state,)
            for days, result in enumerate(results, -len(results)):
                at = self._now + (days + draw()) * 86400
                page.fetches.append(Fetch(at, status, int(40 + 300 * draw()), size, result))
        page.target = other if state in ("redirect", "duplicate") else ""
        page.history, page.tier = History(), self._random.choice(DEFAULT_TIERS[10:])
        page.due, page.why_due = self._now + page.tier * draw(), "it seldom changes"
        return Entry(target.host, target.key, Lane.REFRESH, page.due, weight, page)

    def add(self, batch: Batch, entry: Entry, state: HostState, size: int) -> None:
        page = entry.page
        batch.puts[entry.host, entry.key] = entry
        if page.state != "indexed":
            return
        targets = set(self._random.choices(self._targets, k=min(size, LINKS_A_PAGE)))
        keys = [target.key for target in targets]
        batch.records[SPACES.links, entry.name] = pack_links(keys, [1 / len(keys)] * len(keys))
        start = self._random.randrange(len(self._words) - WORDS_A_PAGE)
        words = self._words[start : start + WORDS_A_PAGE]
        title, text, at = " ".join(words[:5]).title(), " ".join(words), timestamp(page.fetches[0].at) or ""
        packed = pack(
            Document(page.url, "new", 200, title, text, page.truncated, at, "it was found", page.url)
        )
        batch.records[SPACES.documents, entry.name] = packed
        batch.changes.append(packed)
        # A third of the pages lack a description, and some share their h1.
        head = Audit(description=" ".join(words[5:25]) * (start % 3 > 0), h1=" ".join(words[:3]))
        links = [Link(*target, 0.0, text=word) for target, word in zip(targets, words, strict=False)]
        audit = pack_audit(Markup(head, Outlinks(), entry.host), title, None, links)
        batch.records[SPACES.audits, entry.name] = audit
        keep_canary(state.canaries, entry.key, page.url)

    def describe_host(self, batch: Batch, host: str, state: HostState, popularity: float) -> None:
        now, luck = self._now, self._random.random()
        pace = Pace(rate=5.0, calm=50, latency=0.12, usual_latency=0.1, last_send=now - 60)
        robots = after_answer(200, RULES, "", now - 3600)
        if luck < 0.01:
            pace.rate, pace.recovering = 0.5, True
            pace.paused_until, pace.cause = now + 7200, "HTTP 429 with Retry-After of 7200 s"
        elif luck < 0.02:
            robots = after_outage(RobotsFile(), "HTTP 503", False, now - 600)
        elif luck < 0.025:
            state.block = SuspectedBlock(now - 3600, now + 3600, "its pages all answer HTTP 403")
        encode = msgspec.json.encode
        batch.records[SPACES.hosts, host] = encode(state)
        batch.records[SPACES.popularity, host] = b"%.4g" % popularity
        batch.records[PACE, host] = encode(pace)
        batch.records[ROBOTS, f"https://{host}"] = encode(robots)


def _path(number: int, state: str) -> str:
    if number == 0:
        return ""
    section = "private" if state == "blocked_by_robots" else SECTIONS[number % len(SECTIONS)]
    query = {"duplicate": f"?ref={number % 7}", "trap": f"?month={number}"}.get(state, "")
    return f"{section}/{VOCABULARY[number % len(VOCABULARY)]}-{number}{query}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("location")
    parser.add_argument("--urls", type=int, default=1_000_000)
    parser.add_argument("--hosts", type=int, default=1000)
    build(**vars(parser.parse_args()))
