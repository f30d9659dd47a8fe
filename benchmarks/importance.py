"""The share of a documentation site's true PageRank that a budget of a fifth of its pages fetches."""

import sys
from collections import deque

import numpy as np
from docsites import serve_doc_sites
from tools import workplace

from googlebotlike.urls import key_form

STOCK = """
from scrapy.linkextractors import LinkExtractor

class Stock(scrapy.Spider):
    name = "stock"

    async def start(self):
        self.links = LinkExtractor(allow_domains=[self.url.split("/")[2]])
        yield scrapy.Request(self.url)

    def parse(self, response):
        if isinstance(response, scrapy.http.HtmlResponse):
            links = [link.url.partition("#")[0] for link in self.links.extract_links(response)]
            yield {"url": response.url, "links": links}
            yield from response.follow_all(links)
"""


def true_pagerank(graph: dict[str, list[str]]) -> dict[str, float]:
    """The textbook measure, which owes nothing to ours: every link weighs the same."""
    place = {url: index for index, url in enumerate(graph)}
    follow = np.zeros((len(graph), len(graph)))
    for url, links in graph.items():
        targets = list({place[link] for link in links if link in place and link != url} or place.values())
        follow[place[url], targets] = 1 / len(targets)
    scores = np.full(len(graph), 1 / len(graph))
    for _ in range(80):
        scores = 0.15 / len(graph) + 0.85 * scores @ follow
    return dict(zip(graph, scores, strict=True))


def breadth_first(graph: dict[str, list[str]], seed: str) -> list[str]:
    order, waiting = {seed: None}, deque([seed])
    while waiting:
        for link in graph.get(waiting.popleft(), ()):
            if link not in order:
                order[link] = None
                waiting.append(link)
    return list(order)


def measure(seed: str) -> list[float]:
    with workplace() as work:
        work.project(STOCK, "ADDONS = {}\nFEED_MODE = 'append'")
        stock = work.start_spider("stock", "-a", f"url={seed}").wait(timeout=900).items
        graph = {key_form(item["url"]): [key_form(link) for link in item["links"]] for item in stock}
        budget, scores = len(graph) // 5, true_pagerank(graph)
        work.crawl(seed, daily_budget=budget)
        ours = [key_form(row["url"]) for row in work.export("--all") if row["fetched_at"]]
    # The others get the benefit of the doubt: only their fetches of real pages count against the budget.
    others = (
        [url for url in order if url in graph][:budget] for order in (breadth_first(graph, seed), graph)
    )
    return [sum(scores.get(url, 0) for url in fetched) for fetched in (ours, *others)]


def main() -> int:
    print(f"{'site':32}   ours  breadth-first  stock Scrapy")
    with serve_doc_sites() as seeds:
        shares = np.array([measure(seed) for seed in seeds])
        for name, row in zip([*seeds, "mean"], [*shares, shares.mean(axis=0)], strict=True):
            print(f"{name:32} {row[0]:6.1%} {row[1]:14.1%} {row[2]:13.1%}")
    return int(shares.mean(axis=0).argmax() != 0)


if __name__ == "__main__":
    sys.exit(main())
