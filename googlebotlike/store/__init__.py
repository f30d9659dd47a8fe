"""Durable state behind one narrow interface. Stores hold no policy."""
