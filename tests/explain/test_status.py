"""`status`, on a store that the tests fill and during a real crawl."""

import json

import msgspec
import pytest
from web import flat_site, wait_for

from googlebotlike.cli.main import main
from googlebotlike.explain.hosts import STEP
from googlebotlike.policy.blocks import SuspectedBlock
from googlebotlike.policy.budget import Budget
from googlebotlike.policy.pace import Pace
from googlebotlike.policy.robots import RobotsFile, after_answer, after_outage
from googlebotlike.policy.servers import Server
from googlebotlike.store.base import Batch
from googlebotlike.store.location import open_store
from googlebotlike.store.records import PACE, ROBOTS, Entry, HostState, Lane, Page, RunSettings, Spaces

SPACES = Spaces("c")


@pytest.fixture
def status(tmp_path, capsys):
    store = open_store(str(tmp_path))
    now = store.now()
    records = {
        (SPACES.notes, "settings"): RunSettings(host_rates={"named.test": 0.5}),
        (PACE, "paused.test"): Pace(paused_until=now + 600, cause="HTTP 429 \x1b[2J"),
        (PACE, "was-paused.test"): Pace(rate=3, paused_until=now - 1, cause="HTTP 429"),
        (PACE, "slowed.test"): Pace(rate=0.25, recovering=True, cause="HTTP 503"),
        (PACE, "dead.test"): Pace(dead=True, cause="dead after days of failure"),
        (PACE, "of-another-crawler.test"): Pace(dead=True),
        (PACE, "@192.0.2.1"): Server(rate=2, sufferers={"slowed.test": now}),
        (SPACES.hosts, "blocking.test"): HostState(block=SuspectedBlock(now, now + 600, "HTTP 403")),
        (SPACES.hosts, "spent.test"): HostState(Budget(now, 10, limit=10, threshold=0.4)),
        (SPACES.hosts, "yesterday.test"): HostState(Budget(now - 90000, 10, limit=10)),
        (ROBOTS, "https://outage.test"): after_outage(RobotsFile(), "HTTP 503", False, now),
        (ROBOTS, "https://shut.test"): after_answer(200, "User-agent: *\nDisallow: /", "", now),
        (ROBOTS, "http://delay.test:81"): after_answer(200, "User-agent: *\nCrawl-delay: 10", "", now),
    }
    hosts = {key.split("/")[-1]: 1 for _, key in records if ".test" in key and "another" not in key}
    hosts |= {"www.named.test": 1, "named.test": 1} | {f"h{size}.test": size for size in range(2, 62)}
    entries = {
        (host, key): Entry(host, key, Lane.DISCOVERY, -1, 1, Page(f"https://{host}/{key}"))
        for host, size in hosts.items()
        for key in range(size)
    }
    encoded = {name: msgspec.json.encode(record) for name, record in records.items()}
    store.commit("c", None, Batch(puts=entries, records=encoded))

    def run(*options, code=0):
        assert main(["status", "--store", str(tmp_path), *options]) == code
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in options else printed.out + printed.err

    return run


def test_each_hosts_state_rate_and_budget(status):
    hosts = {host["host"].partition(".test")[0]: host for host in status("--all", "--json")["hosts"]}
    assert {name: host["state"] for name, host in hosts.items() if host["state"] != "ok"} == {
        "paused": "paused",
        "slowed": "slowed",
        "dead": "dead",
        "blocking": "blocking",
        "spent": "budget_spent",
        "outage": "robots_unreachable",
    }
    assert [hosts[name]["rate"] for name in ("h2", "was-paused", "slowed", "named", "delay")] == [
        1,
        3,
        0.25,
        0.5,
        0.1,
    ]
    assert (hosts["spent"]["spent"], hosts["spent"]["threshold"], hosts["yesterday"]["spent"]) == (10, 0.4, 0)
    assert hosts["shut"]["robots"][0]["state"] == "shuts_us_out"
    assert hosts["paused"]["paused_until"] and not hosts["was-paused"]["pause_cause"]


@pytest.mark.parametrize("step", [STEP, 10])  # records are asked for, or scanned
def test_hosts_in_trouble_come_first_and_then_the_longest_backlogs(status, monkeypatch, step):
    monkeypatch.setattr("googlebotlike.explain.hosts.STEP", step)
    facts = status("--json")
    assert (facts["host_count"], facts["in_trouble"], len(facts["hosts"])) == (72, 6, 50)
    assert all(host["state"] != "ok" for host in facts["hosts"][:6])
    assert [host["backlog"] for host in facts["hosts"][6:9]] == [61, 60, 59]
    table = status()
    assert "22 more hosts" in table and "HTTP 429" in table and "\x1b" not in table


def test_naming_hosts(status):
    named = status("HTTPS://Named.test/page", "delay.test", "www.shut.test", "--json")["hosts"]
    assert [host["host"] for host in named] == ["delay.test:81", "named.test", "shut.test"]
    assert "does not know the host no.test" in status("ann:hunter2@no.test", code=2)


def test_status_during_a_crawl(serve, work):
    site = serve(flat_site(4))
    site.before = lambda hit: (429, {"Retry-After": "100"}, "") if hit.path.startswith("/p") else None
    work.start(site.url, max_rate=50, start_rate=20)
    wait_for(lambda: any(hit.status == 429 for hit in site.log))

    def paused():
        hosts = json.loads(work.command("status", "--json").stdout)["hosts"]
        return [host for host in hosts if host["state"] == "paused" and host["backlog"] >= 4]

    (host,) = wait_for(paused)
    assert "Retry-After of 100 s" in host["pause_cause"] and host["robots"][0]["state"] == "absent"
