"""The report as Chromium shows it."""

import shutil

import pytest
from made_up_store import ORIGIN, MadeUp
from playwright.sync_api import sync_playwright

from googlebotlike.report.buckets import Bucket, save
from googlebotlike.report.page import render

MARKUP = """"'></a></style></title><b id="injected">bold</b>\u202e"""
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
    site.page("/", links=["/" + "long" * 500], tier=86400)
    site.page("/" + "long" * 500, "not_found", reason="unbroken" * 200)
    site.page("/markup", "soft_404", url=f"{ORIGIN}/{MARKUP}", reason=MARKUP, referrer="javascript:void(0)")
    site.page(f"https://{'wide' * 15}.test/", "error", reason=MARKUP, referrer="https://me:secret@shop.test/")
    site.page("/private", "not_found", referrer="https://me:secret@shop.test/")
    site.record("site/devices", "page", {"url": "data:text/html,x", "differences": [MARKUP]})
    for day in range(200):
        at, count = 1_800_000_000 + day * 86400, 400_000 + 3000 * day
        statuses = {"200": count - 9000, "503": 8000, "999": 1000}
        save(site.store, "site", [Bucket(at, at, count, count * 90_000, count, count * 1.5, 0, statuses)])
    return site


def test_an_empty_crawl_has_a_report():
    assert "No request has been recorded" in render(MadeUp().facts())


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_page_is_styled_inert_and_fits_every_screen(tmp_path):
    path = tmp_path / "report.html"
    path.write_text(render(awkward_site().facts()), encoding="utf-8")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE).new_page()
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(path.as_uri())
        page.click("#pages summary")
        assert page.locator("#pages details[open] a").first.is_visible()
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")

        text = page.inner_text("body")
        assert MARKUP[:-1] in text and "\u202e" not in text and "secret" not in page.content()
        assert page.locator("#injected, script").count() == 0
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
        assert (requests, complaints) == ([path.as_uri()], [])

        # The policy is the second line of defence: a style that got into the page would not apply.
        page.evaluate("document.body.insertAdjacentHTML('beforeend', '<style>main{display:none}</style>')")
        assert page.locator("main").is_visible()
