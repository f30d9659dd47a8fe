"""Makes Python look for reference cycles less often. At its default, that is a twentieth of a crawl."""

import gc

THRESHOLD = 20_000  # new objects between two looks


def collect_garbage_seldom() -> None:
    """Only for crawls that run no callback of a project's: its cycles may hold whole pages."""
    if 0 < gc.get_threshold()[0] < THRESHOLD:
        gc.set_threshold(THRESHOLD)
