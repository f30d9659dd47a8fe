"""Every use of Scrapy's private or undocumented attributes."""
