"""Full-text search over the indexed pages."""
