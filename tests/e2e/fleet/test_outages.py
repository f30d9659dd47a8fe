"""Real crawls while Redis is away."""

import signal
import time

import pytest
from web import flat_site, wait_for

PACED = {"start_rate": 15, "max_rate": 15}


def test_a_crawl_pauses_while_redis_is_stopped_and_loses_nothing(serve, work, redis, customise):
    # A life shorter than the outage shows that the gap is not held against the workers.
    customise("import googlebotlike.store.redis as store; store.WORKER_LIFE = 6.0")
    site = serve(flat_site(100))
    runs = [work.start(site.url, store=redis.url, **PACED) for _ in range(2)]
    wait_for(lambda: len(site.pages) > 10 and redis.client.hlen("gbl:workers:googlebotlike.site") == 2)
    redis.stop()
    time.sleep(10)
    redis.start()
    for run in runs:
        assert run.wait().log.count("is away") == 1
        assert "taken for dead" not in run.log and "hunter2" not in run.log
    assert sorted(item["url"] for run in runs for item in run.items) == sorted(
        site.origin + p for p in site.routes
    )
    assert set(site.pages.values()) == {1} and max(site.gaps) > 8
    assert len(work.export("--since", 0, "--store", redis.url)) == 101


@pytest.mark.parametrize("outage", ["stop", "freeze"])
def test_an_interrupt_ends_a_crawl_that_waits_for_redis(outage, serve, work, redis):
    site = serve(flat_site(100))
    run = work.start(site.url, store=redis.url, **PACED)
    wait_for(lambda: len(site.pages) > 10)
    getattr(redis, outage)()
    wait_for(lambda: "is away" in run.log)
    run.popen.send_signal(signal.SIGINT)
    run.wait(code=1, timeout=15)
    assert "cannot be reached" in run.log and "Traceback" not in run.log, run.log


def test_a_redis_that_comes_back_empty_stops_the_crawl(serve, work, redis):
    site = serve(flat_site(100))
    run = work.start(site.url, store=redis.url, **PACED)
    wait_for(lambda: len(site.pages) > 10)
    redis.stop()
    redis.start("--appendonly", "no")
    assert "has lost the store" in run.wait(code=1).log and "Traceback" not in run.log, run.log
    assert not redis.client.keys()


def test_a_crawl_does_again_what_redis_forgot(serve, work, redis):
    site = serve(flat_site(40))
    site.routes["/"], home = (lambda hit: redis.client.save() and home), site.routes["/"]
    run = work.start(site.url, store=redis.url, **PACED)
    wait_for(lambda: len(site.pages) > 10)
    site.routes["/"] = home
    redis.stop()
    redis.start("--appendonly", "no")
    assert "lost its latest writes" in run.wait().log
    assert len(work.export("--store", redis.url)) == len(run.events) == 41


def test_an_unreachable_redis_is_refused_at_the_start(work, redis):
    redis.stop()
    message = work.command("crawl", "http://127.0.0.1:1/", "--store", redis.url, code=3).stderr
    assert f"Redis at 127.0.0.1:{redis.port} cannot be reached" in message and "hunter2" not in message
