"""Plain project spiders that follow every link, for tests of the add-on."""

FOLLOWER = """
class Follower(scrapy.Spider):
    name = "follower"

    async def start(self):
        for url in self.url.split():
            yield scrapy.Request(url, dont_filter=True, errback=self.failed)

    def parse(self, response):
        yield {"url": response.url, "flags": response.flags, "size": len(response.body)}
        if isinstance(response, scrapy.http.HtmlResponse):
            yield from response.follow_all(css="a", errback=self.failed)

    def failed(self, failure):
        yield {"url": failure.request.url, "error": failure.type.__name__}
"""
RULES = """
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

class Rules(CrawlSpider):
    name = "rules"
    start_urls = [{url!r}]
    rules = [Rule(LinkExtractor(), "keep", follow=True)]

    def keep(self, response):
        '''@url {url}p0
        @returns items 1'''
        yield {{"url": response.url, "text": response.meta.get("link_text")}}
"""


def follow(work, *sites, **settings):
    return work.start_spider("follower", "-a", f"url={' '.join(site.url for site in sites)}", **settings)
