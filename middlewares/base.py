"""What the middlewares have in common."""

from typing import Self

from scrapy.crawler import Crawler

from googlebotlike.crawl.session import Session


class SessionMiddleware:
    def __init__(self, session: Session) -> None:
        self.session = session

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(Session.of(crawler))
