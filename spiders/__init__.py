"""The site spider."""

from .site import SiteSpider

__all__ = ["SiteSpider"]
