"""A project's own spiders, with the one ADDONS line."""

import gzip

from follower import FOLLOWER, follow
from web import flat_site, page, redirect, wait_for


def errors(run):
    return {item["url"].split("/", 3)[3]: item["error"] for item in run.items if "error" in item}


def test_requests_come_back_as_they_were_put_in(serve, work):
    def echo(hit):
        return page("Echo", text=f"{hit.method} {hit.body.decode()} {hit.headers['Cookie']}")

    site = serve(
        {"/": page("Home"), "/echo": echo, "/login": redirect("/echo?in", 302, **{"Set-Cookie": "user=ann"})}
    )
    work.project("""
        import fractions, json
        from scrapy.http import JsonRequest
        VALUES = {"t": (1, "a"), "s": {2}, "b": b"\\xff", "d": {1: [None, 1.5, True]}, "big": 2**70}

        class Shop(scrapy.Spider):
            name = "shop"

            async def start(self):
                yield scrapy.Request(self.url)

            def parse(self, response):
                self.shared = []
                url = response.urljoin("/echo")
                for number in (1, 2):
                    arguments = {"shared": self.shared, **VALUES}
                    yield scrapy.Request(f"{url}?{number}", self.check, cb_kwargs=arguments, meta=VALUES)
                day = {"day": fractions.Fraction(1, 2)}
                yield scrapy.Request(f"{url}?day", lambda r: {"day": type(r.meta["day"]).__name__}, meta=day)
                for _ in range(2):
                    yield scrapy.Request(f"{url}?twice", self.echo, dont_filter=True)
                    yield scrapy.Request(f"{url}?once", self.echo)
                yield JsonRequest(url, data={"a": 1}, callback=self.echo)
                yield scrapy.Request(response.urljoin("/login"), self.inline, "POST", body="password=hunter2")
                yield scrapy.Request(response.urljoin("/missing"), errback=self.failed)

            def check(self, response, shared, **values):
                same = repr(values) == repr(VALUES) == repr({name: response.meta[name] for name in VALUES})
                yield {"same": same and shared is self.shared}

            def echo(self, response):
                yield {"echo": response.css("p::text").get()}

            async def inline(self, response):
                inner = await scrapy.Request(response.urljoin("/echo?inline"))
                yield {"inline": inner.css("p::text").get()}

            def failed(self, failure):
                yield {"failed": failure.value.response.status}
    """)
    for _ in range(2):
        run = work.spider("shop", "-a", f"url={site.url}")
        assert len(run.items) == 9
        assert run.items.count({"same": True}) == 2
        for item in ({"day": "Fraction"}, {"failed": 404}, {"inline": "GET  user=ann"}):
            assert item in run.items
        assert any(item.get("echo", "").startswith('POST {"a": 1}') for item in run.items)
        assert "'googlebotlike/in_memory/unstorable': 1" in run.log
    assert (site.pages["/echo?twice"], site.pages["/echo?once"], site.paths.count("/robots.txt")) == (4, 2, 1)
    stored = b"".join(path.read_bytes() for path in (work.folder / ".googlebotlike").glob("store*"))
    assert b"hunter2" not in stored and b"user=ann" not in stored


def test_priorities_and_the_projects_own_settings_count(serve, work):
    site = serve(
        flat_site(12) | {"/robots.txt": "User-agent: shopbot\nDisallow: /p0\n\nUser-agent: *\nDisallow: /"}
    )
    work.project(
        """
        class Shop(scrapy.Spider):
            name = "shop"

            async def start(self):
                yield scrapy.Request(self.url)

            def parse(self, response):
                if response.url == self.url:
                    for number in (3, 0, 7, 1, 5):
                        yield response.follow(f"/p{number}", priority=number)
                    yield scrapy.Request("http://127.0.45.1:1/offsite")
                elif response.url.endswith("p7"):
                    yield response.follow("/p9", priority=9)
        """,
        f"""
        USER_AGENT = "ShopBot/2.0 (+http://shop.test)"
        DOWNLOAD_DELAY = 0.3
        CONCURRENT_REQUESTS_PER_DOMAIN = 1
        import shop_spiders
        shop_spiders.Shop.allowed_domains = ["{site.address}"]
        """,
    )
    run = work.spider("shop", "-a", f"url={site.url}")
    assert list(site.pages) == ["/", "/p7", "/p9", "/p5", "/p3", "/p1"]
    assert sum(site.gaps) / len(site.gaps) > 0.28
    assert {hit.headers["User-Agent"] for hit in site.log} == {"ShopBot/2.0 (+http://shop.test)"}
    assert "'offsite/filtered': 1" in run.log
    site.log.clear()
    work.spider("shop", "-a", f"url={site.url}", ROBOTSTXT_OBEY=False, DOWNLOAD_DELAY=0)
    assert "/p0" in site.paths


def test_crawl_and_sitemap_spiders_media_and_proxies(serve, work):
    big = b"<html>" + b"x" * 50_000
    site = serve(flat_site(3) | {"/file.html": big})
    locations = "".join(f"<url><loc>{site.url}p{number}</loc></url>" for number in range(2))
    sitemap = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{locations}</urlset>'
    site.routes["/map.xml.gz"] = (200, {"Content-Type": "application/gzip"}, gzip.compress(sitemap.encode()))
    site.routes["/robots.txt"] = (200, {"Content-Type": "text/plain"}, f"Sitemap: {site.url}map.xml.gz")
    proxy = serve({"http://shop.test/": page("Proxied")})
    work.project(
        f"""
        from scrapy import spiders
        from scrapy.linkextractors import LinkExtractor

        class Rules(spiders.CrawlSpider):
            name = "rules"
            start_urls = ["{site.url}"]
            rules = [spiders.Rule(LinkExtractor(), "keep")]

            def keep(self, response):
                yield {{"url": response.url, "file_urls": [response.urljoin("/file.html")]}}

        class Maps(spiders.SitemapSpider):
            name = "maps"
            sitemap_urls = ["{site.url}robots.txt"]

            async def start(self):
                yield scrapy.Request("http://shop.test/", meta={{"proxy": "http://u:pw@{proxy.host}"}})
                async for request in super().start():
                    yield request

            def parse(self, response):
                yield {{"url": response.url}}
        """,
        'ITEM_PIPELINES = {"scrapy.pipelines.files.FilesPipeline": 1}\nFILES_STORE = "files"\nFEED_MODE = "create"',
    )
    rules = work.spider("rules", max_bytes=10_000, feed="all.jsonl")
    assert len(rules.items) == 3
    assert (work.folder / "files" / rules.items[0]["files"][0]["path"]).read_bytes() == big
    assert len(work.spider("maps", feed="all.jsonl").items) == 3 + 3
    assert proxy.paths[:2] == ["http://shop.test/robots.txt", "http://shop.test/"]
    assert {hit.headers["Proxy-Authorization"] for hit in proxy.log} == {"Basic dTpwdw=="}


def test_nothing_is_refused_on_a_guess_and_what_is_given_up_reaches_the_errback(serve, work):
    def cookie_wall(hit):
        return page("In") if hit.headers["Cookie"] else redirect("/wall", 302, **{"Set-Cookie": "a=1"})

    lost = page("Page not found", text="Sorry, we could not find that page.")
    routes = {
        "/": page("Home", "/soft", "/big", "/json", "/private", "/broken", "/wall", "/loop"),
        "/robots.txt": "User-agent: *\nDisallow: /private",
        "/big": page("Big", text="word " * 9000),
        "/json": (200, {"Content-Type": "application/json"}, "[" + "1," * 9000 + "1]"),
        "/broken": 500,
        "/wall": cookie_wall,
        "/loop": redirect("/loop", 302),
    }
    site, down = serve(routes, default=lost), serve({"/robots.txt": 503})
    down.url += "down"
    work.project(FOLLOWER)
    run = follow(work, site, down, max_bytes=10_000, max_wait=1).wait()
    items = {item["url"].split("/", 3)[3]: item for item in run.items}
    assert items["soft"]["flags"] == ["soft_404"]
    assert ("truncated" in items["big"]["flags"], items["big"]["size"]) == (True, 10_000)
    assert items["json"]["size"] == 18_003 and "error" not in items["wall"]
    assert errors(run) == {
        "private": "BlockedByRobots",
        "broken": "HttpError",
        "loop": "IgnoreRequest",
        "down": "GivenUp",
    }
    assert site.pages["/broken"] == 3 and "hosts_paused" in run.log


def test_a_named_crawler_resumes_after_kill_and_then_starts_a_new_pass(serve, work):
    site = serve(flat_site(60))
    work.project(FOLLOWER)
    paced = {"crawler": "shop", "max_rate": 30, "start_rate": 30}
    first = follow(work, site, **paced)
    wait_for(lambda: len(site.pages) > 40)
    first.kill()
    second = follow(work, site, crawler="shop").wait()
    assert len({item["url"] for item in first.items + second.items}) == 61
    assert len(second.items) < 55
    assert len(follow(work, site, crawler="shop").wait().items) == 61


def test_two_runs_at_once_each_yield_everything(serve, work):
    site = serve(flat_site(20))
    work.project(FOLLOWER)
    runs = [follow(work, site, max_rate=20, start_rate=20) for _ in range(2)]
    assert [len(run.wait().items) for run in runs] == [21, 21]


def test_incremental_requests_return_to_their_callbacks_when_due(serve, work):
    site = serve(flat_site(3))
    work.project(FOLLOWER)
    assert len(follow(work, site, incremental=1, crawler="slow").wait().items) == 4
    assert len(follow(work, site, crawler="slow", soft_404="off").wait().items) == 4
    assert not follow(work, site, incremental=1, crawler="slow").wait().items, "a whole pass clears nothing"
    assert len(follow(work, site, crawler="fast", soft_404="off").wait().items) == 4
    for _ in range(2):
        assert len(follow(work, site, incremental=1, crawler="fast", tiers=0.1).wait().items) == 4
    assert {row["tier"] for row in work.export("--all", "--crawler", "fast")} == {0.1}


def test_the_middlewares_work_without_the_addon(serve, work):
    answers = iter([(429, {"Retry-After": "1"}, "")])
    routes = {
        "/": page("Home", "/private", "/big", "/soft", "/busy"),
        "/robots.txt": "User-agent: *\nDisallow: /private",
        "/big": page("Big", text="word " * 9000),
        "/busy": lambda hit: next(answers, page("Busy")),
    }
    site = serve(routes, default=page("Page not found", text="Sorry, we could not find that page."))
    work.project(
        FOLLOWER,
        """
        ADDONS = {}
        DOWNLOADER_MIDDLEWARES = {
            "googlebotlike.middlewares.robots.RobotsMiddleware": 100,
            "googlebotlike.middlewares.soft404.Soft404Middleware": 570,
            "googlebotlike.middlewares.truncation.TruncationMiddleware": 595,
            "googlebotlike.middlewares.backoff.BackoffMiddleware": 840,
        }
        FEED_MODE = "append"
        """,
    )
    run = follow(work, site, max_bytes=10_000).wait()
    flags = {flag for item in run.items for flag in item.get("flags", ())}
    assert errors(run) == {"private": "BlockedByRobots"} and {"soft_404", "truncated"} <= flags
    refused, served = (hit for hit in site.log if hit.path == "/busy")
    assert served.at - refused.ended >= 1
    assert not (work.folder / ".googlebotlike").exists()


def test_requests_that_exist_only_in_memory_are_yielded_again_after_kill(serve, work):
    site = serve(flat_site(30))
    work.project("""
        class Shop(scrapy.Spider):
            name = "shop"

            async def start(self):
                yield scrapy.Request(self.url)

            def parse(self, response):
                yield from response.follow_all(css="a", callback=lambda page: {"url": page.url})
    """)
    arguments, resuming = ("shop", "-a", f"url={site.url}"), {"JOBDIR": "job"}
    first = work.start_spider(*arguments, max_rate=20, start_rate=20, **resuming)
    wait_for(lambda: len(site.pages) > 8)
    first.kill()
    assert len({item["url"] for item in first.items + work.spider(*arguments, **resuming).items}) == 30
    assert not work.spider(*arguments, **resuming).items, "as in plain Scrapy, a finished job stays finished"


def test_a_subclass_of_the_site_spider_through_a_proxy(serve, work):
    routes = {
        "/": page("Home", "/a"),
        "/a": page("A", "/too-deep"),
        "/api": (200, {"Content-Type": "application/json"}, "[7]"),
    }
    address = "127.0.48.1:81"  # only the proxy knows this site
    proxy = serve({f"http://{address}{path}": reply for path, reply in routes.items()})
    work.env |= {"http_proxy": proxy.origin, "no_proxy": ""}
    work.project(f"""
        from googlebotlike import spiders

        class Prices(spiders.SiteSpider):
            name = "prices"
            start_urls = ["http://{address}/"]

            def parse_page(self, response, item):
                yield {{"heading": response.css("h1::text").get(), "event": item["event"]}}
                yield response.follow("/api", self.price)

            def price(self, response):
                yield {{"price": response.json()[0]}}
    """)
    items = work.spider("prices", DEPTH_LIMIT=1).items
    assert sorted(map(str, items)) == sorted(
        map(str, [{"heading": "Home", "event": "new"}, {"heading": "A", "event": "new"}, {"price": 7}])
    )
    assert not any("too-deep" in path for path in proxy.paths)


def test_incremental_runs_reach_the_pages_behind_a_login(serve, work):
    site = serve(flat_site(2) | {"/login": redirect("/", 302, **{"Set-Cookie": "user=ann"})})
    site.before = lambda hit: hit.path != "/login" and not hit.headers["Cookie"] and 403
    work.project("""
        class Shop(scrapy.Spider):
            name = "shop"

            async def start(self):
                yield scrapy.Request(f"{self.url}login", method="POST", body="password=x")

            def parse(self, response):
                yield {"url": response.url}
                yield from response.follow_all(css="a")
    """)
    assert [
        len(work.spider("shop", "-a", f"url={site.url}", incremental=1, tiers=0.1).items) for _ in range(2)
    ] == [3, 3]
