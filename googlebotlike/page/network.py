"""A small neural network that gives each block its chance of being main content.

The weights in network.npz are made by benchmarks/train_extractor.py from the development set of WCXB
(Murrough Foley, CC BY 4.0).
"""

from array import array
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from importlib.resources import files
from io import BytesIO
from itertools import accumulate
from typing import Any

import numpy as np

from googlebotlike.page.features import Array, Features
from googlebotlike.page.labels import Part, part_of, words_of

_PART_TOKENS = {part: f"={part.name}" for part in Part}


def tokens_of(names: str) -> set[str]:
    tag, _, rest = names.partition(" ")
    roles = [name for name in rest.split() if name[0] == "@"] if "@" in rest else []
    words = " ".join(map(words_of, rest.partition(" @")[0].split())).split()
    return {f"<{tag}>", _PART_TOKENS[part_of(names)], *roles, *words}


def forward(
    weights: Mapping[str, Any], page: Features, names: Any, affixes: Any, join: Callable[..., Any]
) -> Any:
    """The logit of each block, from the embedded names and affixes. Training runs this too, on tensors."""

    def layer(name: str, *inputs: Any) -> Any:
        return join(inputs, 1) @ weights[name] + weights[f"{name} bias"]

    def running(rows: Any) -> Any:
        return join([rows[:1] * 0, rows.cumsum(0)], 0)

    containers = layer("container", page.containers, names).clip(min=0)
    passed_down = layer("passed down", containers)
    inherited = passed_down.cumsum(0) - running(passed_down[page.closing])[page.closed]
    own = layer("block", page.blocks, affixes, inherited[page.ancestors[0]], *containers[page.ancestors])
    own = own.clip(min=0)
    sums = running(layer("shared", own))
    starts, ends = page.spans[:, 0], page.spans[:, 1]
    context = (sums[ends] - sums[starts]) / (ends - starts).clip(min=1)[:, :, None]
    return layer("output", layer("context", own, *context).clip(min=0))[:, 0]


class Network:
    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = dict(weights)
        # Row 0 is zero, for an element with no known token.
        self._vectors = np.pad(weights["token vectors"], ((1, 0), (0, 0)))
        self._row_of = {token: row for row, token in enumerate(weights["tokens"].tolist(), 1)}
        self._rows = lru_cache(maxsize=1 << 14)(self._rows_of)

    def _rows_of(self, names: str) -> bytes:
        return array("H", sorted(filter(None, map(self._row_of.get, tokens_of(names)))) or [0]).tobytes()

    def chances(self, page: Features) -> Array:
        weights, rows = self._weights, list(map(self._rows, page.names))
        starts = np.fromiter(accumulate(map(len, rows), initial=0), np.intp)[page.wrappers] // 2
        names = np.add.reduceat(self._vectors.take(np.frombuffer(b"".join(rows), np.uint16), 0), starts)
        start, end = weights["affix vectors"][affix_rows(weights["affixes"], page.affixes)]
        logits = forward(weights, page, names, np.concatenate([start, end], 1), concatenate)
        chances: Array = (1 + np.tanh(logits / 2)) / 2
        return chances


def concatenate(arrays: Any, axis: int) -> Array:
    return np.concatenate(arrays, axis, dtype=np.float32)


def affix_rows(known: Array, affixes: Array) -> Array:
    """Row 0 stands for every affix that is not known."""
    rows = known.searchsorted(affixes, "right") - 1
    return np.where(known[rows] == affixes, rows, 0)


@cache
def shipped_network() -> Network:
    with np.load(BytesIO(files(__package__).joinpath("network.npz").read_bytes())) as weights:
        return Network(weights)
