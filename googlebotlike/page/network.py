"""A small neural network that gives each block its chance of being main content.

The weights in network.npz are made by benchmarks/train_extractor.py from the development set of WCXB
(Murrough Foley, CC BY 4.0).
"""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from importlib.resources import files
from io import BytesIO
from typing import Any

import numpy as np

from googlebotlike.page.features import Array, Features
from googlebotlike.page.labels import part_of, words_of


def tokens_of(names: str) -> set[str]:
    tag, _, rest = names.partition(" ")
    roles = [name for name in rest.split() if name[0] == "@"] if "@" in rest else []
    words = " ".join(map(words_of, rest.partition(" @")[0].split())).split()
    return {f"<{tag}>", f"={part_of(names).name}", *roles, *words}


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
        self._tokens = {token: row for row, token in enumerate(weights["tokens"].tolist())}
        self._embed = lru_cache(maxsize=1 << 14)(self._embed_names)

    def _embed_names(self, names: str) -> bytes:
        rows = sorted(map(self._tokens.__getitem__, self._tokens.keys() & tokens_of(names)))
        return bytes(np.add.reduce(self._weights["token vectors"].take(rows, 0)).data)

    def chances(self, page: Features) -> Array:
        weights = self._weights
        names = np.frombuffer(b"".join(map(self._embed, page.names)), np.float32).reshape(len(page.names), -1)
        start, end = weights["affix vectors"][affix_rows(weights["affixes"], page.affixes)]
        logits = forward(
            weights, page, np.add.reduceat(names, page.wrappers), np.concatenate([start, end], 1), concatenate
        )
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
