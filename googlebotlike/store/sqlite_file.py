"""The SQLite file: its folder, its schema and its faults."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from filelock import FileLock

from googlebotlike.errors import StoreError
from googlebotlike.store.base import FORMAT_VERSION

FILE_NAME = "store.sqlite3"
OLDEST_SQLITE = (3, 35)
_APPLICATION_ID = 0x67626C6B
_ROWS_PER_STATEMENT = 512
_SCHEMA = f"""
BEGIN;
CREATE TABLE crawlers (name TEXT PRIMARY KEY, last_change INTEGER NOT NULL DEFAULT 0);
CREATE TABLE workers (id TEXT PRIMARY KEY, crawler TEXT NOT NULL, status TEXT NOT NULL);
CREATE TABLE hosts (
    id INTEGER PRIMARY KEY AUTOINCREMENT, crawler TEXT NOT NULL, name TEXT NOT NULL, worker TEXT, wake REAL,
    UNIQUE (crawler, name));
CREATE INDEX hosts_by_wake ON hosts (crawler, wake) WHERE wake IS NOT NULL;
CREATE INDEX hosts_by_worker ON hosts (crawler, worker) WHERE worker IS NOT NULL;
CREATE TABLE pages (
    host INTEGER, key INTEGER, lane INTEGER NOT NULL, rank REAL NOT NULL, weight REAL NOT NULL,
    page BLOB NOT NULL, PRIMARY KEY (host, key)) WITHOUT ROWID;
CREATE INDEX pages_by_rank ON pages (host, lane, rank) WHERE lane > 0;
CREATE TABLE records (space TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, UNIQUE (space, key));
CREATE TABLE changes (
    crawler TEXT NOT NULL, seq INTEGER NOT NULL, at REAL NOT NULL, item BLOB NOT NULL, UNIQUE (crawler, seq));
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Database:
    """A connection to the store in a folder, or with no folder to one in memory."""

    def __init__(self, folder: Path | None, *, may_be_read_only: bool = False) -> None:
        self._name = f"The store at {folder}"
        self.read_only = False
        self._unlocked: tuple[Path, int] | None = None  # a file that is read without locks, and its mtime
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise StoreError(
                f"The store needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or later, and this Python has "
                f"{sqlite3.sqlite_version}. Use a Python with a newer SQLite, or a redis:// store."
            )
        try:
            if folder is None:
                self._connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
                self._connection.executescript(_SCHEMA)
                return
            if may_be_read_only and not (_is_writable(folder) and _is_writable(folder / FILE_NAME)):
                self._open_to_read(folder / FILE_NAME)
            else:
                self._open(folder)
            self._check_and_tune(folder / FILE_NAME, upgrade=not may_be_read_only)
        except (sqlite3.Error, OSError) as error:
            raise self.fault(error) from None

    def _open(self, folder: Path) -> None:
        path = folder / FILE_NAME
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder that holds the user's own files is not ours to hide or to lock up.
        if not any(folder.iterdir()):
            with suppress(PermissionError):  # another user's, such as a container's volume
                folder.chmod(0o700)
            (folder / ".gitignore").write_text("*\n")
        with FileLock(folder / "setup.lock"):
            if not path.exists():
                path.touch(mode=0o600)
            self._connection = connection = sqlite3.connect(
                path, timeout=120, isolation_level=None, check_same_thread=False, cached_statements=256
            )
            if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                connection.executescript(f"PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; {_SCHEMA}")

    def _open_to_read(self, path: Path) -> None:
        """Readers lock through the -shm file. It is there only while the store is open, and we cannot make it."""
        self.read_only, options = True, "mode=ro"
        if not Path(f"{path}-shm").exists():
            self._unlocked = path, path.stat().st_mtime_ns
            options += "&vfs=unix-none" if Path(f"{path}-wal").exists() else "&immutable=1"
        self._connection = sqlite3.connect(
            f"{path.absolute().as_uri()}?{options}",
            120,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        if self._unlocked:
            self._connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # which needs no -shm file

    def _check_and_tune(self, path: Path, *, upgrade: bool) -> None:
        connection = self._connection
        if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise StoreError(f"{path} is not a googlebotlike store.")
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise StoreError(
                f"{self._name} has format {version}, newer than the {FORMAT_VERSION} that this release "
                "reads. Upgrade googlebotlike."
            )
        if version < FORMAT_VERSION and upgrade:
            connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        connection.executescript(
            "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -65536; PRAGMA wal_autocheckpoint = 8000;"
            "PRAGMA journal_size_limit = 134217728"
        )

    def fault(self, error: Exception) -> StoreError:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or isinstance(error, ValueError):
            return StoreError(f"{self._name} is damaged ({error}). Restore a copy, or move it aside.")
        if code.startswith("SQLITE_READONLY") or isinstance(error, PermissionError):
            return StoreError(f"{self._name} is not writable for this user ({error}).")
        if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            return StoreError(f"{self._name} cannot be written ({error}). Is the disk full? Nothing is lost.")
        return StoreError(f"{self._name} cannot be used: {error}")

    def run(self, sql: str, *parameters: Any) -> list[Any]:
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self.fault(error) from None
        finally:
            if self._unlocked and self._unlocked[0].stat().st_mtime_ns != self._unlocked[1]:
                raise StoreError(f"{self._name} was changed while it was read. Run the command again.")

    def add_to_schema(self, name: str, statements: Sequence[str]) -> bool:
        """Run the statements unless the schema has that name. False if it has not, and the store is read-only."""
        sql = "SELECT 1 FROM sqlite_master WHERE name = ?"
        if self.run(sql, name):
            return True
        if not self.read_only:
            with self.transaction():
                for statement in () if self.run(sql, name) else statements:
                    self.run(statement)
        return not self.read_only

    def run_rows(self, sql: str, rows: Sequence[Sequence[Any]], *more: Any) -> list[Any]:
        """Run a statement whose {rows} stands for a VALUES list, followed by more parameters.

        executemany would wait for the interpreter lock once a row, while the crawl keeps it busy.
        """
        results = []
        start = 0
        while start < len(rows):
            # Powers of two keep the number of statements to compile small.
            size = min(_ROWS_PER_STATEMENT, 1 << (len(rows) - start).bit_length() - 1)
            values = "VALUES " + ",".join([f"({','.join('?' * len(rows[0]))})"] * size)
            results += self.run(sql.format(rows=values), *chain(*rows[start : start + size]), *more)
            start += size
        return results

    @contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[float]:
        """Hold the write lock, or else only one view of the store. Yields the time at which it began."""
        self.run("BEGIN IMMEDIATE" if writes else "BEGIN")
        try:
            yield time.time()
            self.run("COMMIT")
        finally:
            if self._connection.in_transaction:
                self.run("ROLLBACK")

    def close(self) -> None:
        self._connection.close()


def _is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids)
