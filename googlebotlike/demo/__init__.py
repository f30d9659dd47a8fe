"""A tour of the product: a small misbehaving site on loopback, crawled twice."""
