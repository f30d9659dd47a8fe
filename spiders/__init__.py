"""The site spider."""
