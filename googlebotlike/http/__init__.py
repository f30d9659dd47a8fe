"""Requests and responses as the crawler reads them: headers, DNS and decompression."""
