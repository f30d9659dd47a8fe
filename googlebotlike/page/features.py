"""What the main-content network is told about a page: numbers for its blocks and their containers."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from googlebotlike.page.layout import TAG, Ints, Layout

Array = NDArray[Any]
AFFIX = 6  # bytes at each end of a block, which stand for its first and last word

_CHARACTERS = (b"ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"0123456789", b" ", b".!?", b",;", b"$%", b":|/(")
_CLASS_OF = bytes(
    next((number for number, members in enumerate(_CHARACTERS, 1) if byte in members), 0)
    for byte in range(256)
)
_FOLD = bytes.maketrans(b"123456789", b"0" * 9).lower()
_SENTENCE_ENDS = tuple('.!?"”。！？।؟')
_LONGEST_TYPES = 300
_PROSE = 60  # bytes outside links, from which a block counts as running text
_WINDOWS = np.array([[-1, 0], [1, 2], [-6, 0], [1, 7], [-30, 0], [1, 31], [-(1 << 30), 0], [1, 1 << 30]])


class Features(NamedTuple):
    """A container is an element with text, together with the wrappers that hold nothing else."""

    blocks: Array  # a row of numbers for each
    affixes: Array  # each block's first and last bytes, as two integers
    containers: Array  # a row of numbers for each, in page order
    names: list[str]  # of the elements with text
    wrappers: Ints  # where each container starts among those
    closing: Ints  # the containers in the order in which they end
    closed: Ints  # for each container, how many end before it starts
    ancestors: Ints  # for each block: its own container, and the three above that hold more blocks
    spans: Ints  # for each block, [start, end) of the runs of blocks that are its context


def features_of(layout: Layout, title: str, types: list[str]) -> Features:
    """`types` are what the page declares itself to be."""
    count = len(layout.texts)
    is_container = (layout.end > layout.first) & (
        (layout.end - layout.first) != (layout.end - layout.first)[layout.parent]
    )
    is_container[0] = True
    filled = (layout.end > layout.first).nonzero()[0]
    elements = is_container.nonzero()[0]
    container_of = is_container.cumsum() - 1  # right for the elements with text
    parent, first, end = container_of[layout.parent[elements]], layout.first[elements], layout.end[elements]

    own = container_of[layout.owner]
    above = np.where((end - first)[own] > 1, own, parent[own])
    ancestors = np.array([own, above, parent[above], parent[parent[above]]])
    windows = (np.arange(count) + _WINDOWS[:, :, None]).clip(0, count)
    around = np.array([first[ancestors[1:]], end[ancestors[1:]]]).transpose(1, 0, 2)
    closing = end.argsort(kind="stable")
    closed = end[closing].searchsorted(first, "right")

    blocks, affixes, amounts = _describe_blocks(layout, title)
    running = np.zeros((len(amounts), count + 1), np.float32)
    amounts.cumsum(1, out=running[:, 1:])
    totals = running[:, end] - running[:, first]
    size, prose = totals[0], totals[2]
    siblings = np.bincount(parent)[parent]
    containers = np.array(
        [
            np.log(size) / 4 - 1,
            np.log(end - first) / 3,
            np.log(size / (end - first)) / 2 - 1.5,
            totals[1] / size,
            prose / size,
            totals[3] / (end - first),
            totals[4] / (end - first),
            np.minimum(totals[5], 1),
            np.sqrt(size / size[0]),
            np.sqrt(prose / (prose[0] + 1)),
            size / size[parent],
            prose / (prose[parent] + 1),
            running[2, first] / (prose[0] + 1),
            running[2, end] / (prose[0] + 1),
            np.log(siblings) / 3,
            np.log1p(np.arange(len(first)) - closed) / 2,
        ],
        np.float32,
    ).T
    names = [layout.names[element] for element in filled.tolist()]
    names[0] += "".join([f" @{name}" for name in sorted(set(types))])[:_LONGEST_TYPES]
    wrappers = is_container[filled].nonzero()[0]
    spans = np.concatenate([windows, around])
    return Features(blocks, affixes, containers, names, wrappers, closing, closed, ancestors, spans)


def _describe_blocks(layout: Layout, title: str) -> tuple[Array, Array, Array]:
    """Also gives the amounts that are summed over containers."""
    texts, size, count = layout.texts, layout.size, len(layout.texts)
    data = "\0".join(["", *texts, "\0" * 8]).encode(errors="replace")
    edges = (np.frombuffer(data, np.uint8) == 0).nonzero()[0][: count + 1]
    lengths = edges[1:] - edges[:-1]
    classes = np.frombuffer(data.translate(_CLASS_OF), np.uint8, edges[-1])
    characters = np.bincount(np.arange(0, 8 * count, 8).repeat(lengths) + classes, minlength=8 * count)
    shares = np.sqrt(characters.reshape(count, 8).T[1:] / lengths)
    words = np.ndarray(len(data) - 7, "<u8", data.translate(_FOLD), strides=(1,))
    mask = (1 << 8 * np.minimum(lengths - 1, AFFIX)).astype(np.uint64) - np.uint64(1)
    affixes = words[np.array([edges[:-1] + 1, np.maximum(edges[:-1] + 1, edges[1:] - AFFIX)])] & mask

    place = np.arange(count)
    earliest = dict(zip(reversed(texts), range(count - 1, -1, -1), strict=True))
    original = np.array([earliest[text] for text in texts])
    copies = np.bincount(original)[original]
    is_sentence = np.array([text.endswith(_SENTENCE_ENDS) for text in texts])
    in_title = np.array([text in title for text in texts]) * size / (len(title) + 1)
    is_h1 = layout.inside(layout.tags == TAG["h1"])
    headline = (in_title + is_h1 * 0.5).argmax()
    unlinked = size - layout.link_size
    prose = unlinked * (unlinked > _PROSE)
    prose_before = prose.cumsum() / (prose.sum() + 1)
    alike = Counter(names := [layout.names[element] for element in layout.owner.tolist()])
    blocks = np.array(
        [
            np.log(size) / 2 - 1.5,
            layout.link_size / size,
            *shares,
            is_sentence,
            layout.after_break,
            np.log(copies) / 2,
            original < place,
            np.log([alike[name] for name in names]) / 3,
            np.minimum(in_title, 1),
            place / count,
            prose_before,
            prose_before - prose_before[headline],
            np.arcsinh(place - headline) / 4,
            np.full(count, np.log(count) / 2 - 2.5),
            np.full(count, np.log1p(prose.sum()) / 3 - 3),
        ],
        np.float32,
    ).T
    return (
        blocks,
        affixes,
        np.array([size, layout.link_size, prose, is_sentence, copies > 1, place == headline]),
    )
