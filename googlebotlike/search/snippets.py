"""Picks the part of a page's text that answers a query best."""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing

from googlebotlike.search.words import TOKENIZER, searchable

LENGTH = 200
_BLOCK = re.compile(r".{1,20000}(?:\s|$)|.{1,20000}", re.DOTALL)


def allowed_length(directives: str) -> int:
    """For `Page.directives`."""
    if "nosnippet" in directives:
        return 0
    limit = re.search(r"max-snippet:(\d+)", directives)
    return min(int(limit[1]), LENGTH) if limit else LENGTH


def snippet(text: str, terms: Sequence[str], length: int) -> str:
    """At most `length` characters, ellipses included."""
    if length < 3:
        return ""
    start = 0
    size = max(1, length // 2)
    passage = re.compile(rf".{{1,{size}}}?(?:[.!?]\s|[。！？\n]|$)|.{{1,{size}}}\s|.{{1,{size}}}", re.DOTALL)
    if len(text.strip()) > length:
        start, end = _best_part(text, _BLOCK, 0, len(text), terms)
        start = _best_part(text, passage, start, end, terms)[0]
    in_mid_sentence = start and not re.search(r"[.!?]\s$|[。！？\n]$", text[max(0, start - 2) : start])
    shown = "…" * bool(in_mid_sentence) + " ".join(text[start : start + 4 * length].split())
    if len(shown) <= length:
        return shown
    space = shown.rfind(" ", length * 3 // 4, length)
    return shown[: space if space > 0 else length - 1] + "…"


def _best_part(
    text: str, part: re.Pattern[str], start: int, end: int, terms: Sequence[str]
) -> tuple[int, int]:
    """The first of the parts with the most terms. FTS5 says which have them, so they match as in the index."""
    parts = list(part.finditer(text, start, end))
    if len(parts) == 1:
        return parts[0].span()
    hits = [0] * len(parts)
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"""CREATE VIRTUAL TABLE parts USING fts5(text, content = '', tokenize = "{TOKENIZER}")""")
        rows = enumerate(searchable(found[0]) for found in parts)
        db.executemany("INSERT INTO parts (rowid, text) VALUES (?, ?)", rows)
        for term in terms:
            for (number,) in db.execute("SELECT rowid FROM parts(?)", (term,)):
                hits[number] += 1
    return parts[hits.index(max(hits))].span()
