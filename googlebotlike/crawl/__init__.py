"""The running crawl: what joins policy, the store and Scrapy's engine."""
