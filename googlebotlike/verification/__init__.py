"""Tells whether a visitor is really Google."""
