"""Scrapy extensions and exporters: alerts, WARC, traffic counts and the summary."""
