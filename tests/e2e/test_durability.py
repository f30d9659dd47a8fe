"""Kills, signals, full disks and damaged stores."""

import random
import resource
import signal
import sqlite3
import subprocess
import threading
import time

import pytest
from running import BIN, read_lines, setting_options
from web import flat_site, wait_for


def test_kill_with_urls_queued_and_in_flight(serve, work):
    site, released = serve(flat_site(50)), threading.Event()
    site.before = lambda hit: len(site.pages) > 10 and not released.wait(60)
    first = work.start(site.url)
    wait_for(lambda: len(site.pages) >= 15)
    first.kill()
    released.set()
    second = work.crawl(site.url)
    assert {item["url"] for item in first.items + second.items} == {
        site.origin + path for path in site.routes
    }


def test_kills_at_random_moments_lose_no_page(serve, work):
    site, moments = serve(flat_site(900)), random.Random(2)
    for goal in range(0, 900, 150):
        run = work.start(site.url, feed="pages.jsonl")
        reached = goal + moments.randrange(1, 150)
        wait_for(lambda: len(site.log) >= reached or run.popen.poll() is not None)  # noqa: B023
        run.kill()
    with (work.folder / "pages.jsonl").open("a") as feed:
        feed.write('{"url": "half a li')
    assert len(work.crawl(site.url, feed="pages.jsonl").events) == 901
    assert len(work.export("--since", 0)) == 901, "each event is logged once"


def test_a_feed_that_is_whole_only_at_close_is_replayed_without_fetching(serve, work):
    site = serve(flat_site(30))
    run = work.start(site.url, feed="first.json", max_rate=10, start_rate=10)
    wait_for(lambda: len(site.pages) > 20)
    run.kill()
    site.log.clear()
    assert len(work.crawl(site.url).events) == 31
    assert len(site.pages) < 25


@pytest.mark.parametrize(
    ("stop", "delay"), [(signal.SIGTERM, "DOWNLOAD_DELAY"), (signal.SIGINT, "Crawl-delay")]
)
def test_one_signal_ends_a_slow_crawl(serve, work, stop, delay):
    site, hanging = serve(flat_site(20) | {"/robots.txt": f"User-agent: *\n{delay}: 60"}), serve(flat_site(0))
    hanging.before = lambda hit: time.sleep(300)
    seeds = [hanging.url, *(f"{site.url}p{number}" for number in range(20))]
    run = work.start(*seeds, DOWNLOAD_DELAY=60 * (delay == "DOWNLOAD_DELAY"))
    wait_for(lambda: site.log and hanging.log)
    run.popen.send_signal(stop)
    run.wait(timeout=30)
    assert [row["state"] for row in work.export("--all")] == ["queued"] * 21
    assert "wait in the store" in run.log


def test_a_feed_that_fills_up_stops_the_crawl_and_loses_nothing(serve, work):
    site = serve(flat_site(60))
    assert (
        "feed cannot be written"
        in work.command("crawl", site.url, "-o", "/dev/full:jsonl", *setting_options({}), code=1).stderr
    )
    assert len(work.crawl(site.url).events) == 61


def test_a_store_that_cannot_grow_stops_the_crawl_and_loses_nothing(serve, work):
    site = serve(flat_site(600))
    full = subprocess.run(
        [BIN / "googlebotlike", "crawl", site.url, "-o", "-", *setting_options({})],
        cwd=work.folder,
        capture_output=True,
        text=True,
        timeout=100,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_200_000, 1_200_000)),
    )
    assert full.returncode == 1 and "Is the disk full?" in full.stderr and "Traceback" not in full.stderr, (
        full.stderr
    )
    assert len({item["url"] for item in read_lines(full.stdout) + work.crawl(site.url).items}) == 601


def test_a_damaged_or_newer_store_is_refused_and_left_alone(serve, work):
    site = serve(flat_site(1))
    work.crawl(site.url)
    path = work.folder / ".googlebotlike" / "store.sqlite3"
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    for content, message in ((path.read_bytes(), "Upgrade googlebotlike"), (b"junk" * 5000, "is damaged")):
        path.write_bytes(content)
        for command in (["crawl", site.url], ["export"]):
            assert message in work.command(*command, code=3).stderr
        assert path.read_bytes() == content
