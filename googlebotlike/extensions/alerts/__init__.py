"""Tells people, and Scrapy components, when a host is in trouble and when that is over."""
