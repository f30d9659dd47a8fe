import json
import random
import shutil
import signal
import threading

import pytest
from web import flat_site, page, prose, redirect, wait_for

from googlebotlike.page.model import Analysis, Directives, Link
from googlebotlike.policy.devices import View, differences, is_sampled
from googlebotlike.store.location import open_store
from googlebotlike.urls import locate


def view(*links, truncated=False, **fields):
    found = [Link(*locate(link, "http://a.test/"), 1.0) for link in links]
    return View(
        200, page=Analysis(**{"title": "Mugs", "text": "A mug."} | fields, links=found), truncated=truncated
    )


def test_the_sample_is_the_seeds_and_one_in_twenty():
    rng = random.Random(1)
    keys = [locate(f"http://a.test/{rng.random()}").key for _ in range(4000)]
    assert all(is_sampled(key, is_seed=True) for key in keys)
    assert 150 < sum(is_sampled(key, is_seed=False) for key in keys) < 250


def test_order_tracking_and_the_cut_of_a_long_page_are_no_difference():
    assert differences(view("a", "b"), view("b?utm_source=desktop", "a")) == []
    assert differences(view("a", truncated=True), view(text="A m", truncated=True)) == []


def test_each_difference_has_its_sentence():
    mobile = view("a", "b", directives=Directives(noindex=True))
    desktop = view("b", "c", "d", title="Cups", text="A mug.\nIt is blue.", canonical="http://a.test/x")
    assert differences(mobile, desktop) == [
        "Directives: noindex on mobile, but none on desktop.",
        "Canonical: none on mobile, but http://a.test/x on desktop.",
        'From mobile to desktop, the title changed to "Cups".',
        'From mobile to desktop, the text now says "It is blue.".',
        "Only mobile has 1 link, to http://a.test/a",
        "Only desktop has 2 links, such as http://a.test/c",
    ]
    assert differences(view(), View(200)) == ["Only mobile gets a page that can be read."]
    assert differences(view(), view(directives=Directives(unavailable_after=1.0))) == [
        "The unavailable_after dates differ."
    ]


def is_desktop(hit):
    return "Mobile" not in hit.headers["User-Agent"]


def by_device(mobile, desktop):
    return lambda hit: desktop if is_desktop(hit) else mobile


def findings(work):
    store = open_store(str(work.folder / ".googlebotlike"), {})
    records = [json.loads(record) for _, record in store.scan(f"{store.crawlers()[0]}/devices")]
    store.close()
    return {"/" + record["url"].split("/", 3)[3]: record["differences"] for record in records}


def test_desktop_revisits_a_sample_and_records_how_it_differs(serve, work):
    seeds = {
        "/text": by_device(page("Text", "/p1"), page("Text", "/p1", "/desktop-only", text=prose("other"))),
        "/hidden": by_device(page("Hidden", head='<meta name="robots" content="noindex">'), page("Hidden")),
        "/missing": by_device(page("Missing"), 404),
        "/leaves": by_device(page("Leaves"), redirect("/desktop-only", 302)),
        "/to-mobile": by_device(redirect("/m", 302), page("To mobile")),
        "/both-move": redirect("/on-the-way", 302),
        "/login": lambda hit: page("Login") if hit.headers["Authorization"] else 401,
        "/busy": by_device(page("Busy"), 503),
    }
    many = flat_site(80)
    others = {"/m": page("M"), "/moved": page("Moved"), "/desktop-only": page("Desktop only")}
    site = serve(many | seeds | others | {"/on-the-way": redirect("/moved", 302)})
    work.crawl(f"http://me:secret@{site.host}/", *(site.origin + path for path in seeds), device="both")

    found = findings(work)
    text, link = found.pop("/text")
    assert "the text now says" in text and link == f"Only desktop has 1 link, to {site.url}desktop-only"
    sampled = [path for path in many if is_sampled(locate(site.origin + path).key, is_seed=path == "/")]
    assert found == {path: [] for path in [*sampled, "/both-move", "/login"]} | {
        "/hidden": ["Directives: noindex on mobile, but none on desktop."],
        "/missing": ["Mobile gets HTTP 200, but desktop gets HTTP 404."],
        "/leaves": [f"Mobile gets HTTP 200, but desktop is redirected to {site.url}desktop-only."],
        "/to-mobile": [f"Mobile is redirected to {site.url}m, but desktop gets HTTP 200."],
    }
    fetched = set()
    for hit in site.log:
        assert not is_desktop(hit) or hit.path in fetched
        fetched.add(hit.path)
    assert "/desktop-only" not in fetched


def test_desktop_keeps_to_the_crawl_delay_and_never_delays_a_stop(serve, work):
    released = threading.Event()
    polite = serve({"/": page("Polite"), "/robots.txt": "User-agent: *\nCrawl-delay: 0.5"})
    hanging = serve({"/": lambda hit: (is_desktop(hit) and released.wait(100) and 404) or page("Hanging")})
    run = work.start(polite.url, hanging.url, device="both", max_rate=50, start_rate=50, LOG_LEVEL="INFO")
    wait_for(
        lambda: any(map(is_desktop, hanging.log)) and any(map(is_desktop, polite.log)) and findings(work)
    )
    run.popen.send_signal(signal.SIGINT)
    run.wait()
    released.set()
    assert len(run.items) == 2 and list(findings(work).values()) == [[]]
    # One late request makes the next gap look short, so the span is what tells.
    assert sum(polite.gaps) > 0.5 * (len(polite.gaps) - 0.9)


def test_one_device_fetches_each_page_once(serve, work):
    site = serve({"/": page("Home")})
    work.crawl(site.url, device="desktop")
    assert all(map(is_desktop, site.log)) and site.pages == {"/": 1} and not findings(work)


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_what_scripts_add_on_mobile_is_no_difference(serve, work):
    script = f"<script>onload = () => document.querySelector('main').append('{prose(1)}')</script>"
    site = serve({"/": page("App", head=script), "/gone": by_device(page("Gone"), 404)})
    run = work.crawl(site.url, f"{site.url}gone", device="both", render="always")
    assert any(prose(1) in item["text"] for item in run.items)
    assert findings(work) == {"/": [], "/gone": ["Mobile gets HTTP 200, but desktop gets HTTP 404."]}
