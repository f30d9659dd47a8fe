"""What only a file can do to a store, and what its queries cost."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from googlebotlike.errors import StoreError
from googlebotlike.store.base import Batch, Want
from googlebotlike.store.location import open_store
from googlebotlike.store.records import Entry, Lane, Page


def entries(keys, rank=-1.0):
    return {("a", key): Entry("a", key, Lane.DISCOVERY, rank, 1.0, Page(f"http://a/{key}")) for key in keys}


@pytest.fixture
def open_folder():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@contextmanager
def another_user():
    try:
        os.seteuid(65534)
    except OSError:
        pytest.skip("only root can act as another user")
    try:
        yield
    finally:
        os.seteuid(0)


def as_in_the_first_release(folder):
    with closing(sqlite3.connect(folder / "store.sqlite3")) as connection:
        for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            connection.execute(f"DROP TRIGGER {name}")
        connection.executescript("DROP TABLE lanes; DROP INDEX changes_by_record; PRAGMA user_version = 1")


def test_too_old_a_sqlite_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StoreError, match=r"needs SQLite 3\.35"):
        open_store(str(tmp_path))


def test_an_empty_folder_of_another_user_can_hold_a_store(open_folder):
    open_folder.chmod(0o777)
    with another_user(), closing(open_store(str(open_folder))) as store:
        assert store.join("c", "")[1] == 0


@pytest.mark.parametrize("state", ["closed", "from the first release", "killed", "without its -shm file"])
def test_a_read_only_store_can_be_read(state, tmp_path, open_folder, opener):
    writer = opener(tmp_path)
    writer.commit("c", None, Batch(offers=entries(range(200))))
    if state in ("closed", "from the first release"):
        writer.close()
    if state == "from the first release":
        as_in_the_first_release(tmp_path)
    for file in tmp_path.glob("store.*"):
        if not (file.name.endswith("-shm") and "-shm" in state):
            shutil.copyfile(file, open_folder / file.name)
    with another_user(), closing(open_store(str(open_folder), create=False)) as store:
        assert store.count("c", ["a"], Lane.DISCOVERY) == [200] == [len([*store.entries("c")])]
        assert store.peek("c", [Want("a", Lane.DISCOVERY, 1, 150)])[0][0].key == 150
        with pytest.raises(StoreError, match="not writable"):
            store.commit("c", None, Batch(changes=[b"x"]))


def test_a_reader_without_locks_notices_a_writer(open_folder):
    open_store(str(open_folder)).close()
    open_folder.chmod(0o755)
    (open_folder / "store.sqlite3").chmod(0o644)
    os.utime(open_folder / "store.sqlite3", (0, 0))
    with another_user():
        reader = open_store(str(open_folder), create=False)
    with closing(open_store(str(open_folder))) as writer:
        writer.commit("c", None, Batch(changes=[b"x"]))
    with closing(reader), pytest.raises(StoreError, match="changed while it was read"):
        reader.crawlers()


def test_the_queues_of_an_older_store_are_counted_when_it_opens(tmp_path, opener):
    with closing(open_store(str(tmp_path))) as store:
        store.commit("c", None, Batch(offers=entries(range(5))))
    as_in_the_first_release(tmp_path)
    store = opener(tmp_path)
    store.commit("c", None, Batch(removals=[("a", 1)]))
    assert store.count("c", ["a"], Lane.DISCOVERY) == [4]


def steps_of_each_query(store, size):
    """Counted in SQLite's own instructions, so that any plan that scans shows."""
    store.commit("c", None, Batch(offers=entries(range(size))))
    records = {("c/s", f"a {n}"): b"%d" % n for n in range(size)}
    store.commit("c", None, Batch(records=records, changes=[*records.values()]))
    worker, middle = store.join("c", "")[0], size // 2
    store.peek("c", [Want("a", Lane.DISCOVERY, 1, middle)])
    refs = [("a", middle + n) for n in range(8)]
    queries = {
        "head": lambda: store.peek("c", [Want("a", Lane.DISCOVERY, 10)]),
        "empty lane": lambda: store.peek("c", [Want("a", Lane.TAKEN, 2**31 - 1)]),
        "deeper": lambda: store.peek("c", [Want("a", Lane.DISCOVERY, 1, middle + 20)]),
        "less deep": lambda: store.peek("c", [Want("a", Lane.DISCOVERY, 1, middle - 20)]),
        "count": lambda: store.count("c", ["a"], Lane.DISCOVERY),
        "find": lambda: store.find("c", refs),
        "get": lambda: store.get("c/s", ["a 1", "a 2"]),
        "changes": lambda: [*store.changes("c", size - 5)],
        "heartbeat": lambda: store.heartbeat("c", worker, "", 0),
        "lease": lambda: store.lease("c", worker, ["a"]),
        "weigh": lambda: store.weigh("c", dict.fromkeys(refs, 2.0)),
    }
    for count in (1, 8):  # SQLite plans a single row of VALUES in another way
        some = refs[:count]
        for field, value in {
            "credits": dict.fromkeys(some, 1.0),
            "offers": entries(range(size, size + count)),
            "moves": dict.fromkeys(some, (Lane.REFRESH, 5.0)),
            "puts": entries(key for _, key in some),
            "patches": {ref: {"depth": 1} for ref in some},
            "removals": some,
            "records": {("c/s", f"a {n}"): None for n in range(count)},
        }.items():
            batch = Batch(**{field: value})
            queries[f"{count} {field}"] = lambda batch=batch: store.commit("c", worker, batch)
    steps = dict.fromkeys(queries, 0)
    for name, query in queries.items():
        store._db._connection.set_progress_handler(lambda name=name: steps.update({name: steps[name] + 1}), 1)
        query()
    return steps


def test_no_query_of_a_crawl_costs_more_on_a_larger_host(tmp_path, opener):
    small, large = (steps_of_each_query(opener(tmp_path / str(size)), size) for size in (500, 5000))
    assert {name: (small[name], large[name]) for name in small if large[name] > 1.2 * small[name]} == {}
