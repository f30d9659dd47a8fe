"""Downloader middlewares. Each also works without the add-on."""
