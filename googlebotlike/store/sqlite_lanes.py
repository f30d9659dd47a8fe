"""The length of each queue, and the way to a position deep in it, at a cost that does not grow with the queue.

SQLite would walk its index for both. So triggers keep each queue's size, and how many of its pages lie
before a bookmark. A search starts at the bookmark and moves it, and so walks only as far as the position
has shifted since the last one. Triggers also count the writes of a release that knows nothing of them.
"""

from typing import Any

from googlebotlike.store.sqlite_file import Database

_COUNTED = (
    "SELECT host, lane, count(*) AS size FROM pages INDEXED BY pages_by_rank WHERE lane > 0 GROUP BY 1, 2"
)
_ENTER = """INSERT INTO lanes (host, lane, size) SELECT new.host, new.lane, 1 WHERE new.lane > 0
            ON CONFLICT DO UPDATE SET size = size + 1, ahead = ahead + ((new.rank, new.key) < (mark_rank, mark_key));"""
_LEAVE = """UPDATE lanes SET size = size - 1, ahead = ahead - ((old.rank, old.key) < (mark_rank, mark_key))
            WHERE host = old.host AND lane = old.lane;"""
_SCHEMA = (
    """CREATE TABLE lanes (
           host INTEGER, lane INTEGER, size INTEGER NOT NULL, ahead INTEGER NOT NULL DEFAULT 0,
           mark_rank REAL NOT NULL DEFAULT -9e999, mark_key INTEGER NOT NULL DEFAULT -1,
           PRIMARY KEY (host, lane)) WITHOUT ROWID""",
    f"INSERT INTO lanes (host, lane, size) {_COUNTED}",
    f"CREATE TRIGGER page_added AFTER INSERT ON pages BEGIN {_ENTER} END",
    f"CREATE TRIGGER page_removed AFTER DELETE ON pages BEGIN {_LEAVE} END",
    f"""CREATE TRIGGER page_moved AFTER UPDATE OF lane, rank ON pages
        WHEN new.lane != old.lane OR new.rank != old.rank BEGIN {_LEAVE} {_ENTER} END""",
)
_QUEUE = "SELECT rank, key FROM pages INDEXED BY pages_by_rank WHERE host = ? AND lane = ? AND lane > 0"


def add_lanes(db: Database) -> None:
    """For a new store, and for one from before this table."""
    if not db.add_to_schema("lanes", _SCHEMA):
        db.run(f"CREATE TEMP VIEW lanes AS {_COUNTED}")


def keys_at(db: Database, crawler: str, host: str, lane: int, offset: int, limit: int) -> list[int]:
    """The keys of a queue from a position on. It writes, so it belongs in a transaction."""
    sql = """SELECT id, ahead, mark_rank, mark_key FROM hosts JOIN lanes ON host = id
             WHERE crawler = ? AND name = ? AND lane = ? AND size > ?"""
    for host_id, ahead, *mark in db.run(sql, crawler, host, lane, offset):
        forwards = offset >= ahead
        (mark,) = _walk(
            db, host_id, lane, mark, forwards, offset - ahead if forwards else ahead - offset - 1, 1
        )
        sql = "UPDATE lanes SET ahead = ?, mark_rank = ?, mark_key = ? WHERE host = ? AND lane = ?"
        db.run(sql, offset, *mark, host_id, lane)
        return [key for _, key in _walk(db, host_id, lane, mark, True, 0, limit)]
    return []


def _walk(db: Database, host: int, lane: int, mark: Any, forwards: bool, skip: int, limit: int) -> list[Any]:
    """Ties with the mark are asked for apart: given (rank, key) >= (?, ?), SQLite would scan all of them."""
    tie, rest, order = (">=", ">", "") if forwards else ("<", "<", "DESC")
    sql = f"""{_QUEUE} AND rank = ? AND key {tie} ? UNION ALL {_QUEUE} AND rank {rest} ?
              ORDER BY rank {order}, key {order} LIMIT ? OFFSET ?"""
    return db.run(sql, host, lane, *mark, host, lane, mark[0], limit, skip)
