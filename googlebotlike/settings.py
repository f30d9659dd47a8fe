"""The settings of the ready crawler, for `scrapy crawl` in the checkout, Scrapyd and the command line."""

BOT_NAME = "googlebotlike"
SPIDER_MODULES = ["googlebotlike.spiders"]
ADDONS = {"googlebotlike.Addon": 0}
LOG_LEVEL = "INFO"
