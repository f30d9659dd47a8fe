"""What an unchanged spider gains with INCREMENTAL and PRUNE, through the real commands."""

import json

from follower import FOLLOWER, RULES, follow
from running import by_path
from stock_spiders import COUNT, stock_shop
from web import flat_site, page, prose, redirect

SHOP = """
from googlebotlike import signals

class Shop(scrapy.Spider):
    name = "shop"

    @classmethod
    def from_crawler(cls, crawler):
        spider = super().from_crawler(crawler)
        crawler.signals.connect(spider.gone, signals.page_gone)
        return spider

    def gone(self, url, reason):
        print(f"Gone: {{url}} {{reason}}")

    async def start(self):
        yield scrapy.Request({url!r}, self.listing)

    def listing(self, response):
        yield {{"url": response.url, "by": "listing"}}
        for link in response.css("a"):
            yield response.follow(link, self.product, cb_kwargs={{"label": link.css("::text").get()}})

    def product(self, response, label):
        result = response.meta["googlebotlike"]
        title = result.analysis and result.analysis.title
        yield {{"url": response.url, "by": "product", "label": label, "event": result.event, "title": title}}
"""
FRESH = "GOOGLEBOTLIKE_INCREMENTAL = True"


def events(work, since=0):
    return {path: row["event"] for path, row in by_path(work.export("--since", since)).items()}


def revisit(work, name="shop", **settings):
    work.command("recrawl", "--all")
    return work.spider(name, **settings)


def test_changes_reach_the_log_the_signal_the_callback_and_every_command(serve, work):
    site = serve(flat_site(6))
    work.project(SHOP.format(url=site.url), FRESH)
    first = by_path(work.spider("shop").items)
    assert (first["/p1"]["event"], first["/p1"]["title"]) == ("new", "Page /p1")
    assert events(work) == dict.fromkeys(site.routes, "new")

    site.routes |= {"/p0": 404, "/p1": page("Page /p1", text=prose("Page /p1") + " Now with marzipan.")}
    second = revisit(work)
    assert events(work, 7) == {"/p0": "gone", "/p1": "changed"}
    assert f"Gone: {site.url}p0 not_found" in second.log
    assert [by_path(second.items)[path]["event"] for path in ("/p1", "/p2")] == ["changed", None]

    assert f"{site.url}p1" in work.command("search", "marzipan").stdout
    assert "404" in work.command("inspect", f"{site.url}p0").stdout
    work.command("report", "-o", "report.html")
    assert f"{site.url}p0" in (work.folder / "report.html").read_text()

    work.command("recrawl", f"{site.url}p2", "--deliver")
    work.command("forget", f"{site.url}p3")
    third = work.spider("shop")
    assert [(item["url"], item["event"]) for item in third.items] == [(f"{site.url}p2", "new")]
    assert f"Gone: {site.url}p3 forgotten" in third.log
    assert set(by_path(work.export())) == {"/", "/p1", "/p2", "/p4", "/p5"}


def test_submitted_urls_keep_their_callback_or_go_where_a_start_url_does(serve, work):
    site = serve(flat_site(2) | {"/loose": page("Loose"), "/viewed": page("Viewed")})
    work.project(SHOP.format(url=site.url), FRESH)
    work.spider("shop")
    (work.folder / "views.csv").write_text("Page,Clicks\n/viewed,5\n/p1,900\n")
    work.command("views", "views.csv")
    work.command("submit", f"{site.url}p0", f"{site.url}loose")
    callbacks = {path: item["by"] for path, item in by_path(work.spider("shop").items).items()}
    assert callbacks == {"/p0": "product", "/loose": "listing", "/viewed": "listing"}
    rows = work.urls()
    assert rows["/p1"]["priority"] > rows["/p0"]["priority"]

    site.routes["/"] = page("Home", "/p0", "/p1", "/loose")
    work.command("submit", site.url)
    assert by_path(work.spider("shop").items)["/loose"]["by"] == "product"


def test_a_url_that_was_submitted_under_the_key_of_a_link_finds_its_request(serve, work):
    """Release 0.1.0 left such entries in a spider's crawler, and so does a `submit` before the first run."""
    site = serve(flat_site(1) | {"/loose": page("Loose")})
    work.project(SHOP.format(url=site.url), FRESH)
    work.command("submit", f"{site.url}loose", "--crawler", "shop.shop")
    assert sorted(by_path(work.spider("shop").items)) == ["/", "/loose", "/p0"]
    assert len(work.export("--all")) == 3


def test_what_is_submitted_between_whole_passes_joins_the_next(serve, work):
    site = serve(flat_site(2) | {"/loose": page("Loose")})
    work.project(FOLLOWER)
    for settings in ({}, {"crawler": "named", "store": "other"}):
        follow(work, site, **settings).wait()
        work.command("submit", f"{site.url}p0", f"{site.url}loose", *["--store=other"] * bool(settings))
        assert sorted(by_path(follow(work, site, **settings).wait().items)) == ["/", "/loose", "/p0", "/p1"]


def test_the_latest_request_for_a_url_is_used(serve, work):
    site = serve(flat_site(5))
    work.project(SHOP.format(url=site.url), FRESH)
    work.spider("shop")
    site.routes["/"] = site.routes["/"].replace('">/p', '">Now /p')
    work.command("recrawl", site.url, f"{site.url}p0")
    latest = by_path(work.spider("shop").items)
    assert [item["label"][:3] for item in latest.values() if "label" in item] == ["Now"] * 5, "due or not"

    work.project(SHOP.format(url=site.url).replace("product", "renamed_one"), FRESH)
    work.command("recrawl", f"{site.url}p0")
    assert "waits until the spider yields it again" in work.spider("shop").log
    work.command("recrawl", site.url, f"{site.url}p1")
    renamed = [path for path, item in by_path(work.spider("shop").items).items() if item["by"] != "listing"]
    assert sorted(renamed) == ["/p0", "/p1"]


def test_pages_stay_fresh_through_session_cookies_and_detours(serve, work):
    def behind_a_wall(hit):
        return page("Walled", text=words) if "wall=1" in str(hit.headers) else redirect("/gate", 302)

    words = prose("before")
    routes = {
        "/": (200, {"Set-Cookie": "session=s3cr3t"}, page("Home", "/walled", "/old", "/plain", "/aside")),
        "/walled": behind_a_wall,
        "/gate": redirect("/walled", 302, **{"Set-Cookie": "wall=1"}),
        "/old": redirect("/new"),
        "/aside": redirect("/plain", 302),
        "/new": page("New"),
        "/plain": page("Plain"),
    }
    site = serve(routes)
    work.project(SHOP.format(url=site.url), FRESH)
    assert sorted(item["url"] for item in work.spider("shop").items) == [
        site.origin + path for path in ("/", "/new", "/plain", "/walled")
    ]
    words += " And a sentence more."
    site.routes["/new"] = page("New", text=prose("New") + " And a sentence more.")
    revisit(work)
    assert events(work, 4) == {"/walled": "changed", "/new": "changed"}
    assert work.urls()["/old"]["target"] == f"{site.url}new"
    assert b"s3cr3t" not in b"".join(path.read_bytes() for path in work.folder.glob(".googlebotlike/store*"))


def test_a_budget_goes_to_the_pages_that_are_linked_most(serve, work):
    leaves = [f"/leaf{number}" for number in range(20)]
    hubs = {f"/hub{n}": page(f"Hub {n}", *leaves[n * 5 : n * 5 + 5], "/popular") for n in range(4)}
    site = serve({"/": page("Home", *hubs)} | hubs | {path: page(path) for path in (*leaves, "/popular")})
    work.project(FOLLOWER, FRESH)
    fetched = by_path(follow(work, site, daily_budget=9, CONCURRENT_REQUESTS=1).wait().items)
    assert "/popular" in fetched and len(fetched) <= 9


def test_the_floor_on_priority_counts_links_also_when_they_come_later(serve, work):
    tail = [f"/tail{number}" for number in range(30)]
    site = serve({"/": page("Home", "/hub"), "/hub": page("Hub", *tail)}, default=404)
    site.routes |= {path: page(path) for path in (*tail, "/late")}
    work.project(FOLLOWER, f"{FRESH}\nGOOGLEBOTLIKE_MIN_PRIORITY = 0.2")
    assert sorted(by_path(follow(work, site).wait().items)) == ["/", "/hub"]
    site.routes["/"] = page("Home", "/hub", "/late")
    work.command("recrawl", site.url)
    assert "/late" in by_path(follow(work, site).wait().items)


def test_a_link_back_to_the_start_url_reaches_its_rule(serve, work):
    site = serve({"/": page("Home", "/a"), "/a": page("A", "/")})
    work.project(RULES.format(url=site.url), FRESH)
    for run in (work.spider("rules"), revisit(work, "rules")):
        assert sorted(item["url"] for item in run.items) == [site.url, f"{site.url}a"]
    assert sorted(row["url"] for row in work.export("--since", 0)) == [site.url, f"{site.url}a"]


def test_a_page_goes_to_the_rule_that_now_matches_it(serve, work):
    site, rules = serve(flat_site(2)), 'rules = [Rule(LinkExtractor("p0")), '
    work.project(RULES.format(url=site.url).replace("rules = [", rules), FRESH)
    assert sorted(by_path(work.spider("rules").items)) == ["/p1"]
    work.project(RULES.format(url=site.url).replace("rules = [", rules.replace("p0", "none")), FRESH)
    work.command("recrawl", site.url)
    assert sorted(by_path(work.spider("rules").items)) == ["/p0"]


def test_commands_find_the_pages_of_a_project_with_its_own_fingerprints(serve, work):
    site = serve(flat_site(2) | {"/loose": page("Loose")})
    own = "class Own:\n    def fingerprint(self, request):\n        return request.url.encode()\n"
    work.project(
        SHOP.format(url=site.url) + own, f'{FRESH}\nREQUEST_FINGERPRINTER_CLASS = "shop_spiders.Own"'
    )
    work.spider("shop")
    work.command("submit", f"{site.url}p0", f"{site.url}loose")
    work.command("recrawl", f"{site.url}p1")
    callbacks = sorted((item["url"][-2:], item["by"]) for item in work.spider("shop").items)
    assert callbacks == [("p0", "product"), ("p1", "product"), ("se", "listing")]
    assert len(work.export("--all")) == 4


def test_the_brake_holds_gone_when_a_whole_site_turns(serve, work):
    site = serve(flat_site(30))
    work.project(SHOP.format(url=site.url), FRESH)
    work.spider("shop")
    site.before = lambda hit: hit.path != "/robots.txt" and 403
    assert "Gone:" not in revisit(work).log and len(work.export()) == 31


def test_pruning_refuses_traps_and_duplicates_and_says_so(serve, work):
    def calendar(hit):
        return page("Calendar", f"/calendar?day={int(hit.path.partition('=')[2]) + 1}", text="No events.")

    routes = {"/": page("Home", "/a", "/copy", "/calendar?day=1"), "/a": page("A"), "/copy": page("A")}
    site = serve(routes | {"/calendar": calendar})
    work.project(FOLLOWER)
    run = follow(work, site, prune=1, CONCURRENT_REQUESTS=1).wait()
    items = by_path(run.items)
    assert "error" not in items["/a"] and items["/copy"]["error"] == "Pruned"
    assert site.pages.total() < 60 and "googlebotlike/result/duplicate" in run.log
    assert f"{site.url}a" in work.command("inspect", f"{site.url}copy").stdout


def test_pruning_learns_parameters(serve, work):
    paths = [f"/p{number}" for number in range(25)]
    links = [f"{path}?ref={source}" for path in paths for source in "abc"]
    site = serve({"/": page("Home", *paths, *links)} | {path: page(path) for path in paths})
    work.project(FOLLOWER, FRESH)
    run = follow(work, site, prune=1, CONCURRENT_REQUESTS=1).wait()
    assert sum("error" not in item for item in run.items) == 26 and site.pages.total() < 70
    assert "googlebotlike/refused/duplicate" in run.log
    assert "ref" in work.command("inspect", f"{site.url}p24?ref=c").stdout.partition("?ref=c")[2]


def test_a_spider_can_define_change_by_its_items(serve, work):
    def product(name, price, words):
        return page(name, text=f"{prose(name)} {words} <b>{price}</b>")

    site = serve({"/": page("Home", "/a", "/b"), "/a": product("A", 5, ""), "/b": product("B", 5, "")})
    work.project(
        f"""
        class Shop(scrapy.Spider):
            name = "shop"
            start_urls = [{site.url!r}]

            def parse(self, response):
                yield from response.follow_all(css="a")
                for price in response.css("b::text").getall():
                    yield {{"url": response.url, "price": price}}
        """,
        f'{FRESH}\nGOOGLEBOTLIKE_CHANGES = "items"',
    )
    work.spider("shop")
    site.routes |= {"/a": product("A", 5, "A wholly new sentence."), "/b": product("B", 6, "")}
    site.routes |= {"/": page("Home", "/a", "/b", "/c"), "/c": product("C", 1, "")}
    revisit(work)
    assert events(work, 3) == {"/": "changed", "/b": "changed", "/c": "new"}
    rows = work.urls()
    assert rows["/b"]["tier"] < rows["/a"]["tier"]


def test_a_site_subclass_can_say_what_counts_as_a_change(serve, work):
    def product(price):
        data = json.dumps({"@type": "Offer", "price": price})
        return page("Rope", head=f'<script type="application/ld+json">{data}</script>')

    site = serve({"/": product(5)})
    work.project(f"""
        from googlebotlike.spiders import SiteSpider

        class Shop(SiteSpider):
            name = "shop"
            start_urls = [{site.url!r}]
            custom_settings = {{"GOOGLEBOTLIKE_CACHE_TTL": 0}}

            def page_version(self, response):
                return response.css("script::text").get()

            def parse_page(self, response, item):
                yield {{"event": item["event"], "price": response.css("script::text").re_first(r"\\d+")}}
    """)
    assert work.spider("shop").items == [{"event": "new", "price": "5"}]
    assert not revisit(work).items
    site.routes["/"] = product(6)
    assert revisit(work).items == [{"event": "changed", "price": "6"}]
    work.command("recrawl", "--all", "--deliver")
    assert work.spider("shop").items == [{"event": "changed", "price": "6"}]


def test_a_site_subclass_s_own_request_follows_its_page(serve, work):
    def stock(number):
        return 200, {"Content-Type": "application/json"}, f"[{number}]"

    site = serve({"/": page("Rope"), "/stock": stock(5)})
    work.project(f"""
        from googlebotlike.spiders import SiteSpider

        class Shop(SiteSpider):
            name = "shop"
            start_urls = [{site.url!r}]
            custom_settings = {{"GOOGLEBOTLIKE_CACHE_TTL": 0}}

            def parse_page(self, response, item):
                yield response.follow("/stock", self.stock, cb_kwargs={{"title": item["title"]}})

            def stock(self, response, title):
                yield {{"title": title, "stock": response.json()[0]}}
    """)
    assert work.spider("shop").items == [{"title": "Rope", "stock": 5}]
    site.routes["/"] = page("Hemp rope", text=prose("Rope"))
    work.command("recrawl", site.url)
    assert work.spider("shop").items == [{"title": "Hemp rope", "stock": 5}]
    site.routes["/stock"] = stock(4)
    work.command("recrawl", f"{site.url}stock")
    assert work.spider("shop").items == [{"title": "Hemp rope", "stock": 4}]
    assert "HTTP 200" in work.command("inspect", f"{site.url}stock").stdout
    assert [row["title"] for row in work.export()] == ["Hemp rope"]


def test_a_later_run_gets_its_cookies_first_from_the_pages_that_set_them(serve, work):
    def needing(cookies, reply):
        return lambda hit: reply if all(name in hit.headers.get("Cookie", "") for name in cookies) else 403

    routes = {
        "/": (200, {"Set-Cookie": "session=s3cr3t"}, page("Home", "/choose")),
        "/choose": needing(["session"], redirect("/shelf", **{"Set-Cookie": "branch=north"})),
        "/shelf": needing(["session", "branch"], page("Shelf", "/a", "/b")),
    }
    site = serve(routes | {path: needing(["session", "branch"], page(path)) for path in ("/a", "/b")})
    work.project(FOLLOWER, FRESH)
    assert follow(work, site).wait().items and site.pages["/"] == 1
    site.log.clear()
    site.routes["/c"] = needing(["session", "branch"], page("C"))
    work.command("submit", f"{site.url}a", f"{site.url}c")
    items = by_path(follow(work, site).wait().items)
    assert sorted(items) == ["/a", "/c"] and not any("error" in item for item in items.values())
    assert site.paths[:2] == ["/", "/choose"] and max(site.pages.values()) == 1
    assert events(work, 4) == {"/c": "new"}
    assert b"s3cr3t" not in b"".join(path.read_bytes() for path in work.folder.glob(".googlebotlike/store*"))


def test_a_page_that_leads_to_a_login_stays_in_the_shortest_tier(serve, work):
    work.project(stock_shop(serve)[1], FRESH)
    assert [len(work.spider("login", tiers="0.01,5000").items) for _ in range(3)] == [COUNT] * 3
