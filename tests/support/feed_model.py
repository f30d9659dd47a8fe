"""A seeded model of the feed's promise.

Replay every run's items in order, and you hold exactly what `export` holds. Once the sites have been still
for a whole pass, that is the sites. On the way, no live page is `gone`, and none turns into a login form.

The seed fixes what happens to the sites and to the crawl. The order of the fetches still varies.
"""

import json
import os
import random
import shutil
import signal
import threading
import time
from collections import Counter
from pathlib import Path

from changing_site import OUTAGES, WALL_TEXT, WALLS, ChangingSite
from forking import WORKER_LIFE
from running import read_lines, setting_options

FEED = "feed.jsonl"
MISHAPS = ("kill", "kill in a pipeline", "terminate", "failing pipeline", "renamed feed", "deleted feed")
_FIELDS = ("title", "text")


class Breach(AssertionError):
    pass


class MishapPipeline:
    """Runs in the crawler, and strikes at the item that the setting MISHAP names."""

    @classmethod
    def from_crawler(cls, crawler):
        pipeline = cls()
        pipeline.mishap, _, left = crawler.settings["MISHAP"].partition(":")
        pipeline.left = int(left)
        return pipeline

    def process_item(self, item):
        self.left -= 1
        if self.mishap == "failing pipeline" and self.left <= 0 and self.left % 2 == 0:
            Path("pipeline-failed").touch()
            raise RuntimeError("the pipeline fails on purpose")
        if self.left == 0 and self.mishap == "kill in a pipeline":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.left == 0 and self.mishap.endswith("feed") and os.path.exists(FEED):
            taken = f"taken-{time.monotonic_ns():020}.jsonl"
            if self.mishap == "renamed feed":
                os.rename(FEED, taken)
            else:  # its reader takes what is there, and deletes it
                shutil.copy(FEED, taken)
                os.unlink(FEED)
        return item


class Trial:
    def __init__(self, seed, folder, store, forker, *, hosts=3, rounds=4):
        self._chance, self._folder, self._store, self._forker = (
            random.Random(seed),
            folder,
            str(store),
            forker,
        )
        self._hosts, self._rounds = hosts, rounds
        self._countdown, self._strike, self._timer = 0, None, None
        self._seq, self._killed_at, self._held = 0, None, {}
        self.story, self.counts = [], Counter()

    def run(self):
        """Raises Breach, with the story so far."""
        self._sites = [ChangingSite(self._chance, self._on_request) for _ in range(self._hosts)]
        try:
            self._crawl(self._chance.choice([None, *MISHAPS]))
            for _ in range(self._rounds):
                for site in self._sites:
                    self._disturb(site)
                if self._chance.random() < 0.6:
                    self._resume()
                mishap = self._chance.choice([None, None, None, *MISHAPS])
                self._crawl(mishap, incremental=int(self._chance.random() < 0.15))
            self._settle()
        finally:
            for site in self._sites:
                site.close()

    def _disturb(self, site):
        for _ in range(self._chance.choice([0, 2, 3, 5])):
            change = site.change()
            self._tell(f"{site.seed}: {change}", change.split()[0])
        trouble = self._chance.choice([self._chance.choice(WALLS), self._chance.choice(OUTAGES), *[None] * 5])
        after = self._chance.choice([0, 0, 3, 8])
        # Until some of a site's pages are known, nobody could tell its login form from its content.
        if trouble in WALLS and sum(url.startswith(site.origin) for url in self._held) < 8:
            trouble = None
        site.suffer(trouble, after)
        if trouble:
            kind = "wall" if trouble in WALLS else "outage"
            self._tell(f"{site.seed}: {kind}, {trouble}, after {after} requests", kind)

    def _settle(self):
        for site in self._sites:
            site.suffer(None)
        if self._store.startswith("redis") and self._killed_at:
            # Until then, a run would join the dead worker's pass and not start its own.
            time.sleep(max(0, self._killed_at + WORKER_LIFE + 1 - time.monotonic()))
        self._resume()
        self._require(self._crawl(None, max_wait=120) == 0, "the still pass failed")
        self._compare_with_sites(self._export())
        seq = self._seq
        self._crawl(None, max_wait=120)
        self._require(self._seq == seq, "a second still pass had events")

    def _crawl(self, mishap, **settings):
        chance, failed = self._chance, self._folder / "pipeline-failed"
        at, delay = chance.randint(1, 8), chance.choice([0, 0.01, 0.05, 0.3])
        settings = {"incremental": 0, "max_wait": 0.5, **settings}
        self._tell(f"crawl {settings}" + f", with a {mishap} at {at}" * bool(mishap), mishap or "plain run")
        if mishap in ("kill", "terminate"):
            number = signal.SIGKILL if mishap == "kill" else signal.SIGTERM
            self._countdown, self._strike = 6 * at, threading.Timer(delay, self._forker.signal, [number])
        elif mishap:
            settings |= {
                "MISHAP": f"{mishap}:{at}",
                "ITEM_PIPELINES": json.dumps({"feed_model.MishapPipeline": 1}),
            }
        seeds = [site.seed for site in self._sites]
        code = self._command("crawl", *seeds, "-o", FEED, *setting_options(settings))
        if self._strike:
            self._strike.cancel()
        self._strike = None
        self.story.append(f"exit code {code}")
        if code == -signal.SIGKILL:
            self._killed_at = time.monotonic()
        self._require(code != -signal.SIGALRM, "the run did not end")
        self._require(code in (0, 1, -signal.SIGKILL, -signal.SIGTERM), "the run failed")
        self._check_changes()
        if failed.exists():
            failed.unlink()
            self._require(
                code == 1 or not self._disagreements(), "items were not delivered, yet it exited with 0"
            )
        elif code >= 0 and mishap != "terminate":
            self._require(not (urls := self._disagreements()), f"the items and the export differ on {urls}")
        return code

    def _on_request(self):
        self._countdown -= 1
        if self._countdown == 0 and (strike := self._strike):
            strike.start()

    def _resume(self):
        self.story.append("resume")
        for site in self._sites:
            for server in site.servers:
                if server.log:
                    self._command("resume", server.host)

    def _check_changes(self):
        """The change log has each event once, so these are the last run's."""
        for change in self._export("--since", self._seq):
            self._seq, url, event = change["seq"], change["url"], change["event"]
            self.story.append(f"    {event} {url}: {change['reason'][:150]}")
            self.counts["event"] += 1
            site = next(site for site in self._sites if site.owns(url))
            if event == "gone":
                self._require(not site.is_only_url(url), f"a live page is gone: {url}")
                self._held.pop(url, None)
            elif WALL_TEXT in change["text"]:
                self._require(url not in self._held, f"a page turned into a login form: {url}")
            else:
                self._held[url] = change

    def _disagreements(self):
        mirror = {}
        for feed in [*sorted(self._folder.glob("taken-*")), *self._folder.glob(FEED)]:
            for item in read_lines(feed.read_text().rpartition("\n")[0]):
                mirror[item["url"]] = None if item["event"] == "gone" else [item[name] for name in _FIELDS]
        exported = {row["url"]: [row[name] for name in _FIELDS] for row in self._export()}
        return sorted(url for url in mirror.keys() | exported.keys() if mirror.get(url) != exported.get(url))

    def _compare_with_sites(self, rows):
        for site in self._sites:
            copies = {article: [] for article in site.articles.values() if not article.noindex}
            for row in (row for row in rows if site.owns(row["url"])):
                article = site.may_hold(row["url"])
                self._require(article, f"a page is held that the site does not have: {row['url']}")
                is_current = row["title"] == article.title and article.text in row["text"]
                self._require(is_current, f"a page is out of date: {row['url']}")
                copies[article].append(row["url"])
            for path, article in site.articles.items():
                urls = copies.get(article, ["noindex"])
                self._require(urls, f"a page is not held: {site.origin}{path}")
                self._require(len(urls) == 1, f"a page is held twice: {urls}")

    def _export(self, *arguments):
        code = self._command("export", "-o", "export.jsonl", *arguments)
        self._require(code == 0, "export failed")
        return read_lines((self._folder / "export.jsonl").read_text())

    def _command(self, *arguments):
        log = self._folder / "commands.log"
        with log.open("a") as file:
            print("$ googlebotlike", *arguments, file=file)
        return self._forker.run([*arguments, "--store", self._store], self._folder, log)

    def _tell(self, line, kind):
        self.story.append(line)
        self.counts[kind] += 1

    def _require(self, condition, breach):
        if not condition:
            (self._folder / "story.txt").write_text("\n".join([*self.story, breach, ""]))
            raise Breach(f"{breach}\nThe story and the logs are in {self._folder}")
