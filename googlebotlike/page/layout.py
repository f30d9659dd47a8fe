"""A page as a reader sees it: blocks of text, each in a tree of elements.

Python touches each element once. The rest is array arithmetic over the markers in the tree's text.
"""

import re
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray
from selectolax.lexbor import LexborNode

from googlebotlike.page import markers as mark
from googlebotlike.page.markers import enclose, insert_before, marker
from googlebotlike.page.tables import mark_cells

Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]

TAGS = """body p div li td th tr dt dd h1 h2 h3 h4 h5 h6 pre ul ol dl table caption blockquote section article
    main header footer nav aside figure figcaption address form fieldset legend details summary center option
    select button dialog search textarea""".split()
TAG = {tag: number for number, tag in enumerate(TAGS)}

_NOT_INLINE = ":not(code,em,b,i,strong,path)"
_BLOCKS = ",".join([*TAGS, "br"])
_STRUCK = ("del", "s", "strike")
_PLAIN_WHEN_RAISED = re.compile(r"st|nd|rd|th|[eè]re?|[eoaº]|ème|TM|SM|\[.*|[^\w+−-]*", re.DOTALL)
_ONE_TERM = re.compile(r"[+−-]?[\w.,]+")
_BLOCKS_IN_A_CELL = 6  # a row with more, on average, lays out the page
_NEVER_IN_DATA = np.isin(TAGS, ("table", "pre", "h1", "h2", "form", "main", "article", "nav"))
_BLANK_CONTROLS = bytes.maketrans(bytes(range(1, 32)), b" " * 31)
_NOT_IN_TEXT = bytes([mark.LINK, mark.LINK_END, *range(mark.STRONG, mark.ERASED + 1)])
_STRUCK_TEXT = re.compile(f"{chr(mark.STRIKE)}([^\0{chr(mark.STRIKE_END)}]*){chr(mark.STRIKE_END)}")
_NO_STRIKE = dict.fromkeys((mark.STRIKE, mark.STRIKE_END))
_ENDS_A_LINE = re.compile(f"(?:\0[{chr(mark.OPEN)}{chr(mark.CLOSE)}])+\n?")


def tag_set(*tags: str) -> Flags:
    """A table to look `Layout.tags` up in."""
    return np.isin(TAGS, tags)


class Layout:
    """Takes the tree apart. Element 0 is the root, and elements and blocks are numbered in page order.

    A segment is what lies between two block boundaries, and a block is a segment with text.
    """

    def __init__(self, root: LexborNode) -> None:
        self.nodes = [root]
        self.inline: defaultdict[str, list[LexborNode]] = defaultdict(list)
        self._collect(root)
        self._mark_inline()
        self._read(f"\0{chr(mark.OPEN)}{root.text()}\0{chr(mark.CLOSE)}")

    def _collect(self, root: LexborNode) -> None:
        nodes, inline, tags = self.nodes, self.inline, [0]
        for node in root.css(_NOT_INLINE)[1:]:
            tag = node.tag or ""
            if number := TAG.get(tag):
                nodes.append(node)
                tags.append(number)
            else:
                inline[tag].append(node)
        self.tags: Ints = np.array(tags)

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
        enclose(inline["a"], mark.LINK)
        enclose(self.nodes[1:], mark.OPEN)

    def _read(self, text: str) -> None:
        source = text.replace("\xa0", " ").encode(errors="replace")
        data = np.frombuffer(bytearray(source.translate(_BLANK_CONTROLS)), np.uint8)
        places = (data == 0).nonzero()[0]
        codes = np.frombuffer(source, np.uint8)[places + 1]
        sizes = np.add.reduceat(data > 32, places, dtype=np.intp)  # of the text after each marker
        starts, ends, owners = self._follow(codes)

        # A row of data or a listing is one block, whatever it holds.
        self.whole: Flags = (self.tags == TAG["pre"]) | self._data_rows(codes, sizes, starts, ends)
        depth = np.zeros(len(codes), np.intp)
        depth[starts[self.whole] + 1] = 1
        depth[ends[self.whole]] -= 1
        within = depth.cumsum() > 0
        cuts = (codes <= mark.BREAK) & ~within
        shown = np.where(codes <= mark.BREAK, np.where(cuts, 0, 32), codes)
        shown[(codes == mark.CELL) & ~within] = mark.ERASED
        data[places], data[places + 1] = shown, mark.ERASED
        # Links that touch are set apart by styles.
        touching = (codes[:-1] == mark.LINK_END) & (codes[1:] == mark.LINK) & (sizes[:-1] == 0)
        data[places[:-1][touching] + 1] = 32
        self.marked = data[1:].tobytes()  # the segments, with NULs between and the inline codes in them

        segment = cuts.cumsum() - 1  # that follows each marker
        lines = _lines(self.marked)
        size = np.bincount(segment, sizes)
        self.segments: Ints = np.array([at for at in size.nonzero()[0].tolist() if lines[at]], np.intp)
        self.texts: list[str] = [lines[at] for at in self.segments.tolist()]
        self.size = size[self.segments]  # in bytes without white space, which is fair across scripts
        is_link = codes == mark.LINK
        in_link = (is_link.astype(np.intp) - (codes == mark.LINK_END)).cumsum() > 0
        self.link_size = np.bincount(segment, sizes * in_link)[self.segments]
        self.segment_owner: Ints = owners[cuts]
        self.owner: Ints = self.segment_owner[self.segments]  # the innermost element of each block
        self.after_break: Flags = (codes[cuts] == mark.BREAK)[self.segments]
        self.first: Ints = self.segments.searchsorted(segment[starts])  # an element's blocks are [first:end]
        self.end: Ints = np.maximum(self.first, self.segments.searchsorted(segment[ends - 1], "right"))
        self.anchors = self.inline["a"]
        self.anchor_block: Ints = self.segments.searchsorted(segment[is_link])  # or the next, if it has none
        for block in (self.tags[self.owner] == TAG["pre"]).nonzero()[0].tolist():
            element = self.owner[block]
            self.texts[block] = _listing(source[places[starts[element]] + 2 : places[ends[element]]].decode())

    def _follow(self, codes: NDArray[np.uint8]) -> tuple[Ints, Ints, Ints]:
        """The marker that starts and ends each element, and the element that is open after each marker."""
        is_boundary = codes <= mark.CLOSE
        parents: list[int] = []
        owners: list[int] = []
        closed: list[int] = []
        current = 0
        for code in codes[is_boundary].tobytes():
            if code == 1:
                parents.append(current)
                current = len(parents) - 1
            else:
                closed.append(current)
                current = parents[current]
            owners.append(current)
        self.parent: Ints = np.array(parents)
        ends = np.empty(len(parents), np.intp)
        ends[closed] = (codes == mark.CLOSE).nonzero()[0]
        return (codes == mark.OPEN).nonzero()[0], ends, np.array(owners)[is_boundary.cumsum() - 1]

    def _data_rows(self, codes: NDArray[np.uint8], sizes: Ints, starts: Ints, ends: Ints) -> Flags:
        rows: Flags = self.tags == TAG["tr"]
        if not rows.any():
            return rows

        def count(of: Flags) -> Ints:
            total: Ints = of.cumsum()
            return total[ends] - total[starts]

        structural = np.zeros(len(codes), bool)
        structural[starts[_NEVER_IN_DATA[self.tags]]] = True
        is_boundary = codes <= mark.BREAK
        filled = np.zeros(len(codes), bool)
        filled[is_boundary] = np.add.reduceat(sizes, is_boundary.nonzero()[0]) > 0
        cells = np.bincount(self.parent, minlength=len(rows))
        is_data: Flags = (count(codes == mark.CELL) > 0) & (count(filled) <= _BLOCKS_IN_A_CELL * cells)
        rows &= is_data & (count(structural) == 0)
        return rows


def _lines(marked: bytes) -> list[str]:
    text = marked.translate(None, _NOT_IN_TEXT).decode().replace(chr(mark.CELL), " | ")
    if chr(mark.STRIKE) in text:
        text = _STRUCK_TEXT.sub(_struck, text).translate(_NO_STRIKE)
    return [" ".join(line.split()) if line else "" for line in text.split("\0")]


def _struck(match: re.Match[str]) -> str:
    words = match[1].strip()
    return match[1].replace(words, f"~~{words}~~", 1) if words else match[1]


def _listing(marked: str) -> str:
    text = _ENDS_A_LINE.sub("\n", marked).replace(f"\0{chr(mark.BREAK)}", "\n")
    return mark.ANY.sub("", text).replace("\xa0", " ").strip("\n").rstrip()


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
