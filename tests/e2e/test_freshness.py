"""Revisits, the change feed, blocks, budgets and importance."""

import signal
import time
from itertools import count

from running import by_path
from web import flat_site, page, prose, redirect, wait_for

LOST = page("Page not found", text="Sorry, we could not find that page.")
WHOLE_PASS = {"incremental": 0}


def test_validators_and_content_survive_a_304(serve, work):
    site = serve({"/a": page("A")})
    for version in ("one", "two"):
        site.routes["/"] = (200, {"ETag": f'"{version}"'}, page("Home", "/a", text=version))
        work.crawl(site.url, feed="pages.jsonl", **WHOLE_PASS)
    for _ in range(2):
        site.log.clear()
        run = work.crawl(site.url, feed="pages.jsonl", **WHOLE_PASS)
        assert {hit.path: hit.status for hit in site.log if hit.path in site.routes} == {"/": 304, "/a": 200}
    assert [item["event"] for item in run.items if item["url"] == site.url] == ["new", "changed"]
    assert "two" in by_path(work.export())["/"]["text"]
    log = work.export("--since", 0)
    assert [change["seq"] for change in log] == [1, 2, 3] and work.export("--since", 2) == log[2:]


def test_only_material_changes_are_emitted_and_new_links_are_followed(serve, work):
    def article(name, clock, price="19.99", *links):
        text = f"{prose(name)}</p><p>Price: ${price}</p><p>Generated at {clock}</p><p>{clock[-2:]} views"
        return page(name, *links, text=text)

    site = serve({"/": page("Home", "/clock", "/price", "/links"), "/new": page("New")})
    site.routes |= {f"/{name}": article(name, "10:15:31") for name in ("clock", "price", "links")}
    work.crawl(site.url)
    site.routes["/clock"] = article("clock", "11:47:52")
    site.routes["/price"] = article("price", "11:47:52", "24.99")
    site.routes["/links"] = article("links", "11:47:52", "19.99", "/new")
    assert work.crawl(site.url, **WHOLE_PASS).events == {"/price": "changed", "/new": "new"}


def test_every_exit_from_the_index_says_why(serve, work):
    site = serve(flat_site(20), default=LOST)
    work.crawl(site.url)
    del site.routes["/p2"]
    site.routes |= {
        "/p0": 404,
        "/p1": 410,
        "/p3": page("Page /p3", head='<meta name="robots" content="noindex">'),
        "/robots.txt": "User-agent: *\nDisallow: /p4",
        "/p5": redirect("/p10"),
        "/p6": site.routes["/p11"],
        "/p7": 503,
    }
    run = work.crawl(site.url, robots_ttl=0.1, **WHOLE_PASS)
    assert {item["event"] for item in run.items} == {"gone"}
    assert {path: item["reason"].split(":")[0] for path, item in by_path(run.items).items()} == {
        "/p0": "not_found",
        "/p1": "not_found",
        "/p2": "soft_404",
        "/p3": "noindex",
        "/p4": "blocked_by_robots",
        "/p5": "redirect",
        "/p6": "duplicate",
    }
    assert len(work.export()) == 14
    # With these tiers a day lasts a tenth of a second, so /p7 has by now been failing for days.
    site.routes["/p0"] = page("Page /p0")
    assert work.crawl(site.url, tiers=0.001, **WHOLE_PASS).events == {"/p0": "new", "/p7": "gone"}


def test_an_outage_removes_nothing(serve, work):
    site = serve(flat_site(4))
    work.crawl(site.url)
    site.routes["/"] = lambda hit: time.sleep(2) or page("Late")
    assert not work.crawl(site.url, DOWNLOAD_TIMEOUT=1, RETRY_TIMES=0, code=1, **WHOLE_PASS).items
    site.before = lambda hit: 500
    for _ in range(2):
        assert not work.crawl(site.url, tiers=0.001, max_wait=0, RETRY_TIMES=0, code=1, **WHOLE_PASS).items
    assert len(work.export()) == 5


def test_a_block_pauses_the_host_and_emits_nothing_until_confirmed(serve, work):
    rays = count(10**9)
    refusing, challenging = serve(flat_site(25)), serve(flat_site(25))
    urls = (refusing.url, challenging.url)
    work.crawl(*urls, tiers=0.02)
    refusing.before = lambda hit: 403
    challenging.before = lambda hit: page("Just a moment", text=f"Checking your browser. Ray ID {next(rays)}")
    blocked = work.crawl(*urls, tiers=0.02, code=1)
    assert not blocked.items and "seems to block us" in blocked.log
    assert len(work.export()) == 52

    challenging.before = lambda hit: None
    time.sleep(6)  # three of these tiers' days
    confirmed = work.crawl(*urls, tiers=0.02)
    assert {(item["event"], item["url"].split("/")[2]) for item in confirmed.items} == {
        ("gone", refusing.host)
    }
    assert len(confirmed.items) == 26


def test_a_deleted_section_is_no_block(serve, work):
    site = serve(flat_site(60))
    work.crawl(site.url)
    site.routes |= {f"/p{number}": 404 for number in range(6)}
    assert list(work.crawl(site.url, **WHOLE_PASS).events.values()) == ["gone"] * 6


def test_a_continuous_crawl_sorts_pages_into_tiers_and_takes_submissions(serve, work):
    def edition(name, number):
        return page(name, text=f"{prose(name)}</p><p>{prose((name, number))}")

    editions = count()
    routes = {
        "/": page("Home", "/fast/a", "/slow/a", "/still/a"),
        "/fast/a": lambda hit: edition("Fast", next(editions)),
        "/slow/a": lambda hit: edition("Slow", int(hit.at / 4)),
        "/still/a": page("Still"),
        "/orphan": page("Orphan"),
    }
    site = serve(routes)
    run = work.start(site.url, continuous=1, tiers="0.25,0.5,1,2,4,8")
    wait_for(lambda: site.pages["/fast/a"] >= 10)
    work.command("submit", f"{site.url}orphan")
    wait_for(lambda: site.pages["/orphan"] and site.pages["/fast/a"] >= 35)
    run.popen.send_signal(signal.SIGINT)
    assert run.wait().events["/orphan"] == "new"
    tiers = {path: row["tier"] for path, row in work.urls().items()}
    assert tiers["/fast/a"] < tiers["/still/a"] and tiers["/fast/a"] <= tiers["/slow/a"] <= tiers["/still/a"]
    assert site.pages["/fast/a"] > site.pages["/slow/a"] > site.pages["/still/a"]


def test_a_budget_goes_to_what_matters_and_the_rest_is_below_the_threshold(serve, work):
    footer = "".join(f'<a href="/legal{number}">Terms of service</a>' for number in range(30))
    content = " ".join(f'{prose(number, 9)} <a href="/story{number}">Story</a>' for number in range(9))
    home = f"<title>Home</title><main><p>{content}</p></main><footer>{footer}</footer>"
    site = serve(flat_site(30, "/legal") | flat_site(9, "/story") | {"/": home})
    run = work.crawl(site.url, daily_budget=10)
    assert set(run.events) == {"/", *(f"/story{number}" for number in range(9))}
    assert "daily budget is spent" in run.log
    rows = work.urls()
    below = [path for path, row in rows.items() if row["state"] == "below_threshold"]
    assert len(below) == 20
    assert not work.crawl(site.url, daily_budget=10).items

    (work.folder / "views.csv").write_text(f"Top pages,Clicks\n{site.origin}{below[0]},900\n")
    work.command("views", "views.csv")
    assert work.crawl(site.url, daily_budget=11).events == {below[0]: "new"}
    (work.folder / "scorer.py").write_text(
        "def score(url, referrer):\n    return 99 * url.endswith('legal17')\n"
    )
    work.env["PYTHONPATH"] = str(work.folder)
    assert set(
        work.crawl(site.url, daily_budget=2, cache_ttl=0, crawler="scored", scorer="scorer.score").events
    ) == {
        "/",
        "/legal17",
    }
    assert len(work.crawl(site.url).items) == 29


def test_a_slowed_server_raises_its_threshold(serve, work):
    site = serve(flat_site(600))
    # A day is 48 s with these tiers: enough for 600 pages at 20 a second, but not at 5.
    run = work.start(site.url, continuous=1, tiers="0.5,1000", start_rate=20, max_rate=20)

    def below_threshold():
        return sum(row["state"] == "below_threshold" for row in work.export("--all"))

    wait_for(lambda: len(site.pages) > 30)
    assert not below_threshold()
    refusals = count()
    site.before = lambda hit: 503 if next(refusals) % 3 == 0 else None
    wait_for(lambda: time.sleep(1) or below_threshold())
    run.kill()


def test_the_change_filter_for_a_projects_items(serve, work):
    site = serve(flat_site(3))
    work.project(
        """
        import dataclasses, time

        @dataclasses.dataclass
        class Product:
            url: str
            text: str
            scraped_at: float

        class Shop(scrapy.Spider):
            name = "shop"

            async def start(self):
                yield scrapy.Request(self.url)

            def parse(self, response):
                yield Product(response.url, "\\n".join(response.css("p::text").getall()), time.time())
                yield from response.follow_all(css="a")
        """,
        'ITEM_PIPELINES = {"googlebotlike.pipelines.changes.ChangeFilterPipeline": 100}',
    )
    site.routes["/p1"] = page("P1", text=f"{prose(1)}</p><p>Generated at 10:15:31")
    assert len(work.spider("shop", "-a", f"url={site.url}").items) == 4
    site.routes["/p1"] = page("P1", text=f"{prose(1)}</p><p>Generated at 11:47:52")
    site.routes["/p2"] = page("P2", text=f"{prose('Page /p2')} It is sold out.")
    assert list(by_path(work.spider("shop", "-a", f"url={site.url}").items)) == ["/p2"]


def test_other_ways_of_shutting_us_out_remove_nothing(serve, work):
    def by_redirect(hit):
        return (
            page("Prove that you are human")
            if hit.path.startswith("/challenge")
            else redirect(f"/challenge?u={hit.path}", 302)
        )

    login = serve(flat_site(1))
    ways = [
        by_redirect,
        lambda hit: redirect(f"{login.url}login?next={hit.path}", 302),
        lambda hit: f'<meta http-equiv="refresh" content="0; url=/captcha?r={hit.path}">',
        lambda hit: 405,
        lambda hit: (200, {"Content-Type": "application/json"}, '{"error": "blocked"}'),
        lambda hit: redirect(hit.path),
    ]
    sites = [serve(flat_site(12)) for _ in ways]
    moving = serve(flat_site(12) | {f"/new{path}": page(f"New {path}") for path in flat_site(12)})
    urls = [site.url for site in (*sites, moving)]
    work.crawl(*urls)
    for site, way in zip(sites, ways, strict=True):
        site.before = way
    moving.routes |= {path: redirect(f"/new{path}") for path in flat_site(12)}
    items = work.crawl(*urls, **WHOLE_PASS).items
    assert not login.log and all(moving.host in item["url"] for item in items)
    assert sorted(item["event"] for item in items) == ["gone"] * 13 + ["new"] * 13


def test_a_block_that_begins_during_a_first_crawl_pauses_it(serve, work):
    site = serve(flat_site(200))
    site.before = lambda hit: len(site.log) > 15 and 403
    assert "seems to block us" in work.crawl(site.url, start_rate=20, max_rate=20).log
    assert len(site.log) < 60
