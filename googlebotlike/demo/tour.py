"""Crawls the demo's site with the real command, and tells what came of it."""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from googlebotlike.demo.shop import RETRY_AFTER, Shop
from googlebotlike.errors import UserError
from googlebotlike.report.facts import gather
from googlebotlike.report.page import render, summary
from googlebotlike.store import listing
from googlebotlike.store.base import Store
from googlebotlike.wording import counted

# The server is our own, so it may be asked faster than a stranger's.
SETTINGS = {"START_RATE": 25, "MAX_RATE": 50, "MAX_SERVER_RATE": 1000, "INCREMENTAL": "off", "DEVICE": "both"}


class Tour:
    def __init__(self, shop: Shop, store: Store, location: str, crawler: str, folder: Path) -> None:
        self._shop, self._store, self._crawler, self._folder = shop, store, crawler, folder
        self._location = location if "://" in location else str(Path(location).expanduser().resolve())

    def first_crawl(self) -> None:
        print(f"1. Crawling a tea shop that misbehaves, at {self._shop.origin}/", flush=True)
        self._crawl("first-crawl.jsonl")
        by_state = defaultdict(list)
        for row in sorted(listing.known_urls(self._store, self._crawler), key=lambda row: row["url"]):
            by_state[row["state"]].append(row)
        self._say("indexed", counted(len(by_state.pop("indexed", [])), "page"))
        for state, rows in sorted(by_state.items()):
            more = f" (and {len(rows) - 1} more)" if len(rows) > 1 else ""
            self._say(state, f"{rows[0]['url']}{more}: {rows[0]['reason']}")
        for page in listing.indexed_pages(self._store, self._crawler):
            if page["truncated"]:
                self._say("truncated", f"{page['url']}: the download was stopped at the size limit")
        if pause := self._shop.left_alone:
            self._say("paused", f"a 429 asked for {RETRY_AFTER} s of quiet; the shop got {pause:.1f} s")

    def second_crawl(self) -> None:
        print(f"\n2. The shop changes: {self._shop.change()}.\n\n3. Crawling again", flush=True)
        since = self._store.change_range(self._crawler)[1]
        self._crawl("second-crawl.jsonl")
        for change in listing.changes_since(self._store, self._crawler, since):
            self._say(change["event"], f"{change['url']}: {change['reason']}")
        pages = (entry.page for entry in self._store.entries(self._crawler))
        same = [page for page in pages if page.fetches and page.fetches[-1].result == "unchanged"]
        resent = sorted(page.url for page in same if page.fetches[-1].status != 304)
        self._say("unchanged", f"{counted(len(same) - len(resent), 'page')} answered 304 Not Modified")
        for url in resent:
            self._say("unchanged", f"{url}: downloaded again, but nothing that matters is different")

    def report(self, path: Path) -> None:
        report = gather(self._store, [self._crawler])
        path.write_bytes(render(report).encode())
        print(f"\n4. The report has {summary(report)}. Open it in a browser:\n   {path.resolve().as_uri()}")

    def _say(self, label: str, text: str) -> None:
        print(f"   {label:<18} {text.replace(self._shop.origin, '')}", flush=True)

    def _crawl(self, feed: str) -> None:
        command = [sys.executable, "-m", "googlebotlike", "crawl", f"{self._shop.origin}/"]
        command += ["--store", self._location, "--crawler", self._crawler]
        command += ["-O", str(self._folder.resolve() / feed) + ":jsonl"]
        command += [f"-sGOOGLEBOTLIKE_{name}={value}" for name, value in SETTINGS.items()]
        # Away from the user's project and proxy, whose settings could send mail or requests elsewhere.
        env = {name: value for name, value in os.environ.items() if not name.startswith("SCRAPY_")}
        with tempfile.TemporaryDirectory() as elsewhere:
            done = subprocess.run(
                command, cwd=elsewhere, env=env | {"no_proxy": "*"}, capture_output=True, text=True
            )
        if done.returncode:
            last_words = done.stderr.strip().rpartition("\n")[2]
            raise UserError(f"The demo's crawl failed: {last_words}")
