"""Says in plain words what the crawl knows of a URL or a host, and why it did what it did."""
