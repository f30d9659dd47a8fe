"""Nothing gets worse for a project that adds the line."""

import json
import shutil

import pytest
from follower import FOLLOWER, RULES, follow
from running import BIN, Process, Workplace
from web import flat_site, page

from googlebotlike.urls import digest

PAUSING = {"JOBDIR": "job", "CLOSESPIDER_ITEMCOUNT": 8, "CONCURRENT_REQUESTS": 1}
ROTATING = """
import itertools

class Rotating:
    proxies = itertools.cycle({proxies!r})

    @classmethod
    def from_crawler(cls, crawler):
        for signal in (scrapy.signals.headers_received, scrapy.signals.bytes_received):
            crawler.signals.connect(cls.note, signal)
        return cls()

    @staticmethod
    def note(request):
        print("Signalled:", request.url)

    def process_request(self, request):
        request.meta["proxy"] = request.meta["download_slot"] = next(self.proxies)

    def process_response(self, request, response):
        if response.status == 404 and "robots" not in request.url:
            print("Banned:", request.url)
        return response
"""
WITH_ROTATING = 'DOWNLOADER_MIDDLEWARES = {"shop_spiders.Rotating": 610}'
SHOP = "http://127.0.48.2:81"  # only the proxies know this site


def scrapy(work, *arguments):
    log = work.folder / f"command{len(work.processes)}"
    command = [BIN / "scrapy", *arguments, "-s", "GOOGLEBOTLIKE_MAX_RATE=0"]
    work.processes.append(Process(command, work.folder, log, work.env, work.forked))
    return work.processes[-1].wait().log


def urls(*runs):
    return sorted(item["url"] for run in runs for item in run.items)


def test_a_job_folder_holds_the_state_from_plain_scrapy_on_and_in_any_checkout(serve, work):
    site = serve(flat_site(30))
    work.project(RULES.format(url=site.url))
    plain = work.spider("rules", ADDONS="{}", **PAUSING)
    second = work.spider("rules", **PAUSING)
    (folder := work.folder / "elsewhere").mkdir()
    (other := Workplace(folder, forked=True)).project(RULES.format(url=site.url))
    shutil.move(work.folder / "job", folder)
    last = other.spider("rules", JOBDIR="job")
    assert urls(plain, second, last) == sorted(f"{site.url}p{number}" for number in range(30))
    assert last.items and all(item["url"].endswith(item["text"]) for item in last.items)
    assert len(other.urls("--store", "job/googlebotlike")) > len(last.items)


def test_trial_commands_leave_a_paused_queue_alone_and_a_flush_empties_it(serve, work):
    site = serve(flat_site(20))
    work.project(RULES.format(url=site.url), 'GOOGLEBOTLIKE_CRAWLER = "shop"\nSCHEDULER_PERSIST = True')
    first = work.spider("rules", CLOSESPIDER_ITEMCOUNT=5, CONCURRENT_REQUESTS=1)
    site.log.clear()
    url, no_reactor = f"{site.url}p0", ("-s", "TWISTED_REACTOR_ENABLED=0")
    assert "<h1>Page /p0" in scrapy(work, "fetch", "--spider=rules", url)
    assert url in scrapy(work, "parse", "--spider=rules", "-c", "keep", url).partition("Scraped Items")[2]
    assert "Ran 1 contract" in scrapy(work, "check")
    assert "['Page /p0']" in scrapy(
        work, "shell", url, "-c", "response.css('h1::text').getall()", *no_reactor
    )
    assert site.pages == {"/p0": 4}
    assert len(urls(first, work.spider("rules"))) == 20
    assert len(work.spider("rules", SCHEDULER_FLUSH_ON_START=True).items) == 20


def test_the_default_name_comes_from_the_arguments_and_an_unstorable_value_is_named(serve, work):
    site = serve(flat_site(3))
    work.project("""
        class Shop(scrapy.Spider):
            name = "shop"

            def __init__(self, url, **more):
                self.start_urls = [url]

            def parse(self, response):
                yield from response.follow_all(css="a", meta={"pages": range(3)})
    """)
    run = work.spider("shop", "-a", f"url={site.url}", "-a", "_job=7", incremental=1)
    assert run.log.count("meta['pages'] holds a value of type range") == 1 and len(site.pages) == 4
    as_in_release_one = f"shop.shop-{digest(repr([('url', site.url)]).encode()) >> 31:08x}"
    assert work.export("--crawler", as_in_release_one)


@pytest.mark.parametrize("fault", ["limited", "dead"])
def test_one_bad_proxy_does_not_stop_the_others(serve, work, fault):
    def hang_up(hit):
        raise ConnectionAbortedError

    proxies = [serve({SHOP + path: reply for path, reply in flat_site(20).items()}) for _ in range(4)]
    proxies[0].before = hang_up if fault == "dead" else lambda hit: (429, {"Retry-After": "600"}, "")
    work.project(FOLLOWER + ROTATING.format(proxies=[proxy.origin for proxy in proxies]), WITH_ROTATING)
    paces = {"start_rate": 20, "max_rate": 20, "DOWNLOAD_DELAY": 0.2, "CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    run = work.spider("follower", "-a", f"url={SHOP}/", **paces)
    assert sum("error" not in item for item in run.items) == 21
    assert len(proxies[0].log) <= (1 if fault == "limited" else 6)
    times = sorted(hit.at for proxy in proxies for hit in proxy.log)
    assert times[-1] - times[0] > (len(times) - 2) / 20, "the host's ceiling holds across them"


def test_a_request_that_names_a_paused_proxy_waits_alone_and_the_delay_follows_the_slot(serve, work):
    proxies = [serve(default=page("Any")) for _ in range(4)]
    proxies[0].before = lambda hit: (429, {"Retry-After": "600"}, "")
    work.project(f"""
        class Shop(scrapy.Spider):
            name = "shop"

            async def start(self):
                for number, proxy in enumerate({[proxy.origin for proxy in proxies]} * 4):
                    meta = {{"proxy": proxy, "download_slot": proxy}}
                    yield scrapy.Request(f"{SHOP}/p{{number}}", meta=meta, errback=self.parse)

            def parse(self, answer):
                yield {{"got": type(answer).__name__}}
    """)
    run = work.spider("shop", DOWNLOAD_DELAY=0.5, soft_404="off", max_wait=5)
    assert sorted(item["got"] for item in run.items) == ["Failure"] * 4 + ["HtmlResponse"] * 12
    assert len(proxies[0].log) == 1 and "Gave up 4 requests" in run.log
    times = [[hit.at for hit in proxy.log if "/p" in hit.path] for proxy in proxies[1:]]
    assert all(own[-1] - own[0] > 1.4 for own in times)
    assert max(own[0] for own in times) < min(own[-1] for own in times)
    assert max(map(max, times)) - min(map(min, times)) < 11 * 0.5


def test_what_was_given_up_or_cut_is_warned_of(serve, work):
    site, busy = (
        serve({"/": page("Big", text="word " * 9000)}),
        serve(default=(429, {"Retry-After": "900"}, "")),
    )
    work.project(f"""
        class Shop(scrapy.Spider):
            name = "shop"
            start_urls = [{site.url!r}]

            async def parse(self, response):
                for number in range(2):
                    try:
                        await scrapy.Request(f"{busy.url}{{number}}")
                    except scrapy.exceptions.IgnoreRequest:
                        pass
    """)
    log = work.spider("shop", max_bytes=10_000, ROBOTSTXT_OBEY=False).log
    assert f"WARNING: Gave up 2 requests to {busy.host}: HTTP 429 with Retry-After of 900 s" in log
    assert f"WARNING: 1 page of {site.host} came cut short" in log and "hosts_paused" in log


@pytest.mark.parametrize("incremental", [0, 1])
def test_a_body_may_go_to_a_file(serve, work, incremental):
    site = serve(flat_site(0))
    work.project(f"""
        class Shop(scrapy.Spider):
            name = "shop"

            async def start(self):
                yield scrapy.Request({site.url!r}, meta={{"body_file": "home.html"}})

            def parse(self, response):
                yield {{"text": open(response.body_file).read()}}
    """)
    run = work.spider("shop", incremental=incremental, warc="warc", cache_ttl=60)
    assert run.items == [{"text": site.routes["/"]}]


def test_probes_count_only_as_ours_and_can_be_turned_off(serve, work):
    proxy = serve({SHOP + path: reply for path, reply in flat_site(3).items()})
    work.project(FOLLOWER + ROTATING.format(proxies=[proxy.origin]), WITH_ROTATING)
    start = ("follower", "-a", f"url={SHOP}/")
    run = work.spider(*start, ROBOTSTXT_OBEY=False, CLOSESPIDER_PAGECOUNT=5)
    assert len(proxy.log) > 4 and "Banned" not in run.log and "'finish_reason': 'finished'" in run.log
    for stat in ("downloader/request_count", "downloader/response_count", "response_received_count"):
        assert f"'{stat}': 4" in run.log
    assert len({line for line in run.log.splitlines() if line.startswith("Signalled")}) == 4
    proxy.log.clear()
    work.spider(*start, ROBOTSTXT_OBEY=False, soft_404="off", store="other")
    assert len(proxy.log) == 4


def test_a_replay_from_scrapys_cache_needs_no_robots_txt(serve, work):
    site = serve(flat_site(3) | {"/robots.txt": "User-agent: *\nDisallow: /p0"})
    work.project(FOLLOWER, "HTTPCACHE_ENABLED = True")
    follow(work, site, ADDONS="{}", ROBOTSTXT_OBEY=False).wait()
    site.log.clear()
    replay = follow(work, site, HTTPCACHE_IGNORE_MISSING=True).wait()
    assert sum("error" not in item for item in replay.items) == 4 and not site.log
    assert "BlockedByRobots" in json.dumps(follow(work, site, HTTPCACHE_ENABLED=False).wait().items)


def test_a_probe_is_cut_though_no_signal_of_scrapys_tells_of_it(serve, work):
    def endless(hit):
        return 200, {}, iter(lambda: b"<p>word</p>" * 10_000, None)

    site = serve(flat_site(3) | {"/robots.txt": 404}, default=endless)
    work.project(FOLLOWER)
    run = follow(work, site).wait()
    assert len(run.items) == 4 and "googlebotlike/truncated" in run.log


def test_a_scheduler_of_the_projects_own_is_kept_unless_ours_is_needed(serve, work):
    site = serve(flat_site(3) | {"/robots.txt": "User-agent: *\nDisallow: /p0"})
    own = "\nfrom scrapy.core.scheduler import Scheduler\nclass Own(Scheduler): pass"
    work.project(FOLLOWER + own, 'SCHEDULER = "shop_spiders.Own"')
    run = follow(work, site).wait()
    assert sorted(item.get("error", "") for item in run.items) == ["", "", "", "BlockedByRobots"]
    assert "is kept" in run.log and not (work.folder / ".googlebotlike").exists()
    assert "Remove SCHEDULER" in follow(work, site, incremental=1).wait(1).log
