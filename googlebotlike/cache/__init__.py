"""The crawl cache, which all crawlers on a store share."""
