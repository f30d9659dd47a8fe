"""Reads what is not HTML: PDF, office documents, Markdown, CSV and plain text."""
