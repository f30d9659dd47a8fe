"""An item is delivered only once everything has taken it, and the exit code says whether it was."""

import socket
import time

from running import by_path
from web import flat_site, page, wait_for

PROJECT = """
    import asyncio, os
    from scrapy.exceptions import DropItem
    from googlebotlike import spiders

    def is_broken(url):
        return url.endswith(tuple(open("broken").read().split() or ["nothing"]))

    class Fussy:
        def process_item(self, item):
            if item["url"].endswith("/p0"):
                raise DropItem("not wanted")
            if is_broken(item["url"]):
                raise ValueError("the database is away")
            return item

    class Slow:
        async def process_item(self, item):
            if os.path.exists("slow"):
                print("piped", item["event"], flush=True)
                await asyncio.sleep(1 if item["event"] == "new" else 0)
            return item

    class Headings(spiders.SiteSpider):
        name = "headings"

        def parse_page(self, response, item):
            if is_broken(response.url):
                raise ValueError("no such element")
            yield {"url": item["url"], "event": item["event"], "heading": response.css("h1::text").get()}

    class Site(spiders.SiteSpider):
        name = "site"
"""


def test_items_that_a_pipeline_refuses_stay_undelivered_until_it_takes_them(serve, work):
    site, broken = serve(flat_site(5)), work.folder / "broken"
    work.project(PROJECT, 'ITEM_PIPELINES = {"shop_spiders.Fussy": 1}')
    arguments = ("site", "-a", f"url={site.url}")
    broken.write_text("/p1 /p2")
    first = work.spider(*arguments, code=1)
    assert set(first.events) == {"/", "/p3", "/p4"}
    assert "2 pages could not be delivered" in first.log and "the database is away" in first.log

    site.log.clear()
    broken.write_text("/p2")
    second = work.spider(*arguments, code=1)
    assert second.events == {"/p1": "new"} and second.log.count("Error processing") == 1

    broken.write_text("")
    assert work.spider(*arguments).events == {"/p2": "new"} and not site.log
    assert not work.spider(*arguments).items, "a dropped item counts as delivered"


def test_a_page_whose_callback_raises_is_given_to_it_again(serve, work):
    site, broken = serve(flat_site(3)), work.folder / "broken"
    work.project(PROJECT)
    arguments = ("headings", "-a", f"url={site.url}")
    broken.write_text("/p1 /p2")
    assert set(work.spider(*arguments, code=1).events) == {"/", "/p0"}
    broken.write_text("")
    site.routes["/p2"] = 410
    items = by_path(work.spider(*arguments).items)
    assert items["/p1"] == {"url": f"{site.url}p1", "event": "new", "heading": "Page /p1"}
    assert items.keys() == {"/p1", "/p2"} and items["/p2"]["event"] == "gone"


def test_an_item_that_an_exporter_cannot_write_is_delivered_by_the_next_run(serve, work):
    site = serve(flat_site(2) | {"/p1": page("Łódź")})
    first = work.start(site.url, feed="first.csv", FEED_EXPORT_ENCODING="cp1252").wait(1)
    assert "1 page could not be delivered" in first.log
    assert [item["title"] for item in work.crawl(site.url).items] == ["Łódź"]


def test_the_items_of_one_page_reach_the_feed_in_order_however_slow_a_pipeline_is(serve, work):
    site = serve({"/": page("Home", "/a?copy", "/late"), "/a": page("A")})
    site.routes["/late"] = lambda hit: time.sleep(0.3) or page("Late", "/a")
    work.project(PROJECT, 'ITEM_PIPELINES = {"shop_spiders.Slow": 1}')
    (work.folder / "slow").touch()
    items = work.spider("site", "-a", f"url={site.url}").items
    assert [item["event"] for item in items if item["url"].endswith("?copy")] == ["new", "gone"]


def test_what_went_into_a_deleted_feed_is_written_again(serve, work):
    site = serve(flat_site(30))
    run = work.start(site.url, start_rate=20, max_rate=20)
    wait_for(lambda: len(run.items) > 8)
    with run.feed.open() as deleted:
        run.feed.unlink()
        run.wait()
        before = deleted.read()
    urls = {item["url"] for item in run.items}
    assert all(site.origin + path in urls or f'"{site.origin}{path}"' in before for path in site.routes)
    assert len(urls) > 15


def test_a_run_that_can_fetch_no_seed_soon_says_why_and_fails(serve, work):
    work.project("", "from googlebotlike import assembly\nassembly.FIRST_CONTACT /= 5  # only to save time")
    refusing = [serve(default=status) for status in (401, 404, 500)]
    with socket.create_server(("127.0.49.1", 0)) as listener:  # it never answers
        silent = f"http://127.0.49.1:{listener.getsockname()[1]}/"
        mixed = work.start(
            silent, *(site.url for site in refusing[:2]), store="mixed", DOWNLOAD_TIMEOUT=1, max_wait=0
        )
        broken = work.start(refusing[2].url)
        for cause in ("No seed could be fetched", "timed out", "HTTP 401", "HTTP 404"):
            assert cause in mixed.wait(1).log
    assert "No seed could be fetched" in broken.wait(1).log and "HTTP 500" in broken.log
    assert refusing[2].log[-1].at - refusing[2].log[0].at < 30, "MAX_WAIT would have had it try for a minute"
    assert work.crawl(refusing[0].url, serve(flat_site(0)).url, store="mixed").items


def test_a_long_crawl_delay_is_explained(serve, work):
    site = serve(flat_site(1) | {"/robots.txt": "User-agent: *\nCrawl-delay: 3600"})
    run = work.start(site.url)
    wait_for(lambda: "Crawl-delay: 3600, so its pages are fetched 60 minutes apart" in run.log)


def test_pages_can_be_delivered_again_or_forgotten(serve, work):
    site, other = serve(flat_site(3)), serve(flat_site(1))
    site.routes["/p0"] = (200, {"ETag": '"1"'}, page("Validated"))
    work.crawl(site.url, other.url)
    assert "does not know" in work.command("recrawl", f"{site.url}unknown", code=2).stderr
    work.command("recrawl", f"{site.url}p1")
    work.command("recrawl", f"{site.url}p0", "--deliver")
    work.command("forget", other.host, f"{site.url}p2")
    site.log.clear()
    events = {item["url"]: item["event"] for item in work.crawl(site.url).items}
    assert set(site.pages) == {"/p0", "/p1"}
    forgotten = (other.url, f"{other.url}p0", f"{site.url}p2")
    assert events == {f"{site.url}p0": "new"} | dict.fromkeys(forgotten, "gone")
    assert set(by_path(work.export())) == {"/", "/p0", "/p1"}
