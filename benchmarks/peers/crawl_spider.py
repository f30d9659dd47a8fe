"""An ordinary CrawlSpider: scrapy runspider crawl_spider.py -a urls=A,B -o pages.jsonl"""

from urllib.parse import urlsplit

import stock
from scrapy.http import HtmlResponse
from scrapy.spiders import CrawlSpider, Rule
from scrapy.utils.misc import load_object


class RulesSpider(CrawlSpider):
    name = "rules"
    custom_settings = stock.StockSpider.custom_settings

    def __init__(self, urls: str, extractor: str = "scrapy.linkextractors.LinkExtractor") -> None:
        self.start_urls = urls.split(",")
        links = load_object(extractor)(allow_domains=[urlsplit(url).netloc for url in self.start_urls])
        self.rules = [Rule(links, "parse_page", follow=True)]
        super().__init__()

    def parse_page(self, response):
        if isinstance(response, HtmlResponse):
            yield {
                "url": response.url,
                "title": response.xpath("string(//title)").get(),
                "text": response.xpath("normalize-space(//body)").get(),
            }
