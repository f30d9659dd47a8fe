"""A drop-in for Scrapy's LinkExtractor: the same arguments and the same links, in less time."""

from googlebotlike.compat.link_extractor import LinkExtractor

__all__ = ["LinkExtractor"]
