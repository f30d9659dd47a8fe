"""The search index's file. All in it comes from the store, so it can be deleted at any time."""

import os
import sqlite3
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from googlebotlike.errors import StoreError
from googlebotlike.policy.soft404_urls import is_home
from googlebotlike.search.words import TOKENIZER, searchable
from googlebotlike.store.records import unpack
from googlebotlike.urls import digest, redact

# A page can be taken out only by the tokens that it went in with. Raise this when they change.
VERSION = f"1 {unicodedata.unidata_version}"
TITLE_WEIGHT = 8.0
TITLE_BONUS = 1.3  # for all the terms in the title; BM25 alone lets a list that repeats them draw level
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA cache_size = -65536;
CREATE TABLE IF NOT EXISTS position (only INTEGER PRIMARY KEY, seq INTEGER NOT NULL, mark INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS pages (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, boost REAL NOT NULL);
CREATE TABLE IF NOT EXISTS documents (id INTEGER PRIMARY KEY, packed BLOB NOT NULL);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(title, text, content = '', tokenize = "{TOKENIZER}");
"""


class Position(NamedTuple):
    seq: int  # of the last change that the index has taken in
    mark: int  # that change's digest, by which another store is told from this one


class DamagedIndex(StoreError):
    """The file has been deleted, so that the next use rebuilds it."""


def index_path(location: str, crawler: str) -> Path:
    folder = Path(location).expanduser()
    if "://" in location or (folder.exists() and not os.access(folder, os.W_OK)):
        crawler = f"{redact(location) if '://' in location else folder.resolve()} {crawler}"
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "googlebotlike")
    return folder / "search" / f"{digest(f'{VERSION} {crawler}'.encode()):016x}.sqlite3"


@contextmanager
def open_index(path: Path) -> Iterator["SearchIndex"]:
    """One process at a time: whoever comes second would have to wait for the same catching up."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        try:
            with closing(sqlite3.connect(path)) as connection:
                connection.executescript(_SCHEMA)
                yield SearchIndex(connection)
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                path.unlink()
                raise DamagedIndex(f"The search index {path} was damaged ({error}).") from None
            raise StoreError(f"The search index {path} cannot be used: {error}") from None


class SearchIndex:
    """Pages go by their `Entry.name`. Writes become lasting at the next `commit`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._run = connection, connection.execute

    @property
    def position(self) -> Position | None:
        row = self._run("SELECT seq, mark FROM position").fetchone()
        return Position(*row) if row else None

    def commit(self, position: Position | None) -> None:
        self._run("DELETE FROM position")
        if position:
            self._run("INSERT INTO position VALUES (0, ?, ?)", position)
        self._connection.commit()

    def names(self) -> set[str]:
        return {name for (name,) in self._run("SELECT name FROM pages")}

    def documents(self, names: Sequence[str]) -> dict[str, bytes]:
        sql = f"SELECT name, packed FROM pages JOIN documents USING (id) WHERE name IN ({','.join('?' * len(names))})"
        return dict(self._run(sql, names))

    def replace(self, documents: Mapping[str, bytes | None], boosts: Mapping[str, float]) -> None:
        """Each is a packed Document; None, or one that is gone, takes its page out."""
        old = self.documents(list(documents))
        changed = {name: packed for name, packed in documents.items() if packed != old.get(name)}
        # FTS5 writes a new segment whenever row ids stop rising, so each kind of write goes in order.
        ids = {name: self._remove(name) for name in changed if name in old}
        for name in sorted(ids, key=ids.__getitem__):
            sql = "INSERT INTO words (words, rowid, title, text) VALUES ('delete', ?, ?, ?)"
            self._run(sql, (ids[name], *(_columns(old[name]) or ())))
        for name, packed in changed.items():
            if packed and (columns := _columns(packed)):
                row = self._run(
                    "INSERT INTO pages VALUES (NULL, ?, ?)", (name, boosts.get(name, 1.0))
                ).lastrowid
                self._run("INSERT INTO documents VALUES (?, ?)", (row, packed))
                self._run("INSERT INTO words (rowid, title, text) VALUES (?, ?, ?)", (row, *columns))

    def _remove(self, name: str) -> int:
        row: int = self._run("SELECT id FROM pages WHERE name = ?", (name,)).fetchone()[0]
        self._run("DELETE FROM pages WHERE id = ?", (row,))
        self._run("DELETE FROM documents WHERE id = ?", (row,))
        return row

    def best(self, terms: Sequence[str], limit: int) -> dict[str, float]:
        """The best pages that have every term, each with its score for the text alone."""
        sql = f"""SELECT name, boost, -bm25(words, {TITLE_WEIGHT}, 1) * boost
                         * iif(+id IN (SELECT rowid FROM words('title: (' || ?1 || ')')), {TITLE_BONUS}, 1) AS score
                  FROM words(?1) CROSS JOIN pages ON id = words.rowid ORDER BY score DESC LIMIT ?2"""
        return {name: score / boost for name, boost, score in self._run(sql, (" AND ".join(terms), limit))}


def _columns(packed: bytes) -> tuple[str, str] | None:
    document = unpack(packed)
    if document.event == "gone":
        return None
    # A site is looked for by its address as well as by its name.
    address = document.url.split("/")[2] if is_home(document.url) else ""
    return searchable(f"{document.title} {address}"), searchable(document.text)
