"""Feeds, on Scrapy's own FeedExporter and real files."""

import asyncio
import csv
import datetime
import io
import json
import os
import random
import shutil
from types import SimpleNamespace
from xml.etree import ElementTree

import aioftp
import pytest
import scrapy
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exporters import JsonLinesItemExporter
from scrapy.extensions.feedexport import FeedExporter
from scrapy.http import Response
from scrapy.settings import Settings
from scrapy.statscollectors import MemoryStatsCollector

from googlebotlike.errors import UserError
from googlebotlike.extensions.exporters import FastJsonLinesExporter, SpreadsheetSafeCsvExporter
from googlebotlike.frontier.feed_settings import append_to_feeds
from googlebotlike.frontier.feeds import Feeds

pytestmark = pytest.mark.filterwarnings("ignore:The default value of the FEED_MODE")


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Run:
    """The part of a crawl that feeds see."""

    def __init__(self, feeds, **settings):
        feeds = feeds if isinstance(feeds, dict) else {uri: {} for uri in feeds.split()}
        settings = {
            "FEEDS": feeds,
            "GOOGLEBOTLIKE_INCREMENTAL": True,
            "FEED_EXPORT_ENCODING": "utf-8",
        } | settings
        self.crawler = crawler = Crawler(scrapy.Spider, settings)
        append_to_feeds(crawler.settings)
        crawler.spider = scrapy.Spider.from_crawler(crawler, name="shop")
        crawler.stats = MemoryStatsCollector(crawler)
        crawler.extensions = SimpleNamespace(middlewares=[FeedExporter.from_crawler(crawler)])
        self.faults, self.failed = [], []
        self.feeds = Feeds(crawler, self.faults.append, lambda *failure: self.failed.append(failure))
        self.feeds.check(refuse_spoiling=crawler.settings.getbool("GOOGLEBOTLIKE_INCREMENTAL"))

    async def send(self, signal, **arguments):
        await self.crawler.signals.send_catch_log_async(signal, spider=self.crawler.spider, **arguments)

    async def __aenter__(self):
        await self.send(signals.spider_opened)
        await self.send(signals.engine_started)
        return self

    async def __aexit__(self, *error):
        await self.send(signals.spider_closed, reason="finished")

    async def emit(self, *items):
        for item in items:
            item = page(item) if isinstance(item, int) else item
            await self.send(signals.item_scraped, item=item, response=Response("http://shop.test/"))


def page(number, title="Tea"):
    return {"url": f"/{number}", "title": title}


async def emit(run, *items):
    async with run:
        await run.emit(*items)
    return run


def crawl(feeds, *items, **settings):
    return asyncio.run(emit(Run(feeds, **settings), *items))


def rows(name, encoding="utf-8"):
    with open(name, encoding=encoding, newline="") as file:
        return list(csv.DictReader(file, strict=True) if ".csv" in name else map(json.loads, file))


def pages(*numbers):
    return [page(number) for number in numbers]


@pytest.mark.parametrize("position", [0, 1])
def test_an_item_that_one_feed_refuses_is_reported_and_reaches_the_others(position, caplog):
    items = pages(1, 2)
    items.insert(position, page(3, "Łódź"))
    narrow = {name: {"encoding": "cp1252"} for name in ("a.jsonl", "a.csv", "a.json")}
    run = crawl(narrow | {"wide.jsonl": {}}, *items)
    assert rows("wide.jsonl") == items
    with open("a.json") as file:
        assert rows("a.jsonl") == rows("a.csv") == json.load(file) == pages(1, 2)
    assert [(item["url"], response.url, type(error)) for item, response, error in run.failed] == [
        ("/3", "http://shop.test/", UnicodeEncodeError)
    ] * 3
    assert "a.csv refused an item from http://shop.test/" in caplog.text
    assert run.feeds.stored and not run.faults


def test_an_exporter_that_raises_half_way_leaves_no_part_of_the_item():
    class Product(scrapy.Item):
        name = scrapy.Field()
        price = scrapy.Field(serializer=float)

    run = crawl("a.xml", *(Product(name=price, price=price) for price in ("n/a", "1", "ask", "2")))
    assert [item.findtext("name") for item in ElementTree.parse("a.xml").getroot()] == ["1", "2"]
    assert len(run.failed) == 2


def test_batches_go_on_when_a_later_feed_refuses_the_item_that_filled_one():
    feeds = {"%(batch_id)d.jsonl": {"batch_item_count": 2}, "a.jsonl": {"encoding": "ascii"}}
    run = crawl(feeds, 1, page(2, "Łódź"), 3)
    assert [len(rows(name)) for name in ("1.jsonl", "2.jsonl", "a.jsonl")] == [2, 1, 2]
    assert run.feeds.stored


def copy_and_truncate(name, copy):
    shutil.copy(name, copy)
    os.truncate(name, 0)


def rename_and_create(name, copy):
    os.rename(name, copy)
    open(name, "w").close()


def copy_and_delete(name, copy):
    shutil.copy(name, copy)
    os.remove(name)


ROTATIONS = [os.rename, rename_and_create, copy_and_truncate, copy_and_delete]


@pytest.mark.parametrize("rotate", ROTATIONS)
@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
@pytest.mark.parametrize("mode", ["append", "overwrite", "create"])
def test_a_rotated_feed_is_opened_again(rotate, name, mode):
    async def scenario():
        async with Run({name: {"mode": mode}}) as run:
            await run.emit(1, 2)
            assert await run.feeds.secure()
            rotate(name, f"{name}.1")
            await run.emit(3, 4, 5)
            assert await run.feeds.secure()
        assert run.feeds.stored

    asyncio.run(scenario())
    assert (rows(f"{name}.1"), rows(name)) == (pages(1, 2), pages(3, 4, 5))


@pytest.mark.parametrize("rotate", ROTATIONS)
@pytest.mark.parametrize("later", [(), (3, 4, 5)])
def test_items_in_a_file_that_was_deleted_or_emptied_before_a_check_are_not_safe(rotate, later):
    async def scenario():
        async with Run("a.jsonl") as run:
            await run.emit(1, 2)
            rotate("a.jsonl", "old.jsonl")
            await run.emit(*later)
            assert await run.feeds.secure() == (rotate in (os.rename, rename_and_create))
            await run.emit(6)
            assert await run.feeds.secure()
        assert run.feeds.stored

    asyncio.run(scenario())
    assert rows("a.jsonl") == pages(*later, 6)


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_a_feed_deleted_just_before_it_closes_is_not_stored(name):
    async def scenario():
        async with Run(name) as run:
            await run.emit(1)
            os.remove(name)
        return run.feeds.stored

    assert not asyncio.run(scenario())


def test_a_project_may_take_each_file_away_once_it_is_closed():
    def take(slot):
        os.remove(slot.uri)

    run = Run("%(batch_id)d.jsonl", FEED_EXPORT_BATCH_ITEM_COUNT=2)
    run.crawler.signals.connect(take, signals.feed_slot_closed)
    assert asyncio.run(emit(run, 1, 2, 3)).feeds.stored and not os.listdir()


def test_no_item_is_lost_among_random_rotations():
    async def scenario(chance):
        waiting, unsafe = list(range(200)), []
        async with Run("a.csv") as run:
            while waiting or unsafe:
                if waiting and chance.random() < 0.8:
                    unsafe.append(waiting.pop())
                    await run.emit(unsafe[-1])
                elif chance.random() < 0.5 and os.path.exists("a.csv"):
                    chance.choice(ROTATIONS)("a.csv", f"{chance.random()}.csv")
                else:
                    waiting += [] if await run.feeds.secure() else unsafe
                    unsafe = []

    asyncio.run(scenario(random.Random(1)))
    assert {row["url"] for name in os.listdir() for row in rows(name)} == {f"/{n}" for n in range(200)}


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_record_torn_at_any_byte_spoils_no_other(name):
    torn = page(2, 'ż "a",\r\nb\n')
    crawl(name, 1)
    start = os.path.getsize(name)
    crawl(name, torn)
    with open(name, "rb") as file:
        whole = file.read()
    for size in range(start, len(whole) + 1):
        with open(name, "wb") as file:
            file.write(whole[:size])
        crawl(name, 3)
        first, *between, last = rows(name)
        assert [first, last] == pages(1, 3)
        # A CSV row cut where its last cell could end is whole for all one can tell. Its replay follows.
        assert all(row["url"] == "/2" and torn["title"].startswith(row["title"]) for row in between)
    assert between == [torn]


def test_a_csv_file_saved_by_hand_loses_no_row():
    with open("a.csv", "wb") as file:
        file.write(b'\xef\xbb\xbftitle,note,url\n5" disk,,/0')
    crawl("a.csv", 1)
    assert [(row["url"], row["title"]) for row in rows("a.csv", "utf-8-sig")] == [
        ("/0", '5" disk'),
        ("/1", "Tea"),
    ]


@pytest.mark.parametrize("name", ["a.json", "%(name)s.json", "%(name)s/%(batch_id)03d.xml"])
def test_a_second_run_does_not_spoil_a_json_or_xml_file(name):
    crawl(name, 1)
    with pytest.raises(UserError, match=r"would make it invalid \w+; use \.jsonl"):
        Run(name)
    Run(name, GOOGLEBOTLIKE_INCREMENTAL=False)
    Run({name: {"mode": "overwrite"}})


def test_a_torn_line_is_mended_in_a_file_named_by_a_placeholder():
    with open("shop.jsonl", "w") as file:
        file.write('{"url": "/')
    crawl("%(name)s.jsonl", 1)
    assert rows("shop.jsonl") == pages(1)


def test_a_csv_feed_keeps_its_columns_when_items_change(caplog):
    crawl("a.csv", 1)
    crawl("a.csv", {"language": "en", "title": "Tea", "url": "/2"}, {"url": "/3"})
    crawl({"a.csv": {"fields": {"link": "url"}}}, {"link": "/4", "title": "Unwanted"})
    assert rows("a.csv") == [*pages(1, 2), page(3, ""), page(4, "")]
    assert caplog.text.count("a.csv has no column for language") == 1


def test_a_csv_file_with_other_columns_altogether_takes_no_item():
    crawl("a.csv", {"sku": "1"})
    assert len(crawl("a.csv", 1, 2).failed) == 2
    assert rows("a.csv") == [{"sku": "1"}]


def test_nested_values_are_json_in_a_csv_cell():
    file, data = io.BytesIO(), [{"@type": "Product", "offers": {"price": 1.5, "sold": None}}]
    exporter = SpreadsheetSafeCsvExporter(file)
    exporter.export_item({"data": data, "language": None})
    (row,) = csv.DictReader(io.StringIO(file.getvalue().decode()))
    assert (json.loads(row["data"]), row["language"]) == (data, "")


@pytest.mark.parametrize(
    "value", [None, [{"a": [1.5, "ż", 2**70]}], {1: 2}, [datetime.datetime(2020, 1, 2)], {"a": {3}}]
)
def test_the_fast_exporter_writes_the_same_data_as_scrapys(value):
    files = io.BytesIO(), io.BytesIO()
    for exporter, file in zip((FastJsonLinesExporter, JsonLinesItemExporter), files, strict=True):
        exporter(file, encoding="utf-8").export_item({"value": value})
    assert json.loads(files[0].getvalue()) == json.loads(files[1].getvalue())


def test_a_second_run_adds_to_a_feed_on_ftp(tmp_path, caplog):
    async def scenario():
        server = aioftp.Server([aioftp.User("ann", "hunter2", base_path=tmp_path)])
        await server.start("127.0.0.1", 0)
        uri = f"ftp://ann:hunter2@127.0.0.1:{server.server_port}/a.jsonl"
        try:
            for items in ([1, 2], [], [3]):
                assert (await emit(Run(uri), *items)).feeds.stored
        finally:
            await server.close()

    caplog.set_level("INFO", "scrapy")
    asyncio.run(scenario())
    assert rows("a.jsonl") == pages(1, 2, 3)
    assert "Stored jsonl feed" in caplog.text and "hunter2" not in caplog.text


def mode_of(uri, options=None, incremental=True, **others):
    settings = Settings({"FEEDS": {uri: options or {}}, "GOOGLEBOTLIKE_INCREMENTAL": incremental} | others)
    append_to_feeds(settings)
    return settings["FEEDS"][uri].get("mode")


@pytest.mark.parametrize(
    "uri", ["s3://key:hunter2@bucket/a.jsonl", "gs://bucket/a.csv", "ftp://h.test/a.json"]
)
def test_a_remote_feed_that_cannot_be_appended_to_is_refused_with_the_ways_out(uri):
    with pytest.raises(UserError, match=r"Put %\(time\)s in its name, or .* -O") as refusal:
        mode_of(uri)
    assert "hunter2" not in str(refusal.value)
    assert mode_of(uri.replace("/a.", "/%(time)s.")) is None
    assert mode_of(uri, {"mode": "overwrite"}) == "overwrite"
    assert mode_of(uri, FEED_MODE="overwrite") is None


def test_a_spider_that_emits_everything_each_time_keeps_scrapys_remote_feeds():
    assert mode_of("gs://bucket/a.jsonl") == "append"
    assert mode_of("gs://bucket/a.jsonl", incremental=False) is None
    assert mode_of("s3://bucket/a.json", incremental=False) is None
