"""The work of the site spider: what to follow, what to index, and what to say has changed."""
