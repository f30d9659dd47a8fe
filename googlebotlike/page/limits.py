"""Refuses, before parsing, markup on which the HTML5 algorithm takes quadratic time or memory."""

import re

import numpy as np
from numpy.typing import NDArray

from googlebotlike.page.model import PageTooComplex

MAX_DEPTH = 10_000
MAX_TOTAL_DEPTH = 200_000_000  # the depths of all tags, added up
MAX_ELEMENTS = 2_000_000
MAX_ATTRIBUTES = 1_000  # on one element
MAX_NAMES = 10_000  # distinct names of elements and attributes

_FEW_BYTES, _FEW_TAGS = 12_000, 1_500  # too few to do harm
_MANY_BYTES, _MANY_TAGS = 2_000_000, 100_000  # enough to do harm in ways that the quick look cannot see
_SHALLOW = 1000
_TEXT_PER_TAG = 32  # this many characters cost as much as a tag to read again at each depth
_BLOCK = 2 * MAX_ATTRIBUTES

_VOID = set("area base br col embed hr img input link meta param source track wbr".split())
_SHAPES = {"path", "polygon", "circle", "rect", "use", "ellipse", "stop"}  # of SVG, closed in place
_SELF_ENDING = {"p", "li", "dd", "dt", "td", "th", "tr", "option", "a"}  # by the next of their kind
_FORMATTING = {"b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u"}
_CELLS = {"td", "th", "tr", "table"}
_BLOCKS = _CELLS | set(
    """p li dd dt div ul ol dl section article aside nav header footer main form blockquote pre center button
    select object figure fieldset h1 h2 h3 h4 h5 h6 details address template svg math""".split()
)
_REST_OF_TAG = r"""(?: [^>=]++ | =\s*+"[^"]*+" | =\s*+'[^']*+' | = )*+"""
_TOKEN = re.compile(
    rf"""< (?: !-- (?: -?> | .*? (?: --!?> | \Z ) )
             | (?P<raw> script | style | textarea ) (?=[\s>]) (?: [^<]++ | <(?!/(?P=raw)) )*+
             | (?P<end>/)? (?P<name> [a-z][^\s/>]*+ ) (?P<attributes> {_REST_OF_TAG} ) )""",
    re.VERBOSE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""([^\s/=]++)(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|\S*+))?""")
_LONG_TAG = re.compile(rb"""<[a-zA-Z](?:[^\s/>"']*+(?:"[^"]*+"|'[^']*+'|[\s/]++)){%d}""" % MAX_ATTRIBUTES)

# A tag's first three characters, in lower case and with every name-ending character as zero.
_NAME_BYTES = bytes(ord(c.lower()) if c.isascii() and c.isalnum() else 0 for c in map(chr, range(256)))
_NEVER_NESTS = np.zeros(1 << 21, bool)
for _name in _VOID | _SHAPES | {"p", "li", "td", "th", "tr", "option"}:
    _NEVER_NESTS[sum(byte << 7 * place for place, byte in enumerate(_name[:3].encode()))] = True


def check_complexity(markup: bytes) -> None:
    if not _plainly_harmless(markup):
        _OpenElements().follow(markup.lower().decode("latin-1"))


def _plainly_harmless(markup: bytes) -> bool:
    """A quick look, which passes nearly every real page: few tags are left open or ended out of turn."""
    if not _FEW_BYTES < len(markup) < _MANY_BYTES:
        return len(markup) <= _FEW_BYTES
    data = np.frombuffer(markup, np.uint8)
    is_start = data[:-5] == ord("<")
    tags = np.count_nonzero(is_start)
    if tags > _MANY_TAGS or _has_long_tag(markup, is_start):
        return False
    if tags < _FEW_TAGS:
        return True
    starts = is_start.nonzero()[0]
    ends = data[1:].take(starts) == ord("/")
    openings = np.ndarray(len(data) - 3, "S3", markup, 1, strides=(1,))[starts + ends].tobytes()
    first, second, third = np.frombuffer(openings.translate(_NAME_BYTES), np.uint8).reshape(-1, 3).T
    names = first | second.astype(np.int32) << 7 | (third * (second > 0)).astype(np.int32) << 14
    nesting = ((first >= ord("a")) & ~_NEVER_NESTS.take(names)).nonzero()[0]
    names, ends = names.take(nesting), ends.take(nesting)
    depths = np.cumsum(1 - 2 * ends.view(np.int8), dtype=np.int32) + ends
    # Sorted by depth, each end tag follows the start tag that it should end.
    order = depths.astype(np.int16).argsort(kind="stable")
    names, ends = names.take(order), ends.take(order)
    out_of_turn = np.count_nonzero(ends[1:] & (names[1:] != names[:-1]))
    deepest = depths.max(initial=0) - depths.min(initial=0) + out_of_turn
    return bool(deepest < _SHALLOW and deepest * tags < MAX_ELEMENTS)


def _has_long_tag(markup: bytes, is_start: NDArray[np.bool_]) -> bool:
    """Such a tag spans a whole block in which no other starts."""
    blocks = np.logical_or.reduce(is_start[: len(is_start) // _BLOCK * _BLOCK].reshape(-1, _BLOCK), axis=1)
    last_before_a_gap = (blocks[:-1] & ~blocks[1:]).nonzero()[0].tolist()
    return any(
        _LONG_TAG.match(markup, markup.rindex(b"<", 0, (block + 1) * _BLOCK)) for block in last_before_a_gap
    )


class _OpenElements:
    """A close look: the parser's stack, followed well enough to tell sloppy pages from harmful ones."""

    def __init__(self) -> None:
        self.stack: list[tuple[str, str]] = [("", "")]
        self.places: dict[str, list[int]] = {}  # where in the stack each name stands
        self.blocks = [0]
        self.reopened: set[str] = set()  # formatting cut off by a block, and copied into each later one
        self.names: set[str] = set()

    def follow(self, markup: str) -> None:
        stack, elements, total_depth, position = self.stack, 0, 0, 0
        for token in _TOKEN.finditer(markup):
            raw, is_end, name, attributes = token.groups()
            total_depth += len(stack) * (1 + (token.end() - position) // _TEXT_PER_TAG)
            position = token.end()
            if is_end:
                self.end(name)
            elif raw and (self.places.get("svg") or self.places.get("math")):
                total_depth += token[0].count("<") ** 2  # here it is markup, not raw text
            elif name:
                elements += 1 + len(self.reopened)
                self.start(name, attributes)
            if len(stack) > MAX_DEPTH:
                raise PageTooComplex(f"elements are nested more than {MAX_DEPTH:,} deep")
            if total_depth > MAX_TOTAL_DEPTH:
                raise PageTooComplex(f"too much of the page is nested too deep ({len(stack):,} levels)")
            if elements > MAX_ELEMENTS:
                raise PageTooComplex(f"the page makes more than {MAX_ELEMENTS:,} elements")

    def start(self, name: str, attributes: str) -> None:
        self.names.add(name)
        if attributes:
            found = _ATTRIBUTE.findall(attributes)
            if len(found) > MAX_ATTRIBUTES:
                raise PageTooComplex(f"an element has more than {MAX_ATTRIBUTES:,} attributes")
            self.names.update(found)
        if len(self.names) > MAX_NAMES:
            raise PageTooComplex(f"the page uses more than {MAX_NAMES:,} names of elements and attributes")
        if name in _VOID or (attributes.endswith("/") and self.places.get("svg")):
            return
        if name in _SELF_ENDING:
            self.end_sibling(name)
        self.places.setdefault(name, []).append(len(self.stack))
        if name in _BLOCKS:
            self.blocks.append(len(self.stack))
        self.stack.append((name, attributes))

    def end_sibling(self, name: str) -> None:
        passed = {"p", "td", "th"} if name == "tr" else {"p"}
        for place in self.blocks[:-4:-1]:
            block = self.stack[place][0]
            if block == name or {block, name} in ({"dd", "dt"}, {"td", "th"}):
                return self.end(block)
            if block not in passed:
                break
        return None if name in _BLOCKS else self.end(name)

    def end(self, name: str) -> None:
        places = self.places.get(name)
        if not places or (name not in _BLOCKS and places[-1] < self.blocks[-1]):
            return
        place = places[-1]
        if name not in _CELLS and (tables := self.places.get("table")) and tables[-1] > place:
            return
        while len(self.stack) > place:
            inner, attributes = self.stack.pop()
            self.places[inner].pop()
            if inner in _BLOCKS:
                self.blocks.pop()
            elif inner in _FORMATTING and inner != name and name not in _CELLS:
                self.reopened.add(inner + attributes)
