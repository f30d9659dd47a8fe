"""Keeps a vector index of some sites fresh, embedding only the passages that are new.

    pip install sentence-transformers
    python examples/vector_index.py update https://example.org/
    python examples/vector_index.py search "how do I reset my password"

The index is one SQLite file, searched by brute force. A vector database takes the same three steps:
look up a page's passages, add the missing ones, delete the rest.
"""

import argparse
import sqlite3
import textwrap
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np

import googlebotlike

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
PASSAGE_LENGTH = 800  # characters, which fit the model's 256 tokens
Embedder = Callable[[list[str]], np.ndarray]


def passages_of(text: str) -> Iterator[str]:
    """A passage ends after a line that its hash picks, so an edit does not shift the passages after it."""
    passage = ""
    for line in text.splitlines():
        for piece in textwrap.wrap(line, PASSAGE_LENGTH):
            if passage and len(passage) + len(piece) > PASSAGE_LENGTH:
                yield passage
                passage = ""
            passage += piece + "\n"
            if zlib.crc32(piece.encode()) % PASSAGE_LENGTH < 2 * len(piece):
                yield passage
                passage = ""
    if passage:
        yield passage


class VectorIndex:
    def __init__(self, path: str, embed: Embedder) -> None:
        self._embed, self._db = embed, sqlite3.connect(path)
        self._db.execute("CREATE TABLE IF NOT EXISTS passages (url, text, vector, PRIMARY KEY (url, text))")

    def apply(self, item: dict[str, Any]) -> int:
        """Bring one page up to date, and say how many passages were embedded. A `gone` item has no text."""
        url, wanted = item["url"], set(passages_of(item["text"]))
        held = {text for (text,) in self._db.execute("SELECT text FROM passages WHERE url = ?", [url])}
        missing = list(wanted - held)
        vectors = self._embed(missing) if missing else []
        with self._db:
            self._db.executemany(
                "DELETE FROM passages WHERE url = ? AND text = ?", [(url, text) for text in held - wanted]
            )
            self._db.executemany(
                "INSERT INTO passages VALUES (?, ?, ?)",
                [
                    (url, text, np.float32(vector).tobytes())
                    for text, vector in zip(missing, vectors, strict=True)
                ],
            )
        return len(missing)

    def search(self, query: str, count: int = 5) -> list[tuple[float, str, str]]:
        (wanted,) = self._embed([query])
        rows = self._db.execute("SELECT url, text, vector FROM passages")
        scored = (
            (float(np.frombuffer(vector, np.float32) @ wanted), url, text) for url, text, vector in rows
        )
        return sorted(scored, reverse=True)[:count]


@cache
def model() -> Any:
    """Loaded only when there is something to embed."""
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(MODEL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=("update", "search"))
    parser.add_argument("words", nargs="+", help="URLs to crawl, or a query")
    args = parser.parse_args()
    index = VectorIndex("vectors.sqlite3", lambda texts: model().encode(texts, normalize_embeddings=True))
    if args.action == "search":
        for score, url, text in index.search(" ".join(args.words)):
            print(f"{score:.2f} {url}\n     {textwrap.shorten(text, 150)}")
        return
    # A page is committed before the next is asked for, so a crash loses nothing.
    for item in googlebotlike.crawl(args.words, crawler="vectors"):
        print(f"{item['event']} {item['url']}: {index.apply(item)} embedded")


if __name__ == "__main__":
    main()
