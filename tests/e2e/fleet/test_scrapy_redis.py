"""A scrapy-redis project, unchanged but for the ADDONS line."""

import json
import signal

import pytest
from web import flat_site, wait_for

SPIDER = """
from scrapy_redis.spiders import RedisSpider

class Fed(RedisSpider):
    name = "fed"

    def parse(self, response):
        yield {"url": response.url, "order": response.meta.get("order")}
        yield from response.follow_all(css="a")
"""


@pytest.fixture
def project(work, redis):
    settings = f"""
        SCHEDULER = "scrapy_redis.scheduler.Scheduler"
        DUPEFILTER_CLASS = "scrapy_redis.dupefilter.RFPDupeFilter"
        SCHEDULER_PERSIST = True
        REDIS_URL = "{redis.url}"
        ITEM_PIPELINES = {{"scrapy_redis.pipelines.RedisPipeline": 300}}
    """
    work.project(SPIDER, settings)


def stored_items(redis):
    return [json.loads(item) for item in redis.client.lrange("fed:items", 0, -1)]


def test_workers_share_what_is_pushed(project, serve, work, redis):
    one, two = serve(flat_site(10)), serve(flat_site(10))
    workers = [work.start_spider("fed") for _ in range(2)]
    wait_for(lambda: all("Spider opened" in worker.log for worker in workers))
    wait_for(lambda: redis.client.hlen("gbl:workers:shop.fed") == 2, 20)
    redis.client.lpush("fed:start_urls", json.dumps({"url": one.url, "meta": {"order": 7}}))
    wait_for(lambda: len(stored_items(redis)) == 11)
    redis.client.lpush("fed:start_urls", one.url, two.url)
    wait_for(lambda: len(stored_items(redis)) >= 23)
    for worker in workers:
        worker.popen.send_signal(signal.SIGINT)
    assert sum(len(worker.wait().items) for worker in workers) == 23
    assert {"url": one.url, "order": 7} in stored_items(redis)
    assert (one.pages["/"], one.pages.total(), two.pages.total()) == (2, 12, 11)
    assert len(work.export("--all")) == 23 and not (work.folder / ".googlebotlike").exists()

    redis.client.lpush("fed:start_urls", one.url)
    assert len(work.spider("fed", MAX_IDLE_TIME_BEFORE_CLOSE=1).items) == 1, (
        "SCHEDULER_PERSIST keeps the seen"
    )


def test_one_slow_host_does_not_keep_pushed_urls_from_an_idle_worker(project, serve, work, redis):
    slow, other = serve(flat_site(500)), serve(flat_site(0))
    redis.client.lpush("fed:start_urls", slow.url)
    for _ in range(2):
        work.start_spider("fed", max_rate=2)
        wait_for(lambda: len(slow.pages) > 1)
    redis.client.lpush("fed:start_urls", other.url)
    wait_for(lambda: other.pages, 30)
    assert len(slow.pages) < 100


@pytest.mark.parametrize("settings", [{"MAX_IDLE_TIME_BEFORE_CLOSE": 2}, {"continuous": 1}])
def test_a_list_that_was_filled_before_the_start_is_read(settings, project, serve, work, redis):
    site = serve(flat_site(3))
    redis.client.lpush("fed:start_urls", site.url)
    worker = work.start_spider("fed", **settings)
    wait_for(lambda: len(stored_items(redis)) == 4, 40)
    if "continuous" in settings:
        worker.popen.send_signal(signal.SIGINT)
    assert len(worker.wait().items) == 4
