"""robots.txt outages, rates and backoff, read from the servers' own logs."""

import time
from email.utils import formatdate
from itertools import count

import pytest
from web import flat_site, page, redirect, wait_for


def busiest_second(hits):
    times = sorted(hit.at for hit in hits)
    return max(sum(start <= at < start + 1 for at in times) for start in times)


def overlapping(hits):
    return [hit for hit in hits if any(other.at < hit.at < other.ended for other in hits)]


@pytest.mark.parametrize("status", [503, 429])
def test_a_robots_outage_defers_and_loses_nothing(serve, work, status):
    answers = iter([(status, {}, page("Down for maintenance"))])
    site = serve(flat_site(3) | {"/robots.txt": lambda hit: next(answers, "User-agent: *\nDisallow: /p1")})
    assert set(work.crawl(site.url).events) == {"/", "/p0", "/p2"}
    assert site.paths[:3] == ["/robots.txt", "/robots.txt", "/"]


def test_the_robots_status_table(serve, work):
    rules = "User-agent: *\nDisallow: /p0"
    hops = {f"/r{hop}": redirect(f"/r{hop + 1}") for hop in range(1, 6)}
    elsewhere = serve({"/rules": rules})
    padding = "User-agent: *\n" + "# padding\n" * 52_000
    tables = {
        "A4": ({"/robots.txt": (404, {}, rules)}, True),
        "401": ({"/robots.txt": (401, {}, rules)}, True),
        "five hops": (hops | {"/robots.txt": redirect("/r1"), "/r5": rules}, False),
        "six hops": (hops | {"/robots.txt": redirect("/r1"), "/r6": rules}, True),
        "another host": ({"/robots.txt": redirect(f"{elsewhere.url}rules")}, False),
        "past the limit": ({"/robots.txt": padding + "Disallow: /p0"}, True),
        "endless": (
            {"/robots.txt": lambda hit: (200, {}, (f"{rules}\n".encode() * 999 for _ in count()))},
            False,
        ),
    }
    sites = {name: serve(flat_site(1) | routes) for name, (routes, _) in tables.items()}
    work.crawl(*(site.url for site in sites.values()))
    assert all("/" in site.paths for site in sites.values())
    assert {name: "/p0" in site.paths for name, site in sites.items()} == {
        name: allowed for name, (_, allowed) in tables.items()
    }


def test_a_run_limit_during_a_robots_outage(serve, work):
    site = serve(flat_site(1) | {"/robots.txt": lambda hit: time.sleep(3) or 503})
    work.crawl(site.url, CLOSESPIDER_TIMEOUT=2)
    assert work.urls()["/"]["state"] == "queued" and "/" not in site.paths
    site.routes["/robots.txt"] = 404
    assert len(work.crawl(site.url).items) == 2


def test_a_link_to_a_scheme_that_is_not_served_holds_nothing_up(serve, work):
    site = serve(flat_site(9))
    site.routes["/p0"] = page("Stray", f"https://{site.host}/secure", "/later")
    site.routes["/later"] = page("Later")
    assert len(work.crawl(site.url, max_wait=1, DOWNLOAD_TIMEOUT=2).items) == 11
    assert "robots.txt is unreachable" in work.urls()["/secure"]["reason"]


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_pauses_one_host(serve, work, as_date):
    def refuse(hit):
        if hit.path == "/p2" and site.pages["/p2"] == 1:
            return 429, {"Retry-After": formatdate(hit.at + 4, usegmt=True) if as_date else "2.5"}, ""
        return None

    site, other = serve(flat_site(6)), serve(flat_site(40))
    site.before = refuse
    assert (
        len(work.crawl(site.url, other.url, start_rate=5, max_rate=5, host_rates=f"{site.address}=2").items)
        == 48
    )
    [refusal] = [hit for hit in site.log if hit.status == 429]
    during = [[hit for hit in s.log if refusal.ended < hit.at < refusal.ended + 2.5] for s in (site, other)]
    assert not during[0] and during[1]
    assert busiest_second(site.log) <= 3


def test_a_long_retry_after_parks_the_host_across_restarts(serve, work):
    site = serve(flat_site(5))
    work.crawl(site.url, daily_budget=1)
    ends = time.time() + 2700
    site.before = lambda hit: (429, {"Retry-After": str(int(ends - hit.at))}, "")
    site.log.clear()
    for _ in range(2):
        run = work.crawl(site.url, max_rate=1)
        assert "paused for another 45 minutes" in run.log and "hosts_paused" in run.log
    assert len(site.log) == 1
    assert {row["state"] for path, row in work.urls().items() if path.startswith("/p")} == {"queued"}


def test_the_rate_starts_low_rises_and_is_remembered(serve, work):
    site = serve(flat_site(24))
    work.crawl(site.url, max_rate=5)
    assert site.gaps[0] > 0.7 and min(site.gaps[-5:]) < 0.3 and busiest_second(site.log) <= 6
    site.log.clear()
    work.crawl(site.url, max_rate=5, crawler="other", cache_ttl=0, CLOSESPIDER_PAGECOUNT=6)
    assert min(site.gaps) < 0.4


def test_rates_and_crawl_delay_hold_across_processes(serve, work):
    paced = serve(flat_site(20))
    delayed = serve(flat_site(3) | {"/robots.txt": "User-agent: *\nCrawl-delay: 0.7"})
    settings = {"start_rate": 8, "max_rate": 8, "cache_ttl": 0}
    runs = [work.start(paced.url, delayed.url, crawler=name, **settings) for name in "ab"]
    assert [len(run.wait().items) for run in runs] == [25, 25]
    assert busiest_second(paced.log) <= 10 and sum(delayed.gaps) / len(delayed.gaps) > 0.65
    assert paced.paths.count("/robots.txt") == delayed.paths.count("/robots.txt") == 1


def test_an_unproven_or_failing_host_gets_one_connection_across_processes(serve, work):
    site = serve(flat_site(5))
    site.before = lambda hit: time.sleep(0.3) or (hit.path.startswith("/p") and 503)
    seeds = [f"{site.url}p{number}" for number in range(5)]
    for run in [work.start(*seeds, crawler=name, max_wait=3) for name in "ab"]:
        run.wait(1)
    assert len(site.log) >= 4 and not overlapping(site.log)


def test_a_broken_page_and_a_hanging_host_stall_nothing(serve, work):
    healthy = serve(flat_site(200) | {"/p3": 500})
    hanging = serve(flat_site(50))
    hanging.before = lambda hit: hit.path.startswith("/p") and time.sleep(300)
    run = work.start(healthy.url, hanging.url, CONCURRENT_REQUESTS=16)
    wait_for(lambda: len(healthy.pages) == 201 and healthy.pages["/p3"] == 3)
    assert run.popen.poll() is None and len(hanging.pages) <= 9


def test_hosts_on_one_address_share_a_ceiling_and_one_may_fail(serve, work):
    sites = [serve(flat_site(2), address="127.0.46.1") for _ in range(20)]
    sites[0].before = lambda hit: 503
    run = work.crawl(*(site.url for site in sites), max_rate=5, max_server_rate=15, max_wait=1)
    hits = sorted((hit for site in sites for hit in site.log), key=lambda hit: hit.at)
    assert len(run.items) == 19 * 3
    assert busiest_second(hits[:10]) <= 7 < busiest_second(hits) <= 18


def test_a_run_of_broken_pages_is_not_taken_for_an_outage(serve, work):
    site = serve(
        flat_site(24)
        | {f"/p{number}": 500 for number in range(4, 10)}
        | {f"/p{number}": 502 for number in range(20, 24)}
    )
    run = work.crawl(site.url, start_rate=20, max_rate=20, max_wait=30)
    assert len(run.items) == 15 and "10 failed" in run.log and "ended early" not in run.log
