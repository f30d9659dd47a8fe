"""PageRank over weighted links. The graph is held in blocks, at 8 bytes a link."""

import struct
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

DAMPING = 0.85
SEED_SHARE = 0.5  # of the random jump; the rest is spread over every node
TOLERANCE = 1e-5  # share of all rank that may still move in the last round
BLOCK_BYTES = 24_000_000

_KEY_BYTES = 8
_LINK_BYTES = 12


def pack_links(keys: Sequence[int], weights: Sequence[float]) -> bytes:
    """A page's outlinks as stored: all the keys, then all the weights, which sum to at most 1."""
    return struct.pack(f"<{len(keys)}q{len(keys)}f", *keys, *weights)


def unpack_links(packed: bytes) -> tuple[list[int], list[float]]:
    count = len(packed) // _LINK_BYTES
    values = struct.unpack(f"<{count}q{count}f", packed)
    return list(values[:count]), list(values[count:])


def pagerank(
    pages: Iterable[tuple[int, bytes]], seeds: Collection[int]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The ascending keys of all pages and link targets, and their scores, whose mean is 1.

    Rank that a page does not pass on, because its weights sum to less than 1, joins the random jump.
    """
    blocks = [_Block(batch) for batch in _batches(pages)]
    if not blocks:
        return np.empty(0, np.int64), np.empty(0)
    keys = _distinct(np.concatenate([block.keys for block in blocks]))
    for block in blocks:
        block.renumber(keys)

    jump = _jump(keys, seeds)
    scores, moved = jump, 1.0
    while moved > TOLERANCE:
        passed = np.zeros(len(keys))
        for block in blocks:
            block.pass_on(scores, passed)
        passed *= DAMPING
        passed += (1 - passed.sum()) * jump
        scores, moved = passed, np.abs(passed - scores).sum()
    return keys, scores * len(keys)


class _Block:
    """Some pages and their links. Nodes are positions in `keys`."""

    def __init__(self, pages: list[tuple[int, bytes]]) -> None:
        counts = [len(links) // _LINK_BYTES for _, links in pages]
        parts = [(links, count * _KEY_BYTES) for (_, links), count in zip(pages, counts, strict=True)]
        sources = np.array([key for key, _ in pages], np.int64)
        targets = np.frombuffer(b"".join([links[:cut] for links, cut in parts]), "<i8")
        self.weights = np.frombuffer(b"".join([links[cut:] for links, cut in parts]), "<f4")
        self.counts = np.array(counts)
        self.keys, nodes = np.unique(np.concatenate([sources, targets]), return_inverse=True)
        self.sources, self.targets = np.split(nodes.astype(np.int32), [len(pages)])

    def renumber(self, keys: NDArray[np.int64]) -> None:
        positions = np.searchsorted(keys, self.keys).astype(np.int32)
        self.keys, self.sources, self.targets = keys, positions[self.sources], positions[self.targets]

    def pass_on(self, scores: NDArray[np.float64], passed: NDArray[np.float64]) -> None:
        shares = np.repeat(scores[self.sources], self.counts)
        shares *= self.weights
        np.add.at(passed, self.targets, shares)


def _batches(pages: Iterable[tuple[int, bytes]]) -> Iterator[list[tuple[int, bytes]]]:
    batch, size = [], 0
    for page in pages:
        batch.append(page)
        size += len(page[1]) + 200  # what Python spends on holding a page, links or none
        if size >= BLOCK_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _distinct(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """Sorts in place: np.unique would copy and hash, at several times the time and memory."""
    keys.sort()
    distinct: NDArray[np.int64] = keys[np.append(True, keys[1:] != keys[:-1])]
    return distinct


def _jump(keys: NDArray[np.int64], seeds: Collection[int]) -> NDArray[np.float64]:
    jump = np.full(len(keys), 1 / len(keys))
    is_seed = np.isin(keys, np.fromiter(seeds, np.int64))
    if is_seed.any():
        jump *= 1 - SEED_SHARE
        jump[is_seed] += SEED_SHARE / is_seed.sum()
    return jump
