"""Item pipelines, for any item type."""
