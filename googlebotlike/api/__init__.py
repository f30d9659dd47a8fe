"""googlebotlike.crawl() and acrawl(). Each crawl runs in a process of its own, which suits any caller."""
