"""The crawl cache, with real crawlers and servers."""

import gzip
import json
import threading
import time
from contextlib import closing

import pytest
from redis_server import RedisServer
from running import by_path
from web import flat_site, page, prose, redirect, wait_for

from googlebotlike.store.location import open_store

SPIDER = """
import json

class Getter(scrapy.Spider):
    name = "getter"

    async def start(self):
        for path, options in json.loads(self.wanted):
            meta = {"handle_httpstatus_list": [304, 404], **options.pop("meta", {})}
            yield scrapy.Request(self.origin + path, dont_filter=True, meta=meta, **options)

    def parse(self, response):
        yield {
            "url": response.url,
            "status": response.status,
            "flags": response.flags,
            "text": response.text,
            "cookie": "Set-Cookie" in response.headers,
            "conditional": "If-None-Match" in response.request.headers,
        }
"""


def get(work, site, wanted, **settings):
    pairs = [(want, {}) if isinstance(want, str) else want for want in wanted]
    arguments = ("-a", f"origin={site.origin}", "-a", f"wanted={json.dumps(pairs)}")
    return work.start_spider("getter", *arguments, **settings)


def tagged(title, tag="1", **headers):
    return (
        200,
        {"ETag": f'"{tag}"', **{name.replace("_", "-"): v for name, v in headers.items()}},
        page(title),
    )


def statuses(site):
    return {hit.path: hit.status for hit in site.log}


@pytest.fixture
def location(request, tmp_path):
    if request.param == "sqlite":
        yield str(tmp_path / "store")
    else:
        with RedisServer(tmp_path / "redis") as server:
            yield server.url


@pytest.mark.parametrize(
    ("together", "rate", "location"),
    [(False, 0, "redis"), (False, 10, "sqlite"), (True, 0, "sqlite"), (True, 10, "redis")],
    ids=["in turn, unpaced", "in turn, paced", "at once, unpaced", "at once, paced"],
    indirect=["location"],
)
def test_crawlers_that_want_11_8_and_4_pages_cause_11_fetches(serve, work, together, rate, location):
    site = serve(flat_site(10))
    if together:
        # Nobody gets a page until all three are running, and then each page takes a while.
        started = threading.Event()
        site.before = lambda hit: hit.path in site.routes and started.wait(60) and time.sleep(0.1)
    runs = []
    for name, last in (("small", 2), ("all", 9), ("most", 6)):
        settings = {"crawler": name, "max_rate": rate, "start_rate": 10, "token": name, "store": location}
        runs.append(work.start(site.url, "-a", f"allow=/(p[0-{last}])?$", **settings))
        if not together:
            runs[-1].wait()
    if together:
        with closing(open_store(location)) as store:
            wait_for(lambda: len(store.crawlers()) == 3)
        started.set()
    assert [len(run.wait().items) for run in runs] == [4, 11, 8]
    assert sorted(site.pages.values()) == [1] * 11


def test_revisits_robots_and_pacing(serve, work):
    rules = "User-agent: picky\nDisallow: /p0\n"
    site = serve(flat_site(150) | {"/robots.txt": rules, "/p1": tagged("One"), "/p2": tagged("Two")})
    work.crawl(site.url, crawler="first")
    site.log.clear()
    # Were hits paced or charged to the budget, this would take hours.
    slow = {"max_rate": 0.01, "start_rate": 0.01, "daily_budget": 100, "max_wait": 0}
    picky = work.crawl(site.url, crawler="picky", token="picky", max_wait=0)
    assert len(picky.items) == 150 and "/p0" not in picky.events and not site.pages
    work.project(SPIDER)
    paths = [f"/p{number}" for number in range(150)]
    assert len(get(work, site, paths, cache_ttl=600, **slow).wait().items) == 150 and not site.pages

    site.routes["/p2"] = (200, {"ETag": '"2"'}, page("Two, retitled", text=prose("Two")))
    only = ("-a", "allow=/p[12]$")
    assert work.crawl(site.url, *only, crawler="picky", incremental=0).events == {"/p2": "changed"}
    assert (statuses(site)["/p1"], statuses(site)["/p2"]) == (304, 200)
    site.log.clear()
    # Both of those answers are news to the first crawler.
    assert work.crawl(site.url, *only, crawler="first", incremental=0).events == {"/p2": "changed"}
    assert not site.pages


def test_what_is_shared_and_what_is_not(serve, work):
    def wall(hit):
        return page("In") if hit.headers["Cookie"] else redirect("/wall", 301, **{"Set-Cookie": "a=1"})

    big = page("Big", text="word " * 9000)
    shared = {
        "/plain": tagged("Plain"),
        "/referred": tagged("Referred"),
        "/same-header": tagged("Same"),
        "/moved": redirect("/target"),
        "/target": page("Target"),
        "/zipped": (200, {"Content-Encoding": "gzip"}, gzip.compress(big.encode())),
        "/big": big,
    }
    unshared = {
        "/no-store": tagged("No store", Cache_Control="No-Store"),
        "/no-cache": tagged("No cache", Cache_Control="public, no-cache"),
        "/private": tagged("Private", Cache_Control="private, max-age=600"),
        "/by-agent": tagged("By agent", Vary="Accept-Encoding, User-Agent"),
        "/by-referer": tagged("By referer", Vary="referer"),
        "/sets-cookie": tagged("Sets a cookie", Set_Cookie="secret=hunter2; Path=/elsewhere"),
        "/missing": 404,
        "/proxied": page("Direct"),
        **{
            path: tagged(path)
            for path in ("/header", "/desktop", "/login", "/cookie", "/key", "/post", "/cut")
        },
        "/wall": wall,
    }
    site, proxy = serve(shared | unshared), serve(default=page("Through the proxy"))
    work.project(SPIDER)
    options = {
        "/same-header": {"headers": {"Accept-Language": "fr"}},
        "/login": {"headers": {"Authorization": "Basic aHVudGVyMg=="}},
        "/key": {"headers": {"X-Api-Key": "hunter2"}},
        "/cookie": {"cookies": {"user": "hunter2"}},
        "/post": {"method": "POST"},
    }
    first = {
        "/header": {"headers": {"Accept-Language": "de"}},
        "/desktop": {"headers": {"User-Agent": "Mozilla/5.0 (X11; Linux)"}},
        "/proxied": {"meta": {"proxy": proxy.origin}},
        "/cut": {"meta": {"googlebotlike_max_bytes": 100}},
        **{path: {"headers": {"Referer": site.url}} for path in ("/referred", "/by-referer")},
    }

    def wanted(options):
        paths = [path for path in site.routes if path != "/target"]
        return [(path, {"meta": {"cookiejar": path}} | options.get(path, {})) for path in paths]

    get(work, site, wanted(options | first), crawler="first").wait()
    site.log.clear()
    second = get(work, site, wanted(options), crawler="second", cache_ttl=600, token="other", max_bytes=9000)
    items = by_path(second.wait().items)
    assert site.pages.keys() == unshared.keys() and site.pages["/wall"] == 2
    assert {path for path, item in items.items() if "cached" in item["flags"]} == shared.keys() - {"/moved"}
    assert [path for path, status in statuses(site).items() if status == 304] == ["/no-cache"]
    assert (items["/no-cache"]["text"], items["/no-cache"]["flags"]) == (page("No cache"), ["revalidated"])
    assert items["/sets-cookie"]["cookie"] and items["/wall"]["text"] == page("In")
    for path in ("/big", "/zipped"):
        assert (items[path]["text"], items[path]["flags"]) == (big[:9000], ["cached", "truncated"])
    assert not any(
        b"hunter2" in path.read_bytes() for path in (work.folder / ".googlebotlike").glob("store*")
    )


def test_a_projects_second_run_revalidates(serve, work):
    date = "Mon, 01 Jun 2026 00:00:00 GMT"
    routes = {
        "/tag": tagged("Tag", Cache_Control="private"),
        "/date": lambda hit: (
            (304, {}, "")
            if hit.headers["If-Modified-Since"] == date
            else (200, {"Last-Modified": date}, page("Date"))
        ),
        "/own": tagged("Own"),
        "/edited": tagged("Old"),
        "/moves": tagged("Moves"),
        "/there": tagged("There"),
    }
    site = serve(routes)
    work.project(SPIDER)
    get(work, site, list(routes)[:-1], crawler="shop").wait()
    site.routes |= {"/edited": tagged("New", "2"), "/moves": redirect("/there")}
    wanted = ["/tag", "/date", "/edited", "/moves", ("/own", {"headers": {"If-None-Match": '"1"'}})]
    items = by_path(get(work, site, wanted, crawler="shop").wait().items)
    assert {path: (item["status"], item["flags"], item["text"]) for path, item in items.items()} == {
        "/tag": (200, ["not_modified"], page("Tag")),
        "/date": (200, ["not_modified"], page("Date")),
        "/edited": (200, [], page("New")),
        "/there": (200, [], page("There")),
        "/own": (304, [], ""),
    }
    assert [path for path, item in items.items() if item["conditional"]] == ["/own"]


def test_a_claim_lapses_when_its_holder_dies(serve, work):
    site, released = serve(flat_site(3)), threading.Event()
    work.crawl(site.url, "-a", "allow=/$", crawler="first")
    site.before = lambda hit: hit.path == "/p0" and site.pages["/p0"] == 1 and released.wait(60) and None
    holder = work.start(site.url, crawler="holder")
    wait_for(lambda: site.pages["/p0"])
    waiter = work.start(site.url, crawler="waiter", max_wait=0, CONCURRENT_REQUESTS=1)
    # With its one slot, it gets the other pages while it waits for this one.
    wait_for(lambda: len(waiter.items) == 3)
    assert site.pages["/p0"] == 1
    holder.kill()
    assert len(waiter.wait().items) == 4 and site.pages["/p0"] == 2
    released.set()


def test_it_revalidates_in_memory_without_the_addon(serve, work):
    site = serve({"/": tagged("Home")})
    work.project(
        """
        class Twice(scrapy.Spider):
            name = "twice"

            async def start(self):
                yield scrapy.Request(self.url)

            async def parse(self, response):
                again = await scrapy.Request(self.url)
                yield {"flags": again.flags, "same": again.body == response.body}
        """,
        'ADDONS = {}\nDOWNLOADER_MIDDLEWARES = {"googlebotlike.middlewares.cache.CacheMiddleware": 830}',
    )
    assert work.spider("twice", "-a", f"url={site.url}").items == [{"flags": ["not_modified"], "same": True}]
    assert not (work.folder / ".googlebotlike").exists()
