"""A visit that the courier carries must end as one that Scrapy's engine does."""

import gzip
import json
import time
from itertools import pairwise

from web import flat_site, page, redirect

SPIDER = """
    import json
    import traceback
    from collections import Counter
    from googlebotlike import spiders
    from scrapy import signals

    SIGNALS = "request_reached_downloader headers_received response_downloaded request_left_downloader \\
        response_received item_scraped spider_error".split()

    class Watched(spiders.SiteSpider):
        name = "watched"
        heard = Counter()

        @classmethod
        def from_crawler(cls, crawler, **arguments):
            for name in SIGNALS:
                handler = lambda name=name: cls.heard.update([name])
                crawler.signals.connect(handler, getattr(signals, name), weak=False)
            return super().from_crawler(crawler, **arguments)

        async def on_response(self, response):
            self.by_courier = any("courier" in frame.filename for frame in traceback.extract_stack())
            if response.url.endswith("/bug"):
                raise ZeroDivisionError
            return await super().on_response(response)

        def closed(self, reason):
            kept = ("downloader/re", "downloader/ex", "googlebotlike/re", "retry", "spider_ex", "item_s", "httpcomp")
            stats = {k: v for k, v in self.crawler.stats.get_stats().items() if k.startswith(kept) and "bytes" not in k}
            print("RESULT", json.dumps([self.by_courier, self.heard, stats]))
"""


def test_both_ways_give_the_same_items_states_signals_and_stats(serve, work):
    packed = {"Content-Type": "text/html", "Content-Encoding": "gzip"}
    routes = {
        "/moved": redirect("/there"),
        "/there": page("There"),
        "/packed": (200, packed, gzip.compress(page("Packed").encode())),
        "/spoilt": (200, packed, b"not gzip"),
        "/broken": 500,
        "/private": page("Private"),
        "/bug": page("Bug"),
    }
    robots = (200, {"Content-Type": "text/plain"}, "User-agent: *\nDisallow: /private")
    site = serve({"/": page("Home", "/missing", *routes), "/robots.txt": robots, **routes})
    work.project(SPIDER)
    results = {}
    # The debug log has lines that only the engine writes, so it keeps the courier out.
    for level in ("INFO", "DEBUG"):
        run = work.start_spider("watched", "-a", f"url={site.url}", "-L", level, store=level, RETRY_TIMES=0)
        assert run.popen.wait(120) == 0 and "ZeroDivisionError" in run.log
        by_courier, *counts = json.loads(run.log.partition("RESULT ")[2].partition("\n")[0])
        states = {path: (row["state"], row["reason"]) for path, row in work.urls("--store", level).items()}
        results[by_courier] = run.events, states, *counts
    assert results[True] == results[False]
    assert results[True][0] == dict.fromkeys(("/", "/there", "/packed"), "new")


def test_the_limit_for_a_domain_holds_across_its_ports(serve, work):
    first = serve(flat_site(4))
    sites = [first, serve(flat_site(4), address=first.address)]
    for site in sites:
        site.before = lambda hit: time.sleep(0.05)
    work.crawl(*(site.url for site in sites), CONCURRENT_REQUESTS_PER_DOMAIN=1)
    visits = sorted((hit.at, hit.ended) for site in sites for hit in site.log if hit.path in site.pages)
    assert len(visits) == 10
    assert all(ended <= started for (_, ended), (started, _) in pairwise(visits))
