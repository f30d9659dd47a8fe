"""Stores that release 0.1.0 wrote, and the sites that they were crawled from.

They are dated years back, so that the tests do not change as they age. To make them again, in an
environment that has 0.1.0 installed:

    LD_PRELOAD="/path/to/libfaketime.so.1 libc.so.6" FAKETIME=-1000d FAKETIME_DONT_FAKE_MONOTONIC=0 \\
        python tests/support/old_store.py

Redis's own allocator hangs under libfaketime, which is why libc is named.
"""

import gzip
import json
import sqlite3
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

from filelock import FileLock
from redis_server import RedisServer
from running import Workplace
from web import Site, flat_site, page, redirect, wait_for

FIXTURES = Path(__file__).parents[1] / "fixtures" / "store-0.1.0"
SPIDER = """
class Parts(scrapy.Spider):
    name = "parts"

    async def start(self):
        yield scrapy.Request(self.url)

    def parse(self, response):
        for number in range(3):
            arguments = {"shelf": ("top", number)}
            yield response.follow(f"/p{number}", self.part, cb_kwargs=arguments, meta={"batch": b"7"})

    def part(self, response, shelf):
        yield {"url": response.url, "title": response.css("h1::text").get(), "shelf": repr(shelf),
               "batch": repr(response.meta["batch"])}
"""


@contextmanager
def sites(kind):
    """The sites as they are in the end. A store names its hosts, so their addresses are fixed."""
    shop = {f"/p{n}": (200, {"ETag": f'"{n}"'}, page(f"Part {n}")) for n in range(3)}
    shop |= {f"/list?ref={n}": page("List") for n in range(2)}
    shop |= {
        "/copy": page("Part 0"),
        "/moved": redirect("/target"),
        "/alias": redirect("/behind", 302),
        "/hidden": page("Hidden", head='<meta name="robots" content="noindex">'),
        "/edited": page("Edited", text="The price is now twelve pounds."),
        "/removed": 404,
        "/private": page("Private"),
    }
    shop |= {
        "/": page("Shop", *shop),
        "/target": page("Target"),
        "/behind": page("Behind"),
        "/robots.txt": (200, {"Content-Type": "text/plain"}, "User-agent: *\nDisallow: /private\n"),
    }
    routes = {"shop": shop, "blocking": flat_site(6, "/b"), "unfinished": flat_site(4, "/u")}
    network = f"127.79.{1 + (kind == 'redis')}"
    with FileLock(Path(tempfile.gettempdir()) / f"googlebotlike-{network}.lock"):
        served = {
            name: Site(routes[name], address=f"{network}.{at}", port=18790)
            for at, name in enumerate(routes, 1)
        }
        try:
            yield SimpleNamespace(**served)
        finally:
            for site in served.values():
                site.close()


def load(kind):
    """The store's `commands`, and what 0.1.0 printed for it: `export`, `since` and `all`."""
    return json.loads(gzip.decompress((FIXTURES / f"{kind}.json.gz").read_bytes()))


def restore_sqlite(commands, folder):
    folder.mkdir(mode=0o700)
    with closing(sqlite3.connect(folder / "store.sqlite3")) as database:
        database.executescript("\n".join(commands))


def restore_redis(commands, client):
    for command in commands:
        client.execute_command(*(part.encode("latin-1") for part in command))


def _dump_sqlite(folder):
    with closing(sqlite3.connect(folder / "store.sqlite3")) as database:
        names = ("page_size", "journal_mode", "application_id", "user_version")
        pragmas = [f"PRAGMA {name} = {database.execute(f'PRAGMA {name}').fetchone()[0]};" for name in names]
        return [*pragmas, *database.iterdump()]


def _dump_redis(client):
    """Plain commands, which any version of Redis takes. Nothing in them expires."""

    def flat(pairs):
        return [part for pair in pairs for part in pair]

    def scored(key):
        return flat(
            (repr(score).encode(), name) for name, score in client.zrange(key, 0, -1, withscores=True)
        )

    writers = {
        b"string": lambda key: [[b"SET", key, client.get(key)]],
        b"hash": lambda key: [[b"HSET", key, *flat(client.hgetall(key).items())]],
        b"set": lambda key: [[b"SADD", key, *client.smembers(key)]],
        b"zset": lambda key: [[b"ZADD", key, *scored(key)]],
        b"stream": lambda key: [[b"XADD", key, at, *flat(row.items())] for at, row in client.xrange(key)],
    }
    lasting = [key for key in sorted(client.keys()) if client.ttl(key) == -1]
    commands = flat(writers[client.type(key)](key) for key in lasting)
    return [[part.decode("latin-1") for part in command] for command in commands]


@contextmanager
def _hanging(site, prefix):
    """Yields a function that waits until the site has left a request unanswered."""
    asked, over = threading.Event(), threading.Event()

    def hang(hit):
        if hit.path.startswith(prefix) and hit.path in site.routes:
            asked.set()
            over.wait()

    site.before = hang
    yield lambda: (wait_for(asked.is_set), time.sleep(2))
    over.set()
    site.before = lambda hit: None


def _crawl(work, web, store):
    final = dict(web.shop.routes)
    web.shop.routes |= {
        "/edited": page("Edited", text="The price is ten pounds."),
        "/removed": page("Removed"),
    }
    work.crawl(web.shop.url, web.blocking.url, store=store)
    web.shop.routes, web.blocking.before = final, lambda hit: hit.path != "/robots.txt" and 403
    work.crawl(web.shop.url, web.blocking.url, store=store, incremental=0)
    with _hanging(web.unfinished, "/u") as hung:
        # A JSON feed is safe only once it is closed, so the kill leaves the home page undelivered.
        crawl = work.start(web.unfinished.url, store=store, feed="unclosed.json")
        hung()
        crawl.kill()
    work.project(SPIDER)
    with _hanging(web.shop, "/p") as hung:
        crawl = work.start_spider("parts", "-a", f"url={web.shop.url}", store=store, crawler="parts")
        hung()
        crawl.popen.terminate()
        crawl.wait()


def _make(kind):
    with tempfile.TemporaryDirectory() as scratch, RedisServer(Path(scratch)) as redis, sites(kind) as web:
        work = Workplace(Path(scratch))
        work.env["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""
        assert work.command("--version").stdout.strip() == "0.1.0"
        store = redis.url if kind == "redis" else work.folder / "store"
        _crawl(work, web, store)
        options = {"export": (), "since": ("--since", 0), "all": ("--all",)}
        made = {name: work.export("--store", store, "--crawler", "site", *options[name]) for name in options}
        made["commands"] = _dump_redis(redis.client) if kind == "redis" else _dump_sqlite(store)
    (FIXTURES / f"{kind}.json.gz").write_bytes(gzip.compress(json.dumps(made, indent=0).encode(), mtime=0))


if __name__ == "__main__":
    _make("sqlite")
    _make("redis")
