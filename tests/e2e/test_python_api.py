"""googlebotlike.crawl() and acrawl(), called from this process."""

import asyncio
import os
import re
import signal
from pathlib import Path

import pytest
from web import flat_site

from googlebotlike import CrawlError, acrawl, crawl


def children():
    return {
        pid for task in Path("/proc/self/task").iterdir() for pid in (task / "children").read_text().split()
    }


@pytest.fixture(autouse=True)
def leaves_no_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = children()
    yield
    assert children() <= before


def test_each_page_comes_once_but_the_one_at_which_a_loop_ended(serve, tmp_path, caplog):
    site, done, last = serve(flat_site(30)), [], []
    settings = {"max_rate": 0, "store": tmp_path / "store", "deny": [re.compile("/p29")]}
    settings |= {"user_agent": "tester", "log_level": "warning"}

    async def inside_a_running_loop():
        async for item in acrawl(site.url, **settings):
            if len(done) == 5:
                last.append(item["url"])
                break
            done.append(item["url"])
        with pytest.raises(ZeroDivisionError):
            for item in crawl([site.url], **settings):
                last.append(item["url"])
                1 / (12 - len(done))
                done.append(item["url"])

    asyncio.run(inside_a_running_loop())
    done += [item["url"] for item in crawl(site.url, **settings)]
    assert sorted(done) == sorted(site.origin + path for path in site.routes if path != "/p29")
    assert {hit.headers["User-Agent"] for hit in site.log} == {"tester"}
    assert not caplog.records


def test_a_crawl_that_cannot_start_raises():
    with pytest.raises(CrawlError, match="Did you mean GOOGLEBOTLIKE_MAX_RATE"):
        next(crawl("http://shop.invalid/", max_rat=0))
    with pytest.raises(TypeError, match="by its path"):
        crawl("http://shop.invalid/", scorer=len)


def test_a_crawl_whose_process_is_killed_raises(serve):
    before = children()
    with pytest.raises(CrawlError, match="signal 9"):
        for number, _ in enumerate(crawl(serve(flat_site(3)).url, max_rate=0, continuous=True)):
            if number == 0:
                (pid,) = children() - before
                os.kill(int(pid), signal.SIGKILL)
