"""Seeds that are many, or that carry a key."""

import gzip
import sqlite3

from running import by_path
from web import page, redirect

from googlebotlike.indexing.seeds import AT_ONCE


def test_the_key_of_a_seed_reaches_its_site_and_nothing_else(serve, work):
    other = serve({"/": page("Other")})
    pages = {
        "/?key=hunter2": page(
            "Home", "/list?page=2&key=hunter2", "/old?key=hunter2", f"{other.url}?key=hunter2"
        ),
        "/list?page=2&key=hunter2": (
            200,
            {"Content-Encoding": "gzip"},
            gzip.compress(page("Two", "#top", text="See ?key=hunter2.").encode()),
        ),
        "/old?key=hunter2": redirect("/new?key=hunter2"),
        "/new?key=hunter2": page("New"),
    }
    site = serve(pages)
    run = work.crawl(f"{site.url}?key=hunter2", other.url, LOG_LEVEL="DEBUG")
    ours = by_path(item for item in run.items if site.host in item["url"])
    assert set(ours) == {"/?key=REDACTED", "/list?page=2&key=REDACTED", "/new?key=REDACTED"}
    stored = "".join(sqlite3.connect(work.folder / ".googlebotlike/store.sqlite3").iterdump())
    for text in (run.log, run.feed.read_text(), stored, str(other.paths), str(work.export("--all"))):
        assert "hunter2" not in text and b"hunter2".hex().upper() not in text


def test_the_run_waits_for_the_last_of_many_seeds(serve, work):
    first, last = serve({"/": page("First")}), serve({"/": page("Last")})
    (work.folder / "seeds.txt").write_text(f"{first.url}\n" * 2 * AT_ONCE + f"{last.url}\n")
    assert [item["url"] for item in work.crawl("-a", "seeds=seeds.txt").items] == [first.url, last.url]
