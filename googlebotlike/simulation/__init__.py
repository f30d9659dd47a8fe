"""Replays traces of page changes through recrawl policies."""
