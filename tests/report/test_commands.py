"""The commands, run in this process on made-up stores."""

import csv
import json

import pytest
from made_up_store import ORIGIN, MadeUp, html, paths

from googlebotlike.cli.main import main

GOOGLE, FAKE = "192.0.2.1", "198.51.100.1"


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    site = MadeUp(tmp_path / "store")
    links = '<a href="/a">To A</a><a href="/old">=Old</a><a rel="nofollow" href="https://else.test/">Else</a>'
    site.page("/", markup=html("Home", body=links), weight=5)
    site.page("/a", markup=html("A", body='<a href="/b">B</a><a href="/gone">Gone</a>'), weight=2)
    site.page("/b", weight=0.1)
    site.redirect("/old", "/gone")
    site.page("/gone", "not_found")
    site.page("/a?x=1", "duplicate", target=f"{ORIGIN}/a", reason="same content")
    site.commit()
    return site


def run(*arguments):
    return main([*arguments, "--store", "store"])


def read(name):
    with open(name, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file)) if name.endswith(".csv") else list(map(json.loads, file))


def test_exports_have_the_link_graph(site):
    run("export", "--links", "-o", "links.jsonl")
    assert sorted(
        tuple(each.removeprefix(ORIGIN) for each in row.values()) for row in read("links.jsonl")
    ) == [
        ("/", "/a", "To A", "indexed"),
        ("/", "/old", "=Old", "redirect"),
        ("/", "https://else.test/", "Else", "external"),
        ("/a", "/b", "B", "indexed"),
        ("/a", "/gone", "Gone", "not_found"),
    ]
    run("export", "--all", "-o", "all.jsonl")
    rows = {
        row["url"].removeprefix(ORIGIN): (row["title"], row["depth"], row["inlinks"])
        for row in read("all.jsonl")
    }
    assert (rows["/a"], rows["/gone"], rows["/a?x=1"]) == (("A", 1, 1), (None, 1, 2), (None, None, 0))
    run("report", "--list", "broken-links", "-o", "broken.csv")
    assert paths(row["linked_from"] for row in read("broken.csv")) == {"/", "/a"}


@pytest.mark.parametrize(
    ("condition", "code", "said"),
    [
        ("soft_404s,critical", 0, ""),
        ("broken_links", 1, f"Broken links, 1 URL, such as {ORIGIN}/gone (HTTP 404"),
        ("warning", 1, "Broken links, 1 URL"),
        ("missing_titles", 1, "not checked in full"),
        ("broken_images", 1, "--check-external"),
        ("broken", 2, "It takes: site_down"),
    ],
)
def test_fail_on_fails_on_a_finding_or_a_check_that_could_not_run(site, capsys, condition, code, said):
    assert run("report", "--json", "--fail-on", condition) == code
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("since", "code"), [("7d", 0), ("2020-01-31t09:00z", 0), ("3000-01-01", 2), ("5", 2)]
)
def test_since_takes_a_past_time_alone(site, since, code):
    assert run("report", "--json", "--since", since) == code


def test_only_googlebots_real_visits_are_joined_with_the_crawl(site, tmp_path):
    hits = [(GOOGLE, "/", 304), (GOOGLE, "/logo.png", 200), (GOOGLE, "/robots.txt", 404), (FAKE, "/a", 200)]
    hits += [(GOOGLE, "/a?x=1", 200)] * 3 + [
        (GOOGLE, "/long-gone", 410),
        (f"else.test:443 {GOOGLE}", "/a", 200),
    ]
    line = '{} - - [03/Feb/2027:10:00:00 +0000] "GET {} HTTP/1.1" {} 1 "-" "Googlebot/2.1"\n'
    (tmp_path / "access.log").write_text("".join(line.format(*hit) for hit in hits))
    (tmp_path / "fakes.log").write_text(line.format(FAKE, "/", 200))
    (tmp_path / "googlebot.json").write_text('{"prefixes": [{"ipv4Prefix": "192.0.2.0/27"}]}')

    def joined(log, output):
        assert run("report", "--log", log, "--ranges", "googlebot.json", "-o", output) == 0
        return (tmp_path / output).read_text()

    facts = json.loads(joined("access.log", "report.json"))
    found = {
        each["kind"]: [(one["url"], one["detail"]) for one in each["examples"]] for each in facts["findings"]
    }
    assert found["unvisited_by_googlebot"] == [(f"{ORIGIN}/a", "1 link to it")]
    assert found["googlebot_waste"] == [
        (f"{ORIGIN}/a?x=1", "3 fetches: same content"),
        (f"{ORIGIN}/long-gone", "1 fetch: HTTP 410"),
    ]
    assert facts["googlebot"]["hits_by_state"] == {"duplicate": 3, "unknown": 3, "indexed": 1}
    assert facts["urls"] == 6 and "from 2027-02-03" in joined("access.log", "report.html")
    assert "no verified hit" in joined("fakes.log", "report.html")
