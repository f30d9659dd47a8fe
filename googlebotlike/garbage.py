"""Makes Python look for reference cycles less often. At its default, that is a twentieth of a crawl."""

import gc

FOR_VISITS = 20_000  # new objects between two looks; visits make few cycles
FOR_CALLBACKS = 5_000  # a project's own may make more, and may hold responses in them


def collect_less_often(threshold: int) -> None:
    """A program that has chosen a higher threshold, or none, keeps it."""
    if 0 < gc.get_threshold()[0] < threshold:
        gc.set_threshold(threshold)
