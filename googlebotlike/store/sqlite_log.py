"""The change log in SQLite, where an item that equals a record is stored once.

Such an item is the text "space, line feed, key", and any other is a blob. Just before the record is
replaced or deleted, a trigger gives its value to the log.
"""

from googlebotlike.store.base import Batch
from googlebotlike.store.sqlite_file import Database

_KEEP = """BEGIN UPDATE changes SET item = old.value
           WHERE typeof(item) = 'text' AND item = old.space || char(10) || old.key; END"""
_SCHEMA = (
    "CREATE INDEX changes_by_record ON changes (item) WHERE typeof(item) = 'text'",
    f"CREATE TRIGGER record_replaced BEFORE UPDATE ON records {_KEEP}",
    f"CREATE TRIGGER record_removed BEFORE DELETE ON records {_KEEP}",
)
READ = """SELECT seq, coalesce(value, item), space, key FROM changes LEFT JOIN records
          ON typeof(item) = 'text'
             AND space = substr(item, 1, instr(item, char(10)) - 1) AND key = substr(item, instr(item, char(10)) + 1)
          WHERE crawler = ? AND seq > ? ORDER BY seq LIMIT ?"""


def add_log_triggers(db: Database) -> None:
    db.add_to_schema("changes_by_record", _SCHEMA)


def append(db: Database, crawler: str, batch: Batch, now: float) -> None:
    """After the batch's records have been written."""
    sql = "UPDATE crawlers SET last_change = last_change + ? WHERE name = ? RETURNING last_change"
    first = db.run(sql, len(batch.changes), crawler)[0][0] - len(batch.changes) + 1
    rows = [
        (crawler, seq, now, "\n".join(record) if record else item)
        for seq, (item, record) in enumerate(batch.changes_with_records(crawler), first)
    ]
    db.run_rows("INSERT INTO changes {rows}", rows)
