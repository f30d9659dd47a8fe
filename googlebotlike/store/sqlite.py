"""The store for one machine: a SQLite file that any number of processes share."""

import secrets
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from filelock import BaseFileLock, FileLock, Timeout

from googlebotlike.store import sqlite_log
from googlebotlike.store.base import (
    Batch,
    Change,
    Heartbeat,
    LeaseLost,
    RecordName,
    Ref,
    Store,
    Want,
    encode_patch,
)
from googlebotlike.store.records import Entry, Lane, Page
from googlebotlike.store.sqlite_file import Database
from googlebotlike.store.sqlite_lanes import add_lanes, keys_at

T = TypeVar("T")
_PAGE = msgspec.json.Decoder(Page)
_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_LANES = list(Lane)
_ENTRIES = msgspec.json.Decoder(list[Entry])
_HEADS = msgspec.json.Decoder(list[tuple[int, list[Entry]]])
# A row as an Entry in JSON. With "!", a float is printed without loss.
_ENTRY = "printf('[%s,%d,%d,%!.20e,%!.20e,%s]', json_quote(name), key, lane, rank, weight, page)"
_MATCHING = "FROM ({rows}) AS given WHERE host = column1 AND key = column2"
_DEEP = 100  # from this offset on, a queue is entered at its bookmark
_STEP = 500  # rows read at a time, so that no long read holds back the write-ahead log


class SqliteStore(Store):
    """A worker lives while it holds a file lock, so that its death is seen at once.

    The crawl's queries gather their rows into one, as JSON: each row read would be another wait for the
    interpreter lock, which the event loop keeps busy.
    """

    def __init__(self, folder: Path | None, *, may_be_read_only: bool = False) -> None:
        self._folder = folder
        self._db = Database(folder, may_be_read_only=may_be_read_only)
        add_lanes(self._db)
        sqlite_log.add_log_triggers(self._db)
        self._locks: dict[str, BaseFileLock] = {}

    def now(self) -> float:
        return time.time()

    def close(self) -> None:
        for lock in self._locks.values():
            lock.release()
        self._db.close()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self._db.transaction(writes=False):
            yield

    def spaces(self) -> list[str]:
        return [space for (space,) in self._db.run("SELECT DISTINCT space FROM records ORDER BY space")]

    def get(self, space: str, keys: Sequence[str]) -> dict[str, bytes]:
        if len(keys) == 1:
            return dict(
                self._db.run("SELECT key, value FROM records WHERE space = ? AND key = ?", space, *keys)
            )
        among = "FROM records WHERE key IN ({rows}) AND space = ?"
        small = f"SELECT json_group_object(key, iif(length(value) < 32768, hex(value), NULL)) {among}"
        found = self._mapping(small, keys, space)
        large = self._db.run_rows(
            f"SELECT key, value {among}", [(k,) for k in found if found[k] is None], space
        )
        return {key: bytes.fromhex(value) for key, value in found.items() if value is not None} | dict(large)

    def scan(self, space: str) -> Iterator[tuple[str, bytes]]:
        sql = "SELECT key, value FROM records WHERE space = ? AND key > ? ORDER BY key LIMIT ?"
        yield from self._walk(sql, space, "")

    def update(self, space: str, keys: Sequence[str], change: Change) -> None:
        with self._db.transaction() as now:
            changed = change(self.get(space, keys), now)
            self._set({(space, key): value for key, value in changed.items()})

    def crawlers(self) -> list[str]:
        return [name for (name,) in self._db.run("SELECT name FROM crawlers ORDER BY name")]

    def forget(self, crawler: str) -> None:
        run = self._db.run
        with self._db.transaction():
            run("DELETE FROM pages WHERE host IN (SELECT id FROM hosts WHERE crawler = ?)", crawler)
            run("DELETE FROM lanes WHERE host IN (SELECT id FROM hosts WHERE crawler = ?)", crawler)
            run("DELETE FROM hosts WHERE crawler = ?", crawler)
            run("DELETE FROM changes WHERE crawler = ?", crawler)
            run("DELETE FROM records WHERE space >= ? AND space < ?", f"{crawler}/", f"{crawler}0")
            run("DELETE FROM crawlers WHERE name = ?", crawler)

    def join(self, crawler: str, status: str) -> tuple[str, int]:
        worker = secrets.token_hex(8)
        try:
            if self._folder:  # a store in memory has no other process to tell
                self._locks[worker] = lock = self._lock(worker)
                lock.acquire()
        except OSError as error:
            raise self._db.fault(error) from None
        self._live_workers(crawler)
        with self._db.transaction():
            self._db.run("INSERT OR IGNORE INTO crawlers (name) VALUES (?)", crawler)
            self._db.run("INSERT INTO workers VALUES (?, ?, ?)", worker, crawler, status)
            return worker, self._db.run("SELECT count(*) FROM workers WHERE crawler = ?", crawler)[0][0] - 1

    def leave(self, crawler: str, worker: str) -> None:
        with self._db.transaction():
            self._db.run(
                "UPDATE hosts SET worker = NULL, wake = 0 WHERE crawler = ? AND worker = ?", crawler, worker
            )
            self._db.run("DELETE FROM workers WHERE id = ?", worker)
        if self._folder:
            lock = self._locks.pop(worker, None) or self._lock(worker)
            lock.release()
            Path(lock.lock_file).unlink(missing_ok=True)

    def heartbeat(self, crawler: str, worker: str, status: str, until: float) -> Heartbeat:
        run = self._db.run
        workers = self._live_workers(crawler)
        if worker not in workers:
            raise LeaseLost
        if workers[worker] != status:
            run("UPDATE workers SET status = ? WHERE id = ?", status, worker)
        # One statement sees one moment. In two, a peer could be seen idle before it leased the last due host.
        due, next_wake, holders, statuses = run(
            """SELECT (SELECT json_group_array(name) FROM
                          (SELECT name FROM hosts WHERE crawler = ?1 AND wake <= ?2 ORDER BY wake)),
                      (SELECT min(wake) FROM hosts WHERE crawler = ?1 AND wake > ?2),
                      (SELECT json_group_object(name, worker) FROM hosts
                          WHERE crawler = ?1 AND worker IS NOT NULL),
                      (SELECT json_group_object(id, status) FROM workers WHERE crawler = ?1)""",
            crawler,
            until,
        )[0]
        decode = msgspec.json.decode
        return Heartbeat(decode(due), next_wake, decode(holders), decode(statuses))

    def lease(self, crawler: str, worker: str, hosts: Sequence[str]) -> list[str]:
        with self._db.transaction():
            self._check_alive(worker)
            sql = """SELECT json_group_object(name, id) FROM hosts
                     WHERE name IN ({rows}) AND crawler = ? AND coalesce(worker, ?) = ?"""
            free = self._mapping(sql, hosts, crawler, worker, worker)
            sql = "WITH given AS ({rows}) UPDATE hosts SET worker = ?, wake = NULL WHERE id IN given"
            self._db.run_rows(sql, [(host_id,) for host_id in free.values()], worker)
            return list(free)

    def commit(self, crawler: str, worker: str | None, batch: Batch) -> None:
        with self._db.transaction() as now:
            if worker:
                self._check_alive(worker)
            self._db.run("INSERT OR IGNORE INTO crawlers (name) VALUES (?)", crawler)
            self._db.run_rows(
                """UPDATE hosts SET worker = NULL, wake = coalesce(min(wake, column2), wake, column2)
                   FROM ({rows}) WHERE crawler = ? AND name = column1 AND +worker = ?""",
                list(batch.releases.items()),
                crawler,
                worker,
            )
            self._write_pages(crawler, worker, batch)
            self._set(batch.records)
            if batch.changes:
                sqlite_log.append(self._db, crawler, batch, now)

    def _write_pages(self, crawler: str, worker: str | None, batch: Batch) -> None:
        write = self._db.run_rows
        woken = batch.woken_hosts
        named = woken | {host for host, _ in (*batch.credits, *batch.removals)}
        ids = self._host_ids(crawler, named)
        if new := woken - ids.keys():
            write("INSERT INTO hosts (crawler, name) {rows}", [(crawler, host) for host in new])
            ids |= self._host_ids(crawler, new)
        write(
            "UPDATE hosts SET wake = 0 WHERE id IN ({rows}) AND wake IS NOT 0 AND coalesce(worker, '') IS NOT ?",
            [(ids[host],) for host in woken],
            worker,
        )

        def rows(entries: Mapping[Ref, Entry]) -> list[tuple[Any, ...]]:
            encode = msgspec.json.encode
            return [
                (ids[e.host], e.key, e.lane.value, e.rank, e.weight, encode(e.page)) for e in entries.values()
            ]

        write(
            f"UPDATE pages SET weight = weight + column3, rank = rank - (lane = 1) * column3 {_MATCHING}",
            [(ids.get(host), key, credit) for (host, key), credit in batch.credits.items()],
        )
        write("INSERT OR IGNORE INTO pages {rows}", rows(batch.offers))
        write(
            f"UPDATE pages SET lane = column3, rank = column4 {_MATCHING}",
            [(ids[host], key, lane.value, rank) for (host, key), (lane, rank) in batch.moves.items()],
        )
        write(
            """INSERT INTO pages {rows} ON CONFLICT DO UPDATE
               SET lane = excluded.lane, rank = excluded.rank, page = excluded.page""",
            rows(batch.puts),
        )
        self._patch({(ids[host], key): fields for (host, key), fields in batch.patches.items()})
        write(
            "DELETE FROM pages WHERE (host, key) IN (SELECT * FROM ({rows}))",
            [(ids.get(host), key) for host, key in batch.removals],
        )

    def _patch(self, patches: Mapping[tuple[int, int], Mapping[str, Any]]) -> None:
        """Not by json_patch, which would merge into a field that is an object and not replace it."""
        sql = "SELECT host, key, page FROM ({rows}) CROSS JOIN pages WHERE host = column1 AND key = column2"
        rows = []
        for host, key, page in self._db.run_rows(sql, list(patches)):
            patch = {name: msgspec.Raw(value) for name, value in encode_patch(patches[host, key]).items()}
            rows.append((host, key, msgspec.json.encode(_FIELDS.decode(page) | patch)))
        self._db.run_rows(f"UPDATE pages SET page = column3 {_MATCHING}", rows)

    def weigh(self, crawler: str, weights: Mapping[Ref, float]) -> None:
        with self._db.transaction():
            ids = self._host_ids(crawler, {host for host, _ in weights})
            self._db.run_rows(
                f"UPDATE pages SET weight = column3, rank = rank + (lane = 1) * (weight - column3) {_MATCHING}",
                [(ids.get(host), key, weight) for (host, key), weight in weights.items()],
            )

    def hosts(self, crawler: str) -> list[str]:
        return [name for (name,) in self._db.run("SELECT name FROM hosts WHERE crawler = ?", crawler)]

    def peek(self, crawler: str, wants: Sequence[Want]) -> list[list[Entry]]:
        # The partial index needs `lane > 0`. Without a bound on rank, SQLite 3.40 scans the host by that term.
        sql = f"""WITH given AS ({{rows}})
                  SELECT group_concat('[' || column1 || ',[' || coalesce((
                      SELECT group_concat({_ENTRY}) FROM (
                          SELECT * FROM pages INDEXED BY pages_by_rank
                          WHERE host = id AND lane = column3 AND lane > 0 AND rank >= -9e999
                          ORDER BY rank LIMIT ? OFFSET ?)
                      ), '') || ']]')
                  FROM given CROSS JOIN hosts WHERE crawler = ? AND name = column2"""
        alike = defaultdict(list)
        heads: list[list[Entry]] = [[] for _ in wants]
        for number, want in enumerate(wants):
            if want.offset >= _DEEP and not self._db.read_only:
                heads[number] = self._peek_deep(crawler, want)
            else:
                alike[want.limit, want.offset].append((number, want.host, want.lane.value))
        for window, rows in alike.items():
            for number, entries in self._decode(_HEADS, self._db.run_rows(sql, rows, *window, crawler)):
                heads[number] = sorted(entries, key=attrgetter("rank"))
        return heads

    def _peek_deep(self, crawler: str, want: Want) -> list[Entry]:
        with self._db.transaction():
            keys = keys_at(self._db, crawler, want.host, want.lane.value, want.offset, want.limit)
            found = self.find(crawler, [(want.host, key) for key in keys])
        return [found[want.host, key] for key in keys]

    def count(self, crawler: str, hosts: Sequence[str], lane: Lane) -> list[int]:
        sql = """WITH given AS ({rows})
                 SELECT json_group_object(name, (SELECT size FROM lanes WHERE host = id AND lane = ?))
                 FROM hosts WHERE crawler = ? AND name IN given"""
        counts = self._mapping(sql, hosts, lane.value, crawler)
        return [counts.get(host) or 0 for host in hosts]

    def find(self, crawler: str, refs: Sequence[Ref]) -> dict[Ref, Entry]:
        sql = f"""SELECT group_concat({_ENTRY}) FROM ({{rows}}) CROSS JOIN hosts CROSS JOIN pages
                  WHERE crawler = ? AND name = column1 AND host = id AND key = column2"""
        entries = self._decode(_ENTRIES, self._db.run_rows(sql, refs, crawler))
        return {(entry.host, entry.key): entry for entry in entries}

    def entries(self, crawler: str) -> Iterator[Entry]:
        sql = (
            "SELECT key, lane, rank, weight, page FROM pages WHERE host = ? AND key > ? ORDER BY key LIMIT ?"
        )
        try:
            for host, host_id in self._db.run("SELECT name, id FROM hosts WHERE crawler = ?", crawler):
                for key, lane, rank, weight, page in self._walk(sql, host_id, -1):
                    yield Entry(host, key, _LANES[lane], rank, weight, _PAGE.decode(page))
        except msgspec.DecodeError as error:
            raise self._db.fault(ValueError(error)) from None

    def changes_with_records(
        self, crawler: str, since: int
    ) -> Iterator[tuple[int, bytes, RecordName | None]]:
        for seq, item, space, key in self._walk(sqlite_log.READ, crawler, since):
            yield seq, item, space and (space, key)

    def change_range(self, crawler: str) -> tuple[int, int]:
        sql = """SELECT coalesce((SELECT min(seq) - 1 FROM changes WHERE crawler = name), last_change), last_change
                 FROM crawlers WHERE name = ?"""
        expired, last = (self._db.run(sql, crawler) or [(0, 0)])[0]
        return expired, last

    def start_changes(self, crawler: str, after: int) -> None:
        self._db.run("INSERT OR IGNORE INTO crawlers VALUES (?, ?)", crawler, after)

    def expire_changes(self, crawler: str, before: float) -> None:
        self._db.run(
            """DELETE FROM changes WHERE crawler = ?1 AND seq < coalesce(
                   (SELECT seq FROM changes WHERE crawler = ?1 AND at >= ?2 ORDER BY seq LIMIT 1), 1e18)""",
            crawler,
            before,
        )

    def _walk(self, sql: str, owner: str | int, after: str | int) -> Iterator[Any]:
        """Page through a query that is ordered by its first column."""
        while rows := self._db.run(sql, owner, after, _STEP):
            yield from rows
            if len(rows) < _STEP:
                break
            after = rows[-1][0]

    def _set(self, records: Mapping[tuple[str, str], bytes | None]) -> None:
        self._db.run_rows(
            "INSERT INTO records {rows} ON CONFLICT DO UPDATE SET value = excluded.value",
            [(*name, value) for name, value in records.items() if value is not None],
        )
        self._db.run_rows(
            "DELETE FROM records WHERE (space, key) IN (SELECT * FROM ({rows}))",
            [name for name, value in records.items() if value is None],
        )

    def _decode(self, decoder: msgspec.json.Decoder[list[T]], rows: list[tuple[str | None]]) -> list[T]:
        try:
            return decoder.decode(f"[{','.join(text for (text,) in rows if text)}]")
        except msgspec.DecodeError as error:
            raise self._db.fault(ValueError(error)) from None

    def _mapping(self, sql: str, names: Collection[str], *more: Any) -> dict[str, Any]:
        """The JSON objects that a query gives for some names, as one."""
        mapping: dict[str, Any] = {}
        for (part,) in self._db.run_rows(sql, [(name,) for name in names], *more):
            mapping |= msgspec.json.decode(part)
        return mapping

    def _host_ids(self, crawler: str, hosts: Collection[str]) -> dict[str, int]:
        sql = "SELECT json_group_object(name, id) FROM hosts WHERE name IN ({rows}) AND crawler = ?"
        return self._mapping(sql, hosts, crawler)

    def _lock(self, worker: str) -> BaseFileLock:
        assert self._folder
        return FileLock(self._folder / "workers" / worker, blocking=False, thread_local=False)

    def _live_workers(self, crawler: str) -> dict[str, str]:
        live = {}
        for worker, status in self._db.run("SELECT id, status FROM workers WHERE crawler = ?", crawler):
            if not self._folder or worker in self._locks or self._is_held(self._lock(worker)):
                live[worker] = status
            else:
                self.leave(crawler, worker)
        return live

    @staticmethod
    def _is_held(lock: BaseFileLock) -> bool:
        try:
            with lock:
                return False
        except Timeout:
            return True

    def _check_alive(self, worker: str) -> None:
        if not self._db.run("SELECT 1 FROM workers WHERE id = ?", worker):
            raise LeaseLost
