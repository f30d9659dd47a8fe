"""The main content of a document."""

from functools import lru_cache
from itertools import compress
from operator import attrgetter, is_
from typing import NamedTuple

import numpy as np
from selectolax.lexbor import LexborNode

from googlebotlike.page.document import BLOCK_TAGS, HtmlDocument
from googlebotlike.page.evidence import BlockKind, Lines
from googlebotlike.page.labels import Part
from googlebotlike.page.layout import TAG, Flags, Layout
from googlebotlike.page.model import Options
from googlebotlike.page.network import shipped_network
from googlebotlike.page.regions import HEADINGS
from googlebotlike.page.selection import select
from googlebotlike.urls import Target, key_form

_MEDIA = ("img", "video", "audio", "iframe", "canvas", "embed", "object", "svg")
_MEDIA_TRIED = 200
_MEM_ID = attrgetter("mem_id")
_KINDS = {"li": BlockKind.ITEM, "tr": BlockKind.ROW, "pre": BlockKind.CODE}
_KINDS |= dict.fromkeys(compress(BLOCK_TAGS, HEADINGS), BlockKind.HEADING)
_KIND_OF_TAG = np.array([ord(_KINDS.get(tag, BlockKind.PROSE)) for tag in BLOCK_TAGS], np.uint8)


class Content(NamedTuple):
    layout: Layout
    kept: Flags  # for each block, whether it is in the text
    compared: Flags  # and whether change detection sees it
    strict: Flags  # left out, but more than links, so compared as strictly as the text

    @property
    def heading(self) -> str:
        return next(compress(self.layout.texts, self.kept & HEADINGS[self.layout.block_tags]), "")

    @property
    def has_media(self) -> bool:
        """Whether there is an image, a video or the like outside the template."""
        layout = self.layout
        media = [node for tag in _MEDIA for node in layout.inline[tag]]
        if not media:
            return False
        part = dict(zip(map(_MEM_ID, layout.nodes), layout.parts.tolist(), strict=True))
        outermost = Part.MAIN if Part.MAIN in layout.parts else None
        return any(_nearest_part(node, part) == outermost for node in media[:_MEDIA_TRIED])

    @property
    def size(self) -> int:
        return sum(map(len, compress(self.layout.texts, self.kept.tolist())))

    def blocks_of(self, anchors: list[LexborNode]) -> list[int]:
        """An anchor without text goes with the next block, and one that is not shown comes after the last."""
        shown, blocks, none = self.layout.anchors, self.layout.anchor_block.tolist(), len(self.kept)
        if all(map(is_, shown, anchors)):
            return [*blocks, *[none] * (len(anchors) - len(blocks))]
        block_of = dict(zip(map(_MEM_ID, shown), blocks, strict=True))
        return [block_of.get(anchor.mem_id, none) for anchor in anchors]

    def lines(self, targets: dict[int, list[Target]], origin: str) -> Lines:
        """`targets` are those of each block's links."""
        layout, compared = self.layout, self.compared
        kinds = _KIND_OF_TAG[layout.block_tags]
        kinds[(kinds == ord(BlockKind.PROSE)) & (layout.tags[layout.parent[layout.owner]] == TAG["li"])] = (
            ord(BlockKind.ITEM)
        )
        kinds[~self.kept] -= ord("a") - ord("A")
        heights = layout.heights(compared)
        is_compared, line_of = [*compared.tolist(), False], (heights.cumsum() - heights).tolist()
        texts = list(compress(layout.texts, is_compared))
        return Lines(
            kinds.repeat(heights).tobytes().decode(),
            {
                line_of[block]: " ".join([_short_form(target.url, origin) for target in some])
                for block, some in targets.items()
                if is_compared[block]
            },
            "\n".join(texts).split("\n") if texts and layout.listings else texts,
            list(compress(line_of, self.strict.tolist())),
        )


def _nearest_part(node: LexborNode | None, part: dict[int, int]) -> int | None:
    while node and not part.get(node.mem_id):
        node = node.parent
    return part[node.mem_id] if node else None


@lru_cache(maxsize=1 << 12)
def _short_form(url: str, origin: str) -> str:
    return key_form(url[len(origin) :] if url.startswith(f"{origin}/") else url)


def main_content(document: HtmlDocument, title: str, types: list[str], options: Options) -> Content:
    """Takes the document apart, so read everything else first."""
    chosen = document.reduce_to_visible(options.remove, options.content)
    layout = Layout(document)
    if chosen:
        kept = layout.inside(np.array([node.mem_id in chosen for node in layout.nodes]))
        return Content(layout, kept, kept, np.zeros(len(kept), bool))
    return Content(layout, *select(layout, title, types, shipped_network()))
