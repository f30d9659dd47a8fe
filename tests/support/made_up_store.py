"""Stores that are filled by hand, with no crawl."""

import msgspec

from googlebotlike.policy.pagerank import pack_links
from googlebotlike.policy.robots import RobotsFile
from googlebotlike.report.facts import gather
from googlebotlike.store.base import Batch
from googlebotlike.store.records import ROBOTS, Entry, Fetch, Lane, Page, Spaces
from googlebotlike.store.sqlite import SqliteStore
from googlebotlike.urls import locate

ORIGIN = "https://shop.test"


class MadeUp:
    def __init__(self):
        self.store, self.batch = SqliteStore(None), Batch()

    def page(self, path, state="indexed", *, links=(), fetches=1, status=200, **fields):
        target = locate(path, ORIGIN)
        history = [Fetch(0, status, 20, 100, state)] * fetches
        page = Page(**{"url": target.url, "state": state, "fetches": history, "depth": 1, **fields})
        entry = Entry(target.host, target.key, Lane.REFRESH, 0, 1, page)
        self.batch.puts[entry.host, entry.key] = entry
        keys = [locate(link, ORIGIN).key for link in links]
        self.batch.records[Spaces("site").links, entry.name] = pack_links(keys, [0.0] * len(keys))

    def record(self, space, key, value):
        self.batch.records[space, key] = msgspec.json.encode(value)

    def robots(self, text):
        self.record(ROBOTS, ORIGIN, RobotsFile(text, 200, 1.0))

    def facts(self):
        self.store.commit("site", None, self.batch)
        return gather(self.store, ["site"])

    def findings(self):
        return {finding.kind: finding for finding in self.facts().findings}
