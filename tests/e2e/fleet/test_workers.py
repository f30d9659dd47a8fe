"""Several real crawls on one store, judged by the servers' logs."""

import signal
import time
from collections import Counter

import pytest
from web import flat_site, page, wait_for

SHORT_LIFE = "import googlebotlike.store.redis as store; store.WORKER_LIFE = 4.0"


def paced(rate):
    return {"start_rate": rate, "max_rate": rate, "max_server_rate": 1000}


def named_site(serve, count, name):
    """Its pages are no duplicates of another site's."""
    site = serve(flat_site(count, f"/{name}-"))
    site.routes["/"] = page(f"Home of {name}", *list(site.routes)[1:])
    return site


def all_urls(sites):
    return {site.origin + path for site in sites for path in site.routes}


def delivered(runs):
    return {item["url"] for run in runs for item in run.items}


def fetched_twice(sites):
    return sum(count - 1 for site in sites for count in site.pages.values())


def assert_rate(site, rate, window=3):
    """A loaded machine may hold a request up on its way, so a window may have a few more than its share."""
    times = sorted(hit.at for hit in site.log)
    assert max(sum(start <= at < start + window for at in times) for start in times) <= rate * window + 3


def test_four_workers_share_hosts_and_outlive_one_that_is_killed(serve, work, redis, customise):
    sites = [named_site(serve, 130, f"s{number}") for number in range(4)]
    urls, workers = [site.url for site in sites], []
    for hours in (0, 5, -30, 0.01):
        customise(f"import time; real = time.time; time.time = lambda: real() + {hours} * 3600")
        workers.append(work.start(*urls, store=redis.url, **paced(10)))
    wait_for(lambda: all(worker.items for worker in workers))
    workers[0].kill()
    killed_at = time.time()
    wait_for(lambda: any(worker.popen.poll() is not None for worker in workers[1:]))
    first_exit = time.time()
    for worker in workers[1:]:
        assert "taken for dead" not in worker.wait().log and "hunter2" not in worker.log

    assert delivered(workers) == {row["url"] for row in work.export("--store", redis.url)} == all_urls(sites)
    assert fetched_twice(sites) < 0.01 * len(all_urls(sites))
    assert killed_at < max(hit.at for site in sites for hit in site.log) < first_exit
    assert max(gap for site in sites for gap in site.gaps) < 20
    for site in sites:
        assert_rate(site, 10)
        assert site.paths.count("/robots.txt") == 1


@pytest.mark.parametrize("kind", ["sqlite", "redis"])
def test_workers_join_and_leave_and_hand_each_other_links(kind, serve, work, redis):
    store = redis.url if kind == "redis" else "store"
    sites = [named_site(serve, 20, f"s{number}") for number in range(2)]
    # Each host's next page is linked only from the other host, so each worker is idle half the time.
    relay = [(sites[step % 2], f"/relay{step}") for step in range(12)]
    for (site, path), (onward, next_path) in zip(relay, [*relay[1:], (sites[0], "/")], strict=True):
        site.routes[path] = page(path, onward.origin + next_path)
    held = [True]

    def endless(hit):
        """Keeps both hosts in work until the test lets the relay begin."""
        onward = f"/more?{int(hit.path.partition('?')[2]) + 1}" if held else sites[0].origin + "/relay0"
        return page(f"More {hit.headers['Host']}{hit.path}", onward)

    for site in sites:
        site.before = lambda hit: hit.path.startswith("/more") and endless(hit)
    seeds = [f"{site.url}more?0" for site in sites] + [sites[1].url]

    def start():
        return work.start(*seeds, store=store, **paced(10))

    first = start()
    wait_for(lambda: first.items)
    second = start()
    wait_for(lambda: second.items)
    first.popen.send_signal(signal.SIGINT)
    first.wait()
    third = start()
    wait_for(lambda: third.items)
    held.clear()
    wait_for(lambda: second.popen.poll() is not None or third.popen.poll() is not None)
    assert all(set(site.routes) <= set(site.pages) for site in sites)
    assert delivered([first, second.wait(), third.wait()]) >= all_urls(sites)
    assert fetched_twice(sites) == 0
    for site in sites:
        assert_rate(site, 10)


def test_a_worker_that_was_frozen_past_its_lease_writes_nothing_stale(serve, work, redis, customise):
    customise(SHORT_LIFE)
    site = serve(flat_site(20))

    def freeze_the_first_visitor(hit):
        site.routes["/p5"] = page("Fresh")
        sleeper.popen.send_signal(signal.SIGSTOP)
        return page("Stale")

    site.routes["/p5"] = freeze_the_first_visitor
    sleeper = work.start(site.url, store=redis.url, **paced(20))
    wait_for(lambda: "/p5" in site.paths)
    heir = work.crawl(site.url, store=redis.url, **paced(20))
    log = work.export("--since", 0, "--store", redis.url)
    sleeper.popen.send_signal(signal.SIGCONT)
    assert "taken for dead" in sleeper.wait().log
    assert work.export("--since", 0, "--store", redis.url) == log
    assert Counter(row["url"] for row in log) == Counter(all_urls([site]))
    assert "Stale" not in {row["title"] for row in work.export("--store", redis.url) + sleeper.items}
    assert delivered([sleeper, heir]) == all_urls([site])


def test_rate_and_retry_after_hold_across_crawlers(serve, work, redis):
    site = serve(flat_site(40))
    refused = []

    def refuse_once(hit):
        if not refused and len({hit.headers["User-Agent"] for hit in site.log[-6:] if "/p" in hit.path}) == 2:
            refused.append(hit)
            return 429, {"Retry-After": "3"}, ""
        return None

    site.before = refuse_once
    runs = [
        work.start(site.url, store=redis.url, crawler=name, token=name, cache_ttl=0, **paced(10))
        for name in ("news", "shop")
    ]
    assert [len(run.wait().items) for run in runs] == [41, 41]
    assert_rate(site, 10)
    # Requests that were booked before the refusal was known may still arrive.
    assert sum(refused[0].ended < hit.at < refused[0].ended + 3 for hit in site.log) <= 3
    assert not any(refused[0].ended + 1 < hit.at < refused[0].ended + 3 for hit in site.log)


def test_commands_work_on_redis(serve, work, redis):
    site = serve(flat_site(3) | {"/submitted": page("Submitted"), "/viewed": page("Viewed")})
    store = ("--store", redis.url)
    assert "Crawl first" in work.command("export", *store, code=3).stderr
    (work.folder / "views.csv").write_text(f"url,views\n{site.url}viewed,900\n")
    work.command("submit", f"{site.url}submitted", *store)
    work.command("views", "views.csv", *store)
    run = work.crawl(site.url, *store, "-L", "DEBUG")
    assert "hunter2" not in run.log
    rows = work.urls(*store)
    assert (
        {path for path, row in rows.items() if row["state"] == "indexed"}
        == set(run.events)
        == set(site.routes)
    )
    assert rows["/viewed"]["priority"] > rows["/p0"]["priority"]
    assert [row["seq"] for row in work.export("--since", 4, *store)] == [5, 6]
    assert not work.crawl(site.url, *store).items
