"""`inspect`, after real crawls."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import msgspec
import pytest
from running import Workplace
from web import Site, flat_site, page, prose, redirect

from googlebotlike.cli.main import main
from googlebotlike.policy.pace import Pace
from googlebotlike.store.base import Batch
from googlebotlike.store.location import open_store
from googlebotlike.store.records import PACE, Entry, Lane, Page
from googlebotlike.urls import locate

CRAWLER = "googlebotlike.site"
ROBOTS = "User-agent: *\nDisallow: /private\n\nUser-agent: Googlebot\nDisallow: /a\n"
TEXT = {"Content-Type": "text/plain"}
MISSING = page("Sorry", text="We could not find that page. Try the search box, or go back to the start.")


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    site = Site(default=MISSING)
    site.routes = {
        "/robots.txt": (200, TEXT, ROBOTS),
        "/sitemap.xml": (200, TEXT, f"{site.url}listed\n"),
        "/": page("Home", "/a", "/copy", "/private", "/lost", "/big", "/old", "/meta", "/edited"),
        "/a": page("A \x1b[31m"),
        "/copy": page("A \x1b[31m", head='<link rel="canonical" href="/a">'),
        "/big": page("Big", text=prose("big", 3000)),
        "/old": redirect("/new"),
        "/meta": page("Meta", head='<meta name="googlebot" content="noindex">'),
        **{path: page(path) for path in ("/new", "/listed", "/edited")},
    }
    work = Workplace(tmp_path_factory.mktemp("crawled"))
    work.crawl(site.url, max_bytes=8192, token="mybot")
    yield site, work
    site.close()


@pytest.fixture
def inspect(crawled, capsys):
    site, work = crawled

    def run(path, *options, code=0):
        url = site.origin + path if path.startswith("/") else path
        assert main(["inspect", url, "--store", str(work.folder / ".googlebotlike"), *options]) == code
        printed = capsys.readouterr()
        return (
            json.loads(printed.out) if "--json" in options else " ".join((printed.out + printed.err).split())
        )

    return run


def test_every_url_has_the_state_that_export_gives(crawled, inspect):
    for row in crawled[1].export("--all"):
        facts = inspect(row["url"], "--json")
        for name in ("title", "depth", "inlinks"):  # these come from the audit records and the link graph
            del row[name]
        assert {name: facts[name] for name in row} == row
        assert " ".join(row["reason"].split()) in inspect(row["url"])


def test_the_story_of_a_page(crawled, inspect):
    site = crawled[0]
    story = inspect("/a?utm_source=x#top")
    for words in (
        f"By a link on {site.url}",
        "mybot is allowed, as no rule matches",
        "Googlebot differs: it is disallowed by line 5: Disallow: /a",
        "from links",
        "HTTP 200",
        "Chosen: this URL",
        "Its tier is a visit every",
    ):
        assert words in story
    assert "\x1b" not in story
    assert inspect("/private", "--json")["robots"]["line"] == "line 2: Disallow: /private"
    assert "made-up URL" in inspect("/lost", "--json")["soft_404"]
    copy = inspect("/copy", "--json")
    assert copy["declared_canonical"] == copy["canonical"] == f"{site.url}a"
    assert "only the first 8 KB" in inspect("/big")
    assert f"By a redirect from {site.url}old" in inspect("/new")
    assert f"In the sitemap {site.url}sitemap.xml" in inspect("/listed")
    assert "say nothing to us, but noindex to Googlebot" in inspect("/meta")


def test_views_and_device_differences_are_shown(crawled, inspect):
    site, work = crawled
    name = "{} {}".format(*locate(f"{site.url}new")[1:])
    devices = msgspec.json.encode({"url": "", "at": 0, "differences": ["The titles differ."]})
    records = {(f"{CRAWLER}/views", name): b"1200.0", (f"{CRAWLER}/devices", name): devices}
    open_store(str(work.folder / ".googlebotlike")).commit(CRAWLER, None, Batch(records=records))
    assert "1,200 imported views" in inspect("/new") and "The titles differ." in inspect("/new")


def test_an_unknown_url_gets_what_is_known_of_its_host(crawled, inspect):
    site = crawled[0]
    facts = inspect("/private/unseen", "--json")
    assert (facts["known"], facts["robots"]["allowed"], facts["robots"]["googlebot"]["allowed"]) == (
        False,
        False,
        True,
    )
    assert facts["host"]["host"] == site.host and facts["host"]["revisits"] > 5
    assert inspect("/new/", "--json")["similar"] == [f"{site.url}new"]
    assert "Nothing is known of elsewhere.test" in inspect("elsewhere.test/page")


def test_typed_credentials_are_never_printed(crawled, inspect):
    host = crawled[0].host
    assert "indexed" in (story := inspect(f"http://ann:hunter2@{host}/a")) and "hunter2" not in story
    for broken in (f"http://ann:hunter2/x@{host}/", f"ann:hunter2 x@{host}", f"ftp://ann:hunter2@{host}/"):
        assert "hunter2" not in inspect(broken, code=2)


def test_reading_a_site_crawl_needs_no_scrapy(crawled):
    site, work = crawled
    script = f"""
import sys
from googlebotlike.cli.main import main
for command in (["inspect", "{site.url}unseen"], ["status"], ["search", "home"]):
    assert main(command) == 0
assert "scrapy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=work.folder, check=True)


def contents(work):
    with closing(sqlite3.connect(work.folder / ".googlebotlike/store.sqlite3")) as db:
        return list(db.iterdump())


def live(work, url):
    done = work.command("inspect", url, "--live", "--json")
    assert "hunter2" not in done.stdout and not done.stderr
    return json.loads(done.stdout)["live"]


def test_live_compares_with_the_index_and_changes_nothing(crawled):
    site, work = crawled
    before = contents(work)
    site.routes["/edited"] = page("/edited", text="The shop has moved to another town.")
    site.log.clear()
    story = work.command("inspect", f"http://ann:hunter2@{site.host}/edited", "--live").stdout
    assert "It differs from the indexed version: the text now says" in story and "hunter2" not in story
    assert site.paths == ["/robots.txt", "/edited"]
    assert "mybot/" in site.log[1].headers["User-Agent"] and site.log[1].headers["Authorization"]
    big = live(work, f"{site.url}big")
    assert (big["state"], big["changed"], big["truncated"], big["hops"][0]["size"]) == (
        "indexable",
        False,
        True,
        8192,
    )
    site.log.clear()
    assert live(work, f"{site.url}never-seen")["state"] == "soft_404"
    assert site.paths == ["/robots.txt", "/never-seen"]
    assert contents(work) == before


def test_live_reads_a_page_by_its_sites_own_rules(serve, work):
    hidden = '<meta name="robots" content="noindex">'
    site, other = serve({"/": page("Home", head=hidden)}), serve({"/docs/": page("Docs")})
    (work.folder / "sites.toml").write_text(
        f'[[site]]\nurl = "{other.url}docs/"\nscope = "path"\ncontent = "h1"'
    )
    work.crawl(site.url, "--remove", "p", "--ignore", "noindex", "--sites", "sites.toml")
    for url in (site.url, f"{other.url}docs/"):
        assert live(work, url)["comparison"] == "It is the same as the indexed version."


def test_live_checks_each_hop_and_sends_credentials_only_where_typed(crawled, serve):
    site, work = crawled
    other = serve({"/on": page("On", head=f'<meta http-equiv="refresh" content="0; url={site.url}private">')})
    site.routes["/away"] = redirect(f"{other.url}on", 302)
    result = live(work, f"http://ann:hunter2@{site.host}/away")
    assert (result["state"], [hop["status"] for hop in result["hops"]]) == ("blocked_by_robots", [302, 200])
    assert "/private" not in site.paths and other.paths == ["/robots.txt", "/on"]
    assert not any(hit.headers["Authorization"] for hit in other.log)


def test_live_judges_a_redirect_as_the_crawl_does(crawled):
    site, work = crawled
    site.routes |= {"/moved": redirect("/edited"), "/lent": redirect("/edited", 302)}
    moved = live(work, f"{site.url}moved")
    assert (moved["state"], moved["reason"]) == ("redirect", f"HTTP 301 to {site.url}edited")
    assert live(work, f"{site.url}lent")["state"] == "indexable"


def test_live_respects_a_pause_the_guard_and_an_unreachable_robots_txt(serve, work):
    paused, private, down = serve(flat_site(1)), serve(flat_site(1)), serve({"/robots.txt": 503})
    store = open_store(str(work.folder / ".googlebotlike"))
    pace = msgspec.json.encode(Pace(paused_until=store.now() + 600, cause="HTTP 429"))
    url, host, key = locate(private.url)
    linked = Entry(host, key, Lane.DISCOVERY, 0, 1, Page(url, from_public=True))
    store.commit(CRAWLER, None, Batch(puts={(host, key): linked}, records={(PACE, paused.host): pace}))
    assert live(work, paused.url)["reason"] == f"{paused.host} is paused: HTTP 429"
    assert live(work, private.url)["state"] == "private_address"
    assert live(work, down.url)["reason"] == "robots.txt is unreachable (HTTP 503)"
    assert (paused.paths, private.paths, down.paths) == ([], [], ["/robots.txt"])


def test_a_project_spiders_requests_are_found(serve, work):
    site = serve(flat_site(2))
    work.project(f"""
        class Shop(scrapy.Spider):
            name, start_urls = "shop", ["{site.url}"]

            def parse(self, response):
                yield from response.follow_all(css="a", priority=7)
    """)
    work.spider("shop")
    start, linked = (
        json.loads(work.command("inspect", url, "--json").stdout) for url in (site.url, f"{site.url}p1")
    )
    assert (start["state"], linked["state"], linked["referrer"]) == ("fetched", "fetched", site.url)
    assert 7 <= linked["priority_parts"]["bias"] <= 8
