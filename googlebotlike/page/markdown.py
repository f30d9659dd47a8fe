"""The main content as CommonMark with GFM tables. A page's text never becomes markup or raw HTML."""

import re
from collections.abc import Iterator
from itertools import count, groupby
from operator import attrgetter, eq, itemgetter
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from googlebotlike.page.evidence import Block, BlockKind
from googlebotlike.page.layout import TAG, Flags, Layout
from googlebotlike.page.links import LinkResolver
from googlebotlike.page.markdown_inline import InlineWriter, escape_line, escape_text, fence_for

_DEEPEST = 10  # lists and quotations; what is nested further is written at this level
_LINE_BREAK = re.compile(r"\r\n?|\n")
_LANGUAGE = re.compile(
    r"(?<![\w-])(?:language-|lang-|highlight-(?:source-)?|brush: ?|sourceCode )([\w+#-]{1,30})"
)
_NO_LANGUAGE = ("default", "none", "plain", "plaintext")
_CONTAINERS = (TAG["li"], TAG["blockquote"])
_HEADING_LEVEL = {TAG[f"h{level}"]: level for level in range(1, 7)}


class _Place(NamedTuple):
    containers: tuple[int, ...] = ()  # the list items and quotations around an element
    heading: int = 0


class _Written(NamedTuple):
    element: int
    lines: list[str]
    is_paragraph: bool = False


def markdown_of_blocks(blocks: list[Block]) -> str:
    """For a document of which only the lines and their kinds are known."""
    parts = []
    for kind, run in groupby(blocks, attrgetter("kind")):
        texts = [block.text for block in run]
        lines = [escape_text(" ".join(text.split())) for text in texts]
        if kind is BlockKind.CODE:
            parts.append("\n".join(_fenced("\n".join(texts), "")))
        elif kind is BlockKind.ROW and "|" in texts[0]:
            parts.append("\n".join(_table([[cell.strip() for cell in line.split("|")] for line in lines])))
        elif kind is BlockKind.ITEM:
            parts.append("\n".join([f"- {escape_line(line)}" for line in lines]))
        else:
            parts += [_heading(2, line) if kind is BlockKind.HEADING else escape_line(line) for line in lines]
    return "\n\n".join(parts)


def markdown_of(layout: Layout, kept: Flags, resolver: LinkResolver) -> str:
    return _Writer(layout).write(kept, resolver)


class _Writer:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._tags, self._parents = layout.tags.tolist(), layout.parent.tolist()
        self._places = [_Place()]
        self._numbers: dict[int, int] = {}  # of the items of ordered lists, and of each list's last item
        for element in range(1, len(self._tags)):
            tag, place = self._tags[element], self._places[self._parents[element]]
            if tag in _HEADING_LEVEL:
                place = _Place(place.containers, _HEADING_LEVEL[tag])
            elif tag in _CONTAINERS and len(place.containers) < _DEEPEST:
                place = _Place((*place.containers, element))
                self._number(element)
            self._places.append(place)

    def _number(self, item: int) -> None:
        parent = self._parents[item]
        if self._tags[parent] == TAG["ol"] and self._tags[item] == TAG["li"]:
            if parent not in self._numbers:
                start = self._layout.nodes[parent].attrs.sget("start")
                self._numbers[parent] = int(start) - 1 if start.isdecimal() and len(start) < 8 else 0
            self._numbers[parent] = self._numbers[item] = self._numbers[parent] + 1

    def write(self, kept: Flags, resolver: LinkResolver) -> str:
        output: list[str] = []
        before = _Written(0, [])
        for block in self._blocks(kept, resolver):
            containers, earlier = (
                self._places[block.element].containers,
                self._places[before.element].containers,
            )
            shared = sum(map(eq, containers, earlier))
            indents = [
                "> " if self._tags[at] != TAG["li"] else " " * len(self._sign(at)) for at in containers
            ]
            if output and not (
                before.is_paragraph and self._goes_on_a_list(containers[shared:], earlier, shared)
            ):
                output.append("".join(indents[:shared]).rstrip())
            output.append("".join([*indents[:shared], *map(self._sign, containers[shared:]), block.lines[0]]))
            indent = "".join(indents)
            output += [indent + line if line else indent.rstrip() for line in block.lines[1:]]
            before = block
        return "\n".join(output)

    def _sign(self, container: int) -> str:
        if self._tags[container] != TAG["li"]:
            return "> "
        return f"{self._numbers[container]}. " if container in self._numbers else "- "

    def _goes_on_a_list(self, opened: tuple[int, ...], earlier: tuple[int, ...], shared: int) -> bool:
        """Then no blank line is needed: it is the next item, or the first of a list inside the last one."""
        if not opened or self._tags[opened[0]] != TAG["li"]:
            return False
        if shared < len(earlier):
            return bool(self._parents[opened[0]] == self._parents[earlier[shared]])
        return shared > 0 and self._numbers.get(opened[0], 1) == 1

    def _blocks(self, kept: Flags, resolver: LinkResolver) -> Iterator[_Written]:
        layout = self._layout
        for (tag, element), run in groupby(self._segments(kept, resolver), itemgetter(0, 1)):
            parts = [segment[2] for segment in run]
            if tag == "pre":
                yield _Written(element, _listing(parts[0][0], layout.nodes[element]))
            elif tag == "tr":
                yield _Written(element, _table(parts))
            elif level := self._places[element].heading:
                yield _Written(element, [_heading(level, " ".join([part[0] for part in parts]))])
            else:
                lines = "  \n".join([escape_line(part[0]) for part in parts]).split("\n")
                yield _Written(element, lines, True)

    def _segments(self, kept: Flags, resolver: LinkResolver) -> Iterator[tuple[str, int, list[str]]]:
        """The tag and element of each, and its text or cells. A row is given as part of its table."""
        layout = self._layout
        inline = InlineWriter(layout, resolver)
        block_of = dict(zip(layout.segments.tolist(), count(), strict=False))
        is_kept, is_whole, owners = kept.tolist(), layout.whole.tolist(), layout.segment_owner.tolist()
        for segment in sorted(block_of.keys() | inline.segments_with_images()):
            block, element = block_of.get(segment), owners[segment]
            if not (self._lies_in(kept, segment, element) if block is None else is_kept[block]):
                continue
            if not is_whole[element]:
                if text := inline.text(segment):
                    yield "p", element, [text]
            elif self._tags[element] == TAG["tr"]:
                yield "tr", self._parents[element], inline.cells(segment)
            elif block is not None:
                yield "pre", element, [layout.texts[block]]

    def _lies_in(self, kept: Flags, segment: int, element: int) -> bool:
        """An image on a line of its own goes with the text beside it in the nearest element that has any."""
        layout = self._layout
        while element and layout.first[element] == layout.end[element]:
            element = self._parents[element]
        after = int(layout.segments.searchsorted(segment))
        return bool(kept[max(after - 1, layout.first[element]) : min(after + 1, layout.end[element])].all())


def _heading(level: int, text: str) -> str:
    return "#" * level + f" {text}".replace(" #", " \\#")  # at the end they would close the heading


def _table(rows: list[list[str]]) -> list[str]:
    width = max(map(len, rows))
    rows = [rows[0] + [""] * (width - len(rows[0])), ["---"] * width, *rows[1:]]
    return [f"| {' | '.join(row)} |" for row in rows]


def _listing(code: str, node: LexborNode) -> list[str]:
    parent = node.parent or node
    holders = [
        holder.attributes for holder in (node.css_first("code") or node, node, parent, parent.parent or node)
    ]
    hints = " ".join(
        [f"lang-{at.get('data-lang') or at.get('data-language') or ''} {at.get('class')}" for at in holders]
    )
    language = next((name for name in _LANGUAGE.findall(hints) if name not in _NO_LANGUAGE), "")
    return _fenced(code, language)


def _fenced(code: str, language: str) -> list[str]:
    fence = fence_for(code, 3)
    return [fence + language, *_LINE_BREAK.split(code), fence]
