"""A page as a reader sees it: blocks of text, each in a tree of elements.

Python touches each element once. The rest is array arithmetic over the markers in the tree's text.
"""

import re

import numpy as np
from numpy.typing import NDArray
from selectolax.lexbor import LexborNode

from googlebotlike.page import markers as mark
from googlebotlike.page.document import BLOCK_TAGS, HtmlDocument, erase_text
from googlebotlike.page.labels import Part, inline_part, names_of, part_of
from googlebotlike.page.markers import enclose, insert_before, marker
from googlebotlike.page.tables import mark_cells

Ints = NDArray[np.intp]
Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]

TAG = {tag: number for number, tag in enumerate(BLOCK_TAGS)}

_MAY_BE_NOISE = np.isin(list(Part), (Part.LINE_NUMBERS, Part.COUNTER))
_LABEL_LENGTH = 80
_DIGIT = re.compile(r"\d")
_EMPTY_LINK = marker(mark.LINK) + marker(mark.LINK_END)
_PERMALINKS = [_EMPTY_LINK[:2] + sign.encode() + _EMPTY_LINK[2:] for sign in "¶#🔗"]
_BLOCKS = ",".join([*BLOCK_TAGS, "br"])
_STRUCK = ("del", "s", "strike")
_PLAIN_WHEN_RAISED = re.compile(r"st|nd|rd|th|[eè]re?|[eoaº]|ème|TM|SM|\[.*|[^\w+−-]*", re.DOTALL)
_ONE_TERM = re.compile(r"[+−-]?[\w.,]+")
_BLOCKS_IN_A_CELL = 6  # a row with more on average lays out the page; without headers, so do far fewer
_NEVER_IN_DATA = np.isin(BLOCK_TAGS, ("table", "pre", "h1", "h2", "form", "main", "article", "nav", "aside"))
_BLANK_CONTROLS = bytes.maketrans(bytes(range(1, 32)), b" " * 31)
_ERASED = bytes([mark.ERASED])
_NOT_IN_TEXT = bytes([mark.LINK, mark.LINK_END, mark.ERASED])
_STRUCK_TEXT = re.compile(f"{chr(mark.STRIKE)}([^\0{chr(mark.STRIKE_END)}]*){chr(mark.STRIKE_END)}")
_NO_STRIKE = dict.fromkeys((mark.STRIKE, mark.STRIKE_END))
_EDGE = f"\0[{chr(mark.OPEN)}{chr(mark.CLOSE)}]"
_ENDS_A_LINE = re.compile(f"{_EDGE}(?:{_EDGE})*\n?")
_DEPTH_CHANGE = np.zeros(256, np.int16)
_DEPTH_CHANGE[[mark.OPEN, mark.CLOSE]] = 1, -1


def tag_set(*tags: str) -> Flags:
    """A table to look `Layout.tags` up in."""
    return np.isin(BLOCK_TAGS, tags)


class Layout:
    """Takes the tree apart. Element 0 is the root, and elements and blocks are numbered in page order.

    A segment is what lies between two block boundaries, and a block is a segment with text.
    """

    def __init__(self, document: HtmlDocument) -> None:
        self.nodes = document.blocks or [document.tree.create_node("body")]
        self.inline = document.elements
        self.anchors = self.inline["a"] if document.blocks else []
        tags = document.block_tags or ["body"]
        self.tags: Ints = np.fromiter(map(TAG.__getitem__, tags), np.intp, len(tags))
        self.names = [
            names_of(tag, attributes) if (attributes := node.attributes) else tag
            for tag, node in zip(tags, self.nodes, strict=True)
        ]
        self.parts = np.frombuffer(bytes(map(part_of, self.names)), np.uint8)
        self._erase_noise()
        self._mark_inline()
        self._read()

    def inside(self, elements: Flags) -> Flags:
        """For each block, whether it is in one of these elements."""
        inside, reached = np.zeros(len(self.texts), bool), 0
        for first, end in zip(self.first[elements].tolist(), self.end[elements].tolist(), strict=True):
            if end > reached:
                inside[first:end], reached = True, end
        return inside

    def heights(self, blocks: Flags) -> Ints:
        """How many lines each block has in a text that is made of these."""
        heights = blocks.astype(np.intp)
        for block in self.listings:
            heights[block] *= self.texts[block].count("\n") + 1
        return heights

    def _erase_noise(self) -> None:
        for number in _MAY_BE_NOISE.take(self.parts).nonzero()[0].tolist():
            _erase_if_noise(self.nodes[number], self.parts[number])
        for node in self.inline["span"] + self.inline["time"] + self.inline["small"]:
            if part := inline_part(node.attrs.get("class")):
                _erase_if_noise(node, part, inline=True)

    def _mark_inline(self) -> None:
        inline = self.inline
        for number in (self.tags == TAG["table"]).nonzero()[0][::-1].tolist():
            mark_cells(self.nodes[number])
        for node in inline["sup"]:
            _mark_superscript(node)
        for tag in _STRUCK:
            for node in inline[tag]:
                _mark_struck(node)
        for node in inline["br"] + inline["hr"]:
            insert_before(node, marker(mark.BREAK))
        enclose(self.anchors, mark.LINK)
        enclose(self.nodes[1:], mark.OPEN)

    def marked_segments(self) -> "MarkedSegments":
        """With their inline codes, also those for Markdown that were put into the tree afterwards."""
        _, data, places, codes = self._scan()
        earlier = (codes < mark.STRONG).nonzero()[0]
        shown, filler = codes.copy(), np.full(len(codes), mark.ERASED, np.uint8)
        shown[earlier], filler[earlier] = self._shown
        data[places], data[1:][places] = shown, filler
        return MarkedSegments(data.tobytes(), places, shown)

    def _scan(self) -> tuple[bytes, Bytes, Ints, Bytes]:
        """The tree's text, a copy without control characters, and the places and codes of the markers."""
        text = f"\0{chr(mark.OPEN)}{self.nodes[0].text_lexbor()}\0{chr(mark.CLOSE)}".replace("\xa0", " ")
        source = text.encode(errors="replace")
        for permalink in _PERMALINKS:
            if permalink[2] in source:
                source = source.replace(permalink, _EMPTY_LINK)
        data = np.frombuffer(bytearray(source.translate(_BLANK_CONTROLS)), np.uint8)
        places = (data == 0).nonzero()[0]
        return source, data, places, np.frombuffer(source, np.uint8)[places + 1]

    def _read(self) -> None:
        source, data, places, codes = self._scan()
        sizes = np.add.reduceat(data > 32, places, dtype=np.int32)  # of the text after each marker
        starts, ends, owners = self._follow(codes)

        # A row of data or a listing is one block, whatever it holds.
        self.whole: Flags = (self.tags == TAG["pre"]) | self._data_rows(codes, sizes, starts, ends)
        depth = np.zeros(len(codes), np.intp)
        depth[starts[self.whole] + 1] = 1
        depth[ends[self.whole]] -= 1
        outside = depth.cumsum() <= 0
        is_boundary, is_link, is_link_end = codes <= mark.BREAK, codes == mark.LINK, codes == mark.LINK_END
        is_cut = is_boundary & outside
        cuts, segment = is_cut.nonzero()[0], is_cut.cumsum() - 1  # the segment that follows each marker
        shown = codes.copy()
        shown[is_boundary] = 32
        shown[cuts] = 0
        shown[(codes == mark.CELL) & outside] = mark.ERASED
        # Links that touch are set apart by styles.
        filler = np.full(len(codes), mark.ERASED, np.uint8)
        filler[:-1][is_link_end[:-1] & is_link[1:] & (sizes[:-1] == 0)] = 32
        data[places], data[1:][places] = self._shown = shown, filler

        size = np.add.reduceat(sizes, cuts, dtype=float)
        has_text = size > 0
        data[places[~has_text[segment]]] = 32  # most segments are empty, and need not become strings
        self.texts = _lines(data.tobytes())[1:]
        if "" in self.texts:  # it had only spaces beyond ASCII
            has_text[has_text.nonzero()] = list(map(bool, self.texts))
            self.texts = list(filter(None, self.texts))
        self.segments: Ints = has_text.nonzero()[0]
        self.size = size[self.segments]  # in bytes without white space, which is fair across scripts
        in_link = (is_link.view(np.int8) - is_link_end.view(np.int8)).cumsum() > 0
        self.link_size = np.add.reduceat(sizes * in_link, cuts, dtype=float)[self.segments]
        self.segment_owner: Ints = owners[cuts]
        self.owner: Ints = self.segment_owner[self.segments]  # the innermost element of each block
        self.block_tags: Ints = self.tags[self.owner]
        self.after_break: Flags = codes[cuts[self.segments]] == mark.BREAK
        through = has_text.cumsum()
        before = through - has_text  # how many blocks come before each segment
        self.first: Ints = before[segment[starts]]  # an element's blocks are [first:end]
        self.end: Ints = np.maximum(self.first, through[segment[ends - 1]])
        self.anchor_block: Ints = before[segment[is_link]]  # or the next, if it has none
        self.listings: list[int] = (self.block_tags == TAG["pre"]).nonzero()[0].tolist()
        for block in self.listings:
            element = self.owner[block]
            self.texts[block] = _listing(source[places[starts[element]] + 2 : places[ends[element]]].decode())

    def _follow(self, codes: Bytes) -> tuple[Ints, Ints, Ints]:
        """The marker that starts and ends each element, and the element that is open after each marker."""
        opens, closes = codes == mark.OPEN, (codes == mark.CLOSE).nonzero()[0]
        starts = opens.nonzero()[0]
        # In the order of depth and then of place, an element's own markers follow its start.
        order = _DEPTH_CHANGE.take(codes).cumsum(dtype=np.int16).argsort(kind="stable")
        sorted_opens = opens[order]
        elements = (opens.cumsum() - 1)[order[sorted_opens]]
        owners, ends = np.empty_like(order), np.empty_like(starts)
        owners[order] = elements[sorted_opens.cumsum() - 1]
        owners[-1] = 0
        ends[owners[closes - 1]] = closes
        self.parent: Ints = owners[ends]
        return starts, ends, owners

    def _data_rows(self, codes: Bytes, sizes: Ints, starts: Ints, ends: Ints) -> Flags:
        rows: Flags = self.tags == TAG["tr"]
        if not np.count_nonzero(rows):
            return rows

        kinds = np.zeros((4, len(codes)), np.intp)
        kinds[0][starts[_NEVER_IN_DATA[self.tags]]] = kinds[1][starts[self.tags == TAG["th"]]] = 1
        kinds[2] = codes == mark.CELL
        boundaries = (codes <= mark.BREAK).nonzero()[0]
        kinds[3][boundaries] = np.add.reduceat(sizes, boundaries) > 0
        totals = kinds.cumsum(1)
        structural, headers, columns, filled = totals.take(ends, 1) - totals.take(
            starts, 1
        )  # in each element
        cells = np.bincount(self.parent, minlength=len(rows))
        room = np.where(headers[self.parent], _BLOCKS_IN_A_CELL * cells, cells * 3 // 2)
        rows &= (columns > 0) & (filled <= room) & (structural == 0)
        return rows


class MarkedSegments:
    """Only those that are asked for become strings."""

    def __init__(self, data: bytes, places: Ints, codes: Bytes) -> None:
        self._data, self._codes, self._cuts = data, codes, (codes == 0).nonzero()[0]
        self._starts = places[self._cuts].tolist()

    def __getitem__(self, segment: int) -> str:
        return (
            self._data[self._starts[segment] + 2 : self._starts[segment + 1]].replace(_ERASED, b"").decode()
        )

    def count_before(self, code: int) -> list[int]:
        """For each segment, how often the code occurs in earlier ones."""
        counts: list[int] = (self._codes == code).cumsum()[self._cuts].tolist()
        return counts

    def having(self, code: int) -> list[int]:
        segments: list[int] = (self._cuts.searchsorted((self._codes == code).nonzero()[0]) - 1).tolist()
        return segments


def _lines(marked: bytes) -> list[str]:
    data = np.frombuffer(
        b" " + marked.translate(None, _NOT_IN_TEXT).replace(bytes([mark.CELL]), b" | "), np.uint8
    )
    spaces = data == ord(" ")
    text = data[1:][~(spaces[1:] & spaces[:-1])].tobytes().decode()
    if chr(mark.STRIKE) in text:
        text = _STRUCK_TEXT.sub(_struck, text).translate(_NO_STRIKE)
    return list(map(str.strip, text.split("\0")))


def _struck(match: re.Match[str]) -> str:
    words = match[1].strip()
    return match[1].replace(words, f"~~{words}~~", 1) if words else match[1]


def _listing(marked: str) -> str:
    if "\0" in marked:
        marked = mark.ANY.sub("", _ENDS_A_LINE.sub("\n", marked).replace(f"\0{chr(mark.BREAK)}", "\n"))
    return marked.strip("\n").rstrip()


def _erase_if_noise(node: LexborNode, part: int, *, inline: bool = False) -> None:
    """A name is only a hint, so it is checked against the text. The elements stay, as they are counted."""
    if part == Part.LINE_NUMBERS:
        is_noise = "".join(node.text().split()).isdigit() and not node.css_matches("pre[class*=line]")
    elif part == Part.COUNTER:
        is_noise = len(text := node.text().strip()) < _LABEL_LENGTH and bool(_DIGIT.search(text))
    else:
        is_noise = inline and part in (Part.CONTROL, Part.AD) and len(node.text().strip()) < _LABEL_LENGTH
    if is_noise:
        erase_text(node)


def _mark_superscript(node: LexborNode) -> None:
    """Ordinals, signs and the numbers of footnotes mean the same on the line."""
    text = node.text().strip()
    if not _PLAIN_WHEN_RAISED.fullmatch(text):
        is_one_term = _ONE_TERM.fullmatch(text)
        node.insert_before("^" if is_one_term else "^(")
        node.insert_after("" if is_one_term else ")")


def _mark_struck(node: LexborNode) -> None:
    if node.css_first(_BLOCKS):
        enclose([part for part in node.traverse(include_text=True) if part.is_text_node], mark.STRIKE)
    else:
        enclose([node], mark.STRIKE)
