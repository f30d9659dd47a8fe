"""The least of a crawl engine that the trap policy needs: priorities, and lessons that arrive late."""

import heapq
import random
from itertools import count
from urllib.parse import unquote

import msgspec

from googlebotlike.page.analysis import analyse
from googlebotlike.policy import traps

ORIGIN = "http://site.test"


def files_under(root):
    """A folder of HTML, as a site."""

    def respond(path):
        file = root / unquote(path[1:].partition("?")[0])
        is_page = file.suffix == ".html" and file.exists()
        return (200, file.read_text(errors="replace")) if is_page else (404, "")

    return respond


class Crawl:
    """Crawls `respond(target) -> (status, html)` to its end, or to `limit` fetches."""

    def __init__(self, respond, limit, start="/", order="rank"):
        self.respond, self.order = respond, order
        self.state = traps.Traps()
        self.fetched, self.refused, self.ever_refused = [], {}, set()
        self.queue, self.places, self.digests, self.ticks = [], {}, set(), count()
        self.rng = random.Random(0)
        self.seen = set()
        self.add(ORIGIN + start, 1.0, 0)
        in_flight = []
        while (self.queue or in_flight) and len(self.fetched) < limit:
            while self.queue and len(in_flight) < 8:
                url = heapq.heappop(self.queue)[-1]
                if reason := traps.refusal(self.state, url, self.places[url][1]):
                    self.refused[url] = reason
                    self.ever_refused.add(url)
                else:
                    in_flight.append(url)
            if in_flight:
                self.fetch(in_flight.pop(self.rng.randrange(len(in_flight))))

    def add(self, url, rank, trail):
        self.places[url] = rank, trail
        priority = {"rank": -rank * traps.share(self.state, url), "breadth": 0, "depth": -trail}[self.order]
        heapq.heappush(self.queue, (priority, next(self.ticks), url))

    def fetch(self, url):
        self.fetched.append(url.removeprefix(ORIGIN))
        status, html = self.respond(self.fetched[-1])
        page = analyse(url, html.encode(), "text/html", [], [], ("gblike",)) if status == 200 else None
        wasted = page is None or page.text_digest in self.digests
        links = [link for link in page.links if link.url.startswith(f"{ORIGIN}/")] if page else []
        new = [link for link in links if link.key not in self.seen and link.url not in self.places]
        self.seen.update(link.key for link in new)
        self.digests.add(page and page.text_digest)
        traps.learn(self.state, url, page, wasted=wasted, new_links=[link.url for link in new])
        rank, trail = self.places[url]
        for link in new:
            self.add(link.url, rank * link.weight, trail + 1)
        if traps.reprieved(self.state):
            for refused in self.refused:
                self.add(refused, *self.places[refused])
            self.refused = {}
        if len(self.fetched) % 100 == 0:
            self.state = msgspec.json.decode(msgspec.json.encode(self.state), type=traps.Traps)
