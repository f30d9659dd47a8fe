"""Stores that are filled by hand, with no crawl."""

import msgspec

from googlebotlike.page.analysis import analyse
from googlebotlike.policy.pagerank import pack_links
from googlebotlike.policy.robots import RobotsFile
from googlebotlike.policy.verdict import PageState
from googlebotlike.report.facts import gather
from googlebotlike.store.base import Batch
from googlebotlike.store.records import ROBOTS, Entry, Fetch, Lane, Page, Spaces
from googlebotlike.store.sqlite import SqliteStore
from googlebotlike.urls import locate, sitemap_key

ORIGIN = "https://shop.test"
SPACES = Spaces("site")
STATUSES = {"not_found": 404, "forbidden": 403, "client_error": 400, "server_error": 503, "redirect": 301}


def html(name, head="", body=""):
    """A page with which the audit finds no fault."""
    return f'<title>{name}</title><meta name="description" content="About {name}">{head}<h1>{name}</h1>{body}'


def paths(urls):
    return {url.removeprefix(ORIGIN) for url in urls}


class MadeUp:
    def __init__(self, folder=None):
        self.store, self.batch = SqliteStore(folder), Batch()

    def page(self, path, state="indexed", *, links=(), fetches=1, ms=20, markup=None, weight=1, **fields):
        """The home page is the seed. With `markup`, the page has an audit record, and those links too."""
        target, status = locate(path, ORIGIN), STATUSES.get(state, 200)
        key = sitemap_key(target.key) if fields.get("is_sitemap") else target.key
        start = {"depth": 0, "source": "seed"} if path == "/" else {"depth": 1}
        history = [Fetch(0, status, ms, 100, state)] * fetches
        given = {"url": target.url, "state": PageState(state), "reason": f"HTTP {status}", "fetches": history}
        page = Page(**{**given, **start, **fields})
        entry = self.batch.puts[target.host, key] = Entry(target.host, key, Lane.REFRESH, 0, weight, page)
        keys = [locate(link, ORIGIN).key for link in links]
        if markup is not None:
            analysis = analyse(target.url, markup.encode(), "text/html", [], [], ("gblike",))
            self.batch.records[SPACES.audits, entry.name] = analysis.audit
            page.declared_canonical = analysis.canonical or ""
            keys += [link.key for link in analysis.links]
        self.batch.records[SPACES.links, entry.name] = pack_links(keys, [0.0] * len(keys))
        return entry

    def redirect(self, path, to):
        target = locate(to, ORIGIN).url
        self.page(path, "redirect", links=[to], target=target, reason=f"HTTP 301 to {target}")

    def record(self, space, key, value):
        self.batch.records[space, key] = msgspec.json.encode(value)

    def robots(self, text):
        self.record(ROBOTS, ORIGIN, RobotsFile(text, 200, 1.0))

    def commit(self):
        self.store.commit("site", None, self.batch)
        self.batch = Batch()
        return self.store

    def report(self, **options):
        return gather(self.commit(), ["site"], **options)

    def facts(self, **options):
        return self.report(**options).facts

    def findings(self):
        return {finding.kind: finding for finding in self.facts().findings}

    def details(self, kind):
        """What is said of each URL under a kind of finding, by path."""
        inventory = self.report().parts[0].inventory
        found = inventory.findings.found[kind].items()
        return {inventory.table.urls[number].url.removeprefix(ORIGIN): detail for number, detail in found}

    def checks(self):
        return {check.kind: check.result for check in self.facts().checks}
