"""The size limit, for every encoding."""

import gzip
import random
import tracemalloc
import zlib
from itertools import chain, repeat

import brotli
import pytest
from follower import FOLLOWER, follow
from running import by_path
from web import page, prose

from googlebotlike.http.decompression import Inflater
from googlebotlike.zstandard import zstd

ENCODERS = {
    "gzip": gzip.compress,
    "x-gzip": lambda data: gzip.compress(data[:999]) + gzip.compress(data[999:]),
    "deflate": zlib.compress,
    "Deflate": lambda data: zlib.compress(data, wbits=-15),
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": lambda data: zstd.compress(data[:999]) + zstd.compress(data[999:]),
    "gzip, br": lambda data: brotli.compress(gzip.compress(data), quality=1),
}
LIMIT = 100_000


def inflater_for(encoding, limit, *more):
    return Inflater(encoding.lower().encode().split(b", "), limit, *more)


@pytest.mark.parametrize("encoding", ENCODERS)
def test_any_chunking_gives_the_first_part(encoding):
    draw = random.Random(encoding)
    for _ in range(20):
        data = prose(draw.random(), draw.randint(300, 3000)).encode()
        limit = draw.choice([len(data), len(data) + 1, len(data) - 1, draw.randint(1500, 30_000)])
        packed, inflater = ENCODERS[encoding](data), inflater_for(encoding, limit, draw.choice([999, 10**6]))
        whole = packed
        while packed and not inflater.overflowed:
            size = draw.choice([1, 7, 500, 100_000])
            inflater.feed(packed[:size])
            packed = packed[size:]
        assert (inflater.body(whole), inflater.overflowed) == (data[:limit], len(data) > limit)


@pytest.mark.parametrize("encoding", ["gzip", "deflate", "br", "zstd"])
def test_a_bomb_costs_about_the_limit(encoding):
    bomb, limit = ENCODERS[encoding](bytes(40_000_000)), 1_000_000
    tracemalloc.start()
    inflater = inflater_for(encoding, limit)
    inflater.feed(bomb)
    size, peak = len(inflater.body(bomb)), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert size == limit and peak < 4 * limit


@pytest.mark.parametrize("spider", ["site", "project"])
def test_downloads_are_stopped_cut_and_flagged(serve, work, spider):
    def long_page(name):
        return page(name, text=f"{prose(name, 40_000)} THE END").encode()

    def endless(hit):
        return 200, {}, chain([long_page("endless")], repeat(b"<p>more</p>" * 1000))

    cut = {
        f"/e{number}": (200, {"Content-Encoding": name}, pack(long_page(name)))
        for number, (name, pack) in enumerate(ENCODERS.items())
    }
    cut |= {"/plain": long_page("plain"), "/endless": endless}
    whole = {"/small": (200, {"Content-Encoding": "gzip"}, gzip.compress(page("Small").encode()))}
    image = {"/image": (200, {"Content-Type": "image/png"}, bytes(3 * LIMIT))}
    site = serve({"/": page("Home", *cut, *whole, *image)} | cut | whole | image)
    if spider == "site":
        items = by_path(work.crawl(site.url, max_bytes=LIMIT).items)
        assert {path for path, item in items.items() if item["truncated"]} == set(cut)
        assert all(0.9 * LIMIT < len(items[path]["text"]) < LIMIT for path in cut)
        assert "/small" in items and "/image" not in items
    else:
        work.project(FOLLOWER)
        items = by_path(follow(work, site, max_bytes=LIMIT).wait().items)
        assert {
            path: item["size"] for path, item in items.items() if "truncated" in item["flags"]
        } == dict.fromkeys(cut, LIMIT)
        assert items["/image"]["size"] == 3 * LIMIT
