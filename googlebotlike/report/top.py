"""Keeps the few most important of any number of things."""

import heapq
from typing import Generic, TypeVar

T = TypeVar("T")


class Top(Generic[T]):
    def __init__(self, size: int) -> None:
        self.count = 0  # of all that were offered
        self._size = size
        self._heap: list[tuple[tuple[float, ...], int, T]] = []

    def offer(self, item: T, *score: float) -> None:
        self.count += 1
        if len(self._heap) < self._size:
            heapq.heappush(self._heap, (score, -self.count, item))
        elif score > self._heap[0][0]:
            heapq.heapreplace(self._heap, (score, -self.count, item))

    def best_first(self) -> list[T]:
        return [item for *_, item in sorted(self._heap, reverse=True)]
