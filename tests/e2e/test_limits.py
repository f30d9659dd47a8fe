"""Hostile documents, under a cap on memory and time."""

import resource
import subprocess
import time

from running import BIN, by_path, read_lines, setting_options
from web import page

from googlebotlike.urls import MAX_URL_LENGTH

MEMORY_CAP = 1024**3


def test_each_limit_costs_one_page_and_says_why(serve, work):
    long, too_long = "/" + "a" * 4000, "/" + "b" * MAX_URL_LENGTH
    hostile = {
        "/nested": "<div>" * 1_000_000,
        "/header": (200, {"X-Padding": "x" * 600_000}, page("Header")),
        "/drip": lambda hit: (200, {}, (time.sleep(0.2) or b"<p>drip" for _ in range(9999))),
    }
    links = "<title>Links</title>" + "".join(
        f'<a href="http://127.0.47.1/{n}">{n}</a> ' for n in range(100_000)
    )
    generous = {
        long: page("Long"),
        "/deep": page("Deep", text="<div>" * 500 + "At the bottom of it all."),
        "/cookie": (200, {"X-Padding": "x" * 30_000}, page("Cookie")),
        "/links": links + '<a href="/past-the-limit">x</a>',
    }
    site = serve({"/": page("Home", *hostile, *generous, too_long)} | hostile | generous)
    done = subprocess.run(
        [
            BIN / "googlebotlike",
            "crawl",
            site.url,
            "-o",
            "-",
            *setting_options({"DOWNLOAD_TIMEOUT": 6, "RETRY_TIMES": 0}),
        ],
        cwd=work.folder,
        capture_output=True,
        text=True,
        timeout=100,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP)),
    )
    assert set(by_path(read_lines(done.stdout))) == {"/", *generous}, done.stderr
    reasons = {path: row["reason"] for path, row in work.urls().items()}
    assert (
        "nest" in reasons["/nested"]
        and "headers are longer" in reasons["/header"]
        and reasons["/drip"] == "timed out"
    )
    assert not {too_long, "/past-the-limit"} & set(site.paths)
