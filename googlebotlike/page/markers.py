"""Markers put into a tree as text, so that one call for the tree's text also gives its structure.

In the tree a marker is a NUL, which the parser lets into no text, and one of these codes. Once the text is
read, the page's own control characters are blanked and the code stands alone.
"""

import re

from selectolax.lexbor import LexborNode

OPEN, CLOSE, BREAK, CELL, LINK, LINK_END, STRIKE, STRIKE_END = range(1, 9)
STRONG, STRONG_END, EMPHASIS, EMPHASIS_END, CODE, CODE_END, IMAGE = range(14, 21)  # for Markdown alone
ERASED = 27
ANY = re.compile("\0.?", re.DOTALL)

# Choosing the type of a Cython fused method ahead halves the cost of a call.
insert_before = LexborNode.insert_before[bytes]  # type: ignore[index]
insert_after = LexborNode.insert_after[bytes]  # type: ignore[index]


def marker(code: int) -> bytes:
    return bytes([0, code])


def enclose(nodes: list[LexborNode], code: int) -> None:
    """The code that ends a span is the one after that which starts it."""
    start, end = marker(code), marker(code + 1)
    for node in nodes:
        insert_before(node, start)
        insert_after(node, end)
