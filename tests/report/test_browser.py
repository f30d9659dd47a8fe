"""The report as Chromium shows it."""

import csv
import shutil

import pytest
from made_up_store import ORIGIN, MadeUp, html
from playwright.sync_api import sync_playwright

from googlebotlike.report import explorer
from googlebotlike.report.buckets import Bucket, save
from googlebotlike.report.page import render

MARKUP = """"'></a></script><!--<script></style></title><b id="injected">bold</b>\u202e"""
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def awkward_site():
    site = MadeUp()
    broken = [f"/broken{number}" for number in range(156)]
    site.page("/", links=["/" + "long" * 500, "/чай", *broken], tier=86400, markup=html("=1+1"))
    site.page("/" + "long" * 500, "not_found", reason="unbroken" * 200)
    site.page("/чай", markup=html("Tea"))
    for path in broken:
        site.page(path, "not_found")
    for number in range(12):
        site.page(f"/page{number}", links=["/broken7"], markup=html("=1+1"))
    site.page("/markup", "soft_404", url=f"{ORIGIN}/{MARKUP}", reason=MARKUP, referrer="javascript:void(0)")
    site.page(f"https://{'wide' * 15}.test/", "unreadable", reason=MARKUP)
    site.page("/private", "soft_404", referrer="https://me:secret@shop.test/")
    site.record("site/devices", "page", {"url": f"{ORIGIN}/", "differences": [MARKUP]})
    for day in range(200):
        at, count = 1_800_000_000 + day * 86400, 400_000 + 3000 * day
        statuses = {"200": count - 9000, "503": 8000, "999": 1000}
        save(site.store, "site", [Bucket(at, at, count, count * 90_000, count, count * 1.5, 0, statuses)])
    return site


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_text(render(awkward_site().report()), encoding="utf-8")
    return path.as_uri()


def test_an_empty_crawl_has_a_report_that_calls_nothing_clean():
    text = render(MadeUp().report())
    assert "No request has been recorded" in text and "has not been checked" in text
    assert "None found" not in text


def test_a_large_crawl_keeps_some_of_each_list_and_says_what_is_left_out(monkeypatch):
    monkeypatch.setattr(explorer, "MOST_URLS", 40)
    report = awkward_site().report()
    table = explorer.Explorer(report)
    assert len(table.rows) == 40 == report.facts.urls - table.left_out
    assert all(table.lists[finding.kind]["rows"] for finding in report.facts.findings)
    assert f"leaves out {table.left_out} of" in render(report)


def test_the_page_is_styled_inert_and_fits_every_screen(browser, address):
    page = browser.new_page()
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.goto(address)
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    page.select_option("#list", "soft_404s")

    text = page.inner_text("body")
    assert MARKUP[:-1] in page.inner_text("#table") and MARKUP[:-1] in page.inner_text("#findings")
    assert "\u202e" not in text and "secret" not in page.content() and "/чай" in text
    assert page.locator("#injected").count() == 0
    links = page.evaluate("[...document.links].map(link => link.getAttribute('href'))")
    assert all(link.startswith(("#", "https://")) for link in links) and "javascript:void(0)" in text
    assert page.locator(".chart rect").count() > 100

    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
    for width in (320, 375, 720, 1010, 1440):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (requests, complaints) == ([address], [])

    # The policy is the second line of defence: a style that got into the page would not apply.
    page.evaluate(
        "document.body.append(Object.assign(document.createElement('style'), {textContent: 'main{display:none}'}))"
    )
    assert page.locator("main").is_visible()


def test_a_whole_list_is_reached_searched_and_saved_by_keyboard(browser, address):
    page = browser.new_page()
    page.goto(address)
    page.press("[data-show=broken_links]", "Enter")
    assert page.inner_text("#count") == "1 to 20 of 157."
    page.press("#next", "Enter")
    assert page.inner_text("#count") == "21 to 40 of 157."
    page.fill("#search", "BROKEN7 404")
    page.select_option("#order", "Most inlinks")
    page.focus("#order")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.inner_text("#story-url") == f"{ORIGIN}/broken7"
    assert page.locator("#story dd:last-child button").count() == 13
    page.keyboard.press("Escape")
    assert page.evaluate("document.activeElement.textContent") == f"{ORIGIN}/broken7"

    def saved(button):
        with page.expect_download() as download:
            page.press(button, "Enter")
        with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    assert len({(row["url"], row["linked_from"]) for row in saved("[data-save=broken_links]")}) == 157 + 12
    page.select_option("#list", "")
    page.fill("#search", "=1+1")
    assert [row["title"] for row in saved("#save")] == ["'=1+1"] * 13
    page.fill("#search", "%D1%87%D0%B0")
    assert page.inner_text("#table button") == f"{ORIGIN}/чай"


def test_the_summary_reads_without_the_script(browser, address):
    page = browser.new_page(java_script_enabled=False)
    page.goto(address)
    assert "report --list broken_links" in page.inner_text("#broken_links")
    assert page.locator("button:visible").count() == 0 and "needs JavaScript" in page.inner_text("#urls")
