"""Stock spiders give the same items with the add-on as without. All seven run in one process."""

import json
from collections import Counter

import pytest
from redis_server import RedisServer
from running import BIN, Process, Workplace, read_lines, setting_options
from stock_spiders import NAMES, as_text, stock_items, stock_shop
from web import Site

CRAWL_ALL = """
from scrapy.commands import ScrapyCommand

class Command(ScrapyCommand):
    def short_desc(self):
        return 'Run every spider'

    def run(self, args, opts):
        for name in self.crawler_process.spider_loader.list():
            crawler = self.crawler_process.create_crawler(name)
            if name == "fed":
                crawler.settings.setdict({
                    "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
                    "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
                    "SCHEDULER_PERSIST": True,
                }, "project")
            else:
                for setting in args:  # each spider has its own
                    crawler.settings.set(setting, name, "project")
            self.crawler_process.crawl(crawler)
        self.crawler_process.start()
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    site, spiders = stock_shop(Site)
    with RedisServer(tmp_path_factory.mktemp("redis")) as redis:
        yield site, spiders, redis
    site.close()


def begin(shop, work):
    site, spiders, redis = shop
    redis.client.flushall()
    redis.client.lpush("fed:start_urls", json.dumps({"url": f"{site.url}shelf/0"}))
    work.project(spiders, f'COMMANDS_MODULE = "commands"\nREDIS_URL = "{redis.url}"')
    (work.folder / "commands").mkdir()
    (work.folder / "commands/__init__.py").touch()
    (work.folder / "commands/crawlall.py").write_text(CRAWL_ALL)


def crawl_all(work, *own_settings, **settings):
    """Returns how often each spider gave each item."""
    run = work.folder / f"run{len(work.processes)}"
    settings["FEEDS"] = json.dumps({f"{run}/%(name)s.jsonl": {"format": "jsonl", "mode": "create"}})
    command = [BIN / "scrapy", "crawlall", *own_settings, *setting_options(settings)]
    work.processes.append(Process(command, work.folder, run, work.env, forked=True))
    assert "ERROR" not in (log := work.processes[-1].wait().log), log
    return Counter(
        (feed.stem, item) for feed in run.iterdir() for item in as_text(read_lines(feed.read_text()))
    )


@pytest.fixture(scope="module")
def plain(shop, tmp_path_factory):
    begin(shop, work := Workplace(tmp_path_factory.mktemp("plain")))
    items = crawl_all(work, ADDONS="{}")
    assert items == Counter((name, item) for name, found in stock_items(shop[0]).items() for item in found)
    return items


@pytest.mark.parametrize(("store", "incremental"), [("folder", 0), ("redis://", 1)])
def test_a_whole_run(shop, plain, work, store, incremental):
    begin(shop, work)
    assert crawl_all(work, store=store, incremental=incremental) == plain


@pytest.mark.parametrize(
    ("store", "resumed_by"),
    [("folder", "JOBDIR"), ("redis://", "GOOGLEBOTLIKE_CRAWLER")],
)
def test_a_run_that_is_stopped_and_resumed(shop, plain, work, store, resumed_by):
    begin(shop, work)
    settings = {"store": store, "soft_404": "off"}  # which spares seven parser processes
    first = crawl_all(work, resumed_by, **settings, CLOSESPIDER_ITEMCOUNT=3, CONCURRENT_REQUESTS=1)
    assert {name for name, _ in first} == {name for name, _ in plain - first} == set(NAMES)
    both = first + crawl_all(work, resumed_by, **settings)
    assert both.keys() == plain.keys()
    files = work.folder.glob("**/store.sqlite3*")
    assert not any(b"hunter2" in path.read_bytes() for path in files)
    assert {name for name, _ in both - plain} <= {"api"}, "only what a token kept out of the store is redone"
