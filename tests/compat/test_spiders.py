"""The arguments in a crawler's default name must be those that release 0.1.0 read from the call itself."""

import sys
import time

import pytest
import scrapy.commands.crawl  # noqa: F401  (as any command has)
from scrapy import Spider
from scrapy.spiders import CrawlSpider, SitemapSpider

from googlebotlike.compat.spiders import spider_arguments


class Bare(Spider):
    name = "shop"
    limit = 5


class Named(CrawlSpider):
    name = "shop"

    def __init__(self, shelf=None, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.shelf, self.seen, self.lock = shelf, set(), object()
        self.start_urls = [f"http://shop.test/{shelf}"]


class Mapped(SitemapSpider):
    name = "shop"


class Picking(Spider):
    name = "shop"

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.shelf = kwargs.get("shelf", "all")
        self.prepare()

    def prepare(self):
        self.started, self.label = time.time(), f"up to {getattr(self, 'limit', None)}"


class Forgetful(Spider):
    name = "shop"

    def __init__(self, shelf):
        self.start_urls = [f"http://shop.test/{shelf}"]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("shop", {}),
        ("-s A=b shop -a shelf=a=b -O out.json -alimit=3 --nolog", {"shelf": "a=b", "limit": "3"}),
        ("spiders/shop.py -a shelf=", {"shelf": ""}),
        ("shop -s LOG_FILE=x -a _job=1f -a shelf=tools", {"_job": "1f", "shelf": "tools"}),
    ],
)
def test_a_command_gives_its_options(monkeypatch, words, expected):
    monkeypatch.setattr(sys, "argv", ["scrapy", *words.split()])
    assert spider_arguments(Forgetful("other")) == expected


@pytest.mark.parametrize("kind", [Bare, Named, Mapped, Picking])
@pytest.mark.parametrize(
    "given", [{}, {"shelf": "tools"}, {"url": "http://a.test/", "limit": 3, "tags": ["a"]}]
)
def test_a_script_gives_what_its_spider_has_kept(monkeypatch, kind, given):
    monkeypatch.setattr(sys, "argv", ["script.py"])
    assert spider_arguments(kind(**given)) == given


def test_start_urls_that_a_script_passes_count(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["script.py"])
    assert spider_arguments(Bare(start_urls=["http://a.test/"])) == {"start_urls": ["http://a.test/"]}
    assert spider_arguments(Forgetful("tools")) != spider_arguments(Forgetful("toys"))
