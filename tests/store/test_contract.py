"""What every store promises."""

import math
import random
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import groupby

import pytest

from googlebotlike.errors import StoreError, UserError
from googlebotlike.store.base import Batch, LeaseLost, Want
from googlebotlike.store.copying import copy_store
from googlebotlike.store.records import Entry, Fetch, Lane, Page


@pytest.fixture(params=["sqlite", "redis"])
def location(request, tmp_path):
    return request.getfixturevalue("redis").url if request.param == "redis" else tmp_path / "store"


@pytest.fixture
def store(location, opener):
    return opener(location)


def entry(host, key, lane=Lane.DISCOVERY, rank=0.0, weight=1.0, **fields):
    return Entry(host, key, lane, rank, weight, Page(f"https://{host}/{key}", **fields))


def by_ref(*entries):
    return {(entry.host, entry.key): entry for entry in entries}


def queued(store, host, lane=Lane.DISCOVERY, limit=100, offset=0):
    return [entry.key for entry in store.peek("c", [Want(host, lane, limit, offset)])[0]]


def test_a_store_is_not_made_by_reading(location, opener):
    with pytest.raises(StoreError, match="Crawl first"):
        opener(location, create=False)
    opener(location).commit("c", None, Batch(changes=[b"x"]))
    assert opener(location, create=False).crawlers() == ["c"]


def test_records_keep_any_key_and_any_bytes(store):
    records = {"plain": b"", "a.test 1": b"\0\xff", " 1": b"x", "1": b"y", "é {b} c": bytes(2_000_000)}
    store.commit("c", None, Batch(records={("s", key): value for key, value in records.items()}))
    assert store.get("s", [*records, "missing"]) == dict(store.scan("s")) == records
    store.update("s", ["1", "new"], lambda found, now: {"1": None, "new": found["1"]})
    assert store.get("s", ["1", "new"]) == {"new": b"y"}
    assert store.get("other", ["plain"]) == store.get("s", []) == {}


def test_updates_from_several_clients_all_count(location, opener):
    def add(store):
        for _ in range(50):
            store.update("s", ["n"], lambda found, now: {"n": b"%d" % (int(found.get("n", 0)) + 1)})

    stores = [opener(location) for _ in range(4)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add, stores))
    assert stores[0].get("s", ["n"]) == {"n": b"200"}


def test_a_heartbeat_never_misses_work_that_is_changing_hands(location, opener):
    ours, theirs = opener(location), opener(location)
    ours.commit("c", None, Batch(offers=by_ref(entry("a", 1))))
    watcher, peer = ours.join("c", "idle")[0], theirs.join("c", "idle")[0]

    def take_and_give_back():
        """At every moment, the host is due or the peer is busy."""
        for _ in range(300):
            theirs.heartbeat("c", peer, "busy", 0)
            theirs.lease("c", peer, ["a"])
            theirs.commit("c", peer, Batch(releases={"a": 0.0}))
            theirs.heartbeat("c", peer, "idle", 0)

    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(take_and_give_back)
        while not working.done():
            heartbeat = ours.heartbeat("c", watcher, "idle", 0)
            assert heartbeat.due or heartbeat.workers[peer] == "busy"
    working.result()


def test_a_batch_applies_in_the_order_of_its_fields(store):
    store.commit("c", None, Batch(offers=by_ref(*(entry("a", key, rank=-key) for key in range(1, 6)))))
    batch = Batch(
        credits={("a", 1): 10.0, ("a", 6): 10.0},
        offers=by_ref(entry("a", 2, state="ignored"), entry("a", 6, rank=-6.0)),
        moves={("a", 3): (Lane.TAKEN, 0.0), ("a", 7): (Lane.TAKEN, 0.0)},
        puts=by_ref(entry("a", 4, Lane.REFRESH, 99.0, weight=7.0, state="indexed")),
        removals=[("a", 5)],
    )
    store.commit("c", None, batch)
    assert [queued(store, "a", lane) for lane in (Lane.DISCOVERY, Lane.REFRESH, Lane.TAKEN)] == [
        [1, 6, 2],
        [4],
        [3],
    ]
    assert queued(store, "a", limit=1, offset=1) == [6]
    assert store.count("c", ["a", "b"], Lane.DISCOVERY) == [3, 0]
    assert store.find("c", [("a", key) for key in (1, 2, 4, 5, 7)]) == by_ref(
        entry("a", 1, rank=-11.0, weight=11.0),
        entry("a", 2, rank=-2.0),
        entry("a", 4, Lane.REFRESH, 99.0, state="indexed"),
    )
    store.weigh("c", {("a", 2): 50.0})
    assert queued(store, "a") == [2, 1, 6]


def test_a_patch_changes_only_its_fields_and_wakes_the_holder(store):
    holder, other = store.join("c", "")[0], store.join("c", "")[0]
    result = {"state": "indexed", "digest": 2**63 - 1, "due": 1.8e9 + 1 / 3, "referrer": "https://a/0"}
    store.commit("c", holder, Batch(offers=by_ref(entry("a", 1))))
    store.lease("c", holder, ["a"])
    store.commit("c", holder, Batch(puts=by_ref(entry("a", 1, Lane.REFRESH, 5.0, reason="old", **result))))
    edit = {"links_digest": 2**63 - 2, "lastmod": 0.1 + 0.2, "target": '%1 "}\r\x01é', "in_sitemap": True}
    for fields in (edit | {"links_digest": 1, "reason": "new"}, edit | {"reason": None}):
        store.commit("c", other, Batch(patches={("a", 1): fields, ("a", 2): fields}))
    assert list(store.entries("c")) == [entry("a", 1, Lane.REFRESH, 5.0, **result, **edit)]
    assert store.heartbeat("c", holder, "", 0).due == ["a"]


def test_a_patch_follows_a_put_and_one_that_would_spoil_the_page_writes_nothing(store):
    store.commit("c", None, Batch(puts=by_ref(entry("a", 1, depth=1)), patches={("a", 1): {"depth": 2}}))
    for fields in ({"depth": "deep"}, {"unknown": 1}):
        with pytest.raises((AttributeError, ValueError)):
            store.commit("c", None, Batch(patches={("a", 1): fields}, changes=[b"x"]))
    assert (list(store.entries("c")), store.change_range("c")) == ([entry("a", 1, depth=2)], (0, 0))


def test_a_host_has_one_holder_and_wakes_for_others(store):
    (one, before_one), (two, before_two) = store.join("c", "x"), store.join("c", "y")
    assert (before_one, before_two) == (0, 1)
    store.commit("c", one, Batch(offers=by_ref(entry("a", 1), entry("b", 1))))
    assert store.lease("c", one, ["a", "unknown"]) == ["a"]
    assert store.lease("c", two, ["a", "b"]) == ["b"]
    store.commit("c", one, Batch(offers=by_ref(entry("a", 2), entry("b", 2))))
    assert store.heartbeat("c", one, "z", 0) == (["b"], None, {"a": one, "b": two}, {one: "z", two: "y"})
    store.commit("c", one, Batch(releases={"a": 50.5, "b": None}))
    assert store.heartbeat("c", one, "z", 50)[:3] == (["b"], 50.5, {"b": two})


def test_a_worker_that_was_ended_writes_nothing(location, opener, store):
    worker, _ = store.join("c", "")
    store.commit("c", worker, Batch(offers=by_ref(entry("a", 1))))
    store.lease("c", worker, ["a"])
    other = opener(location)
    other.leave("c", worker)
    stale = Batch(removals=[("a", 1)], records={("s", "k"): b"v"}, changes=[b"x"])
    for attempt in (
        lambda: store.commit("c", worker, stale),
        lambda: store.lease("c", worker, ["a"]),
        lambda: store.heartbeat("c", worker, "", 0),
    ):
        with pytest.raises(LeaseLost):
            attempt()
    assert (queued(store, "a"), store.get("s", ["k"]), store.change_range("c")) == ([1], {}, (0, 0))
    assert other.heartbeat("c", other.join("c", "")[0], "", 0).due == ["a"]


def test_deep_positions_and_counts_stay_exact_as_a_queue_changes(store):
    chance = random.Random(3)
    for _ in range(60):
        refs = [("a", key) for key in chance.sample(range(900), 160)]
        batch = Batch(
            credits=dict.fromkeys(refs[:20], 0.5),
            offers=by_ref(*(entry(*ref, rank=chance.randrange(3)) for ref in refs[20:120])),
            moves={ref: (chance.choice([*Lane][:3]), 1.0) for ref in refs[120:130]},
            puts=by_ref(*(entry(*ref, rank=chance.random()) for ref in refs[130:140])),
            removals=refs[140:],
        )
        store.commit("c", None, batch)
        order = [e.key for e in sorted(store.entries("c"), key=lambda e: (e.rank, e.key)) if e.lane == 1]
        offset = chance.randrange(len(order) + 50)
        assert queued(store, "a", limit=3, offset=offset) == order[offset : offset + 3]
        assert store.count("c", ["a"], Lane.DISCOVERY) == [len(order)]


def test_a_snapshot_shows_no_later_write(location, opener, store):
    store.commit("c", None, Batch(changes=[b"before"]))
    other = opener(location)
    with ThreadPoolExecutor(1) as thread, store.snapshot():
        assert store.change_range("c") == (0, 1)
        writing = thread.submit(other.commit, "c", None, Batch(changes=[b"meanwhile"]))
        wait([writing], timeout=0.3)
        assert store.change_range("c") == (0, 1)
    assert store.change_range("c") == (0, 2)


def test_a_change_is_stored_in_its_record_until_that_is_written_again(store, opener, tmp_path):
    name = ("c/documents", "a 1")
    for text in (b"one", b"two", b"three"):
        store.commit("c", None, Batch(records={name: text}, changes=[text]))
        if text == b"one":
            between = store.now()
    log = [(1, b"one", None), (2, b"two", None), (3, b"three", name)]
    copy_store(store, copy := opener(tmp_path / "copy"))
    assert [*store.changes_with_records("c", 0)] == [*copy.changes_with_records("c", 0)] == log
    store.expire_changes("c", between)
    store.update(name[0], [], lambda found, now: {name[1]: None})
    assert [*store.changes("c", 0)] == [(2, b"two"), (3, b"three")]


def test_the_change_log_expires_from_its_start(store):
    store.commit("c", None, Batch(changes=[b"%d" % number for number in range(1, 1201)]))
    between = store.now()
    store.commit("c", None, Batch(changes=[b"1201"]))
    assert list(store.changes("c", 100)) == [(number, b"%d" % number) for number in range(101, 1202)]
    store.expire_changes("c", between)
    assert (store.change_range("c"), list(store.changes("c", 0))) == ((1200, 1201), [(1201, b"1201")])
    store.expire_changes("c", math.inf)
    store.commit("c", None, Batch(changes=[b"next"]))
    assert list(store.changes("c", 0)) == [(1202, b"next")]


def test_large_batches_are_read_back_host_by_host_while_writes_go_on(store):
    entries = by_ref(
        *(entry("big", key) for key in range(10_000)), *(entry(f"h{key}", key) for key in range(1500))
    )
    store.commit("c", None, Batch(offers=entries, records={("s", e.name): b"" for e in entries.values()}))
    read = []
    for found in store.entries("c"):
        read.append(found)
        if len(read) % 1000 == 0:
            store.commit("c", None, Batch(puts=by_ref(found)))
    assert by_ref(*read) == entries and len(read) == len(entries)
    assert len(list(groupby(found.host for found in read))) == len(store.hosts("c")) == 1501
    assert sorted(name for name, _ in store.scan("s")) == sorted(e.name for e in entries.values())


HOSTS = ["a.test", "b.test:81", "[::1]", ""]
CRAWLERS = ["c", "c2", "c d"]
SPACES = ["pace", "c/notes", "c2/notes", "c d/links"]
KEYS = ["k", "1", " 1", "a.test 1", "a.test 2", "é x y"]
REFS = [(host, key) for host in HOSTS for key in (0, 1, 255, 256, 2**63 - 1)]


def random_batch(chance):
    def some(items):
        return chance.sample(items, chance.choice([0, 0, 1, 3]))

    def number():
        return chance.choice([0.0, 1.0, -1e9, 1.8e9 + chance.random(), chance.uniform(-5, 5)])

    def entries():
        text = chance.choice(["", '\x01\x02","depth":', "http://a.test/é"])
        fields = {"referrer": text, "depth": chance.randrange(3), "fetches": [Fetch(1.5, 200, 3, 4, text)]}
        return by_ref(
            *(entry(*ref, chance.choice([*Lane]), number(), number(), **fields) for ref in some(REFS))
        )

    return Batch(
        {host: chance.choice([None, 0.0, number()]) for host in some(HOSTS)},
        {ref: number() for ref in some(REFS)},
        entries(),
        {ref: (chance.choice([*Lane]), number()) for ref in some(REFS)},
        entries(),
        {
            ref: dict(some([("depth", 2), ("due", number()), ("referrer", None), ("via", ["}\r"])]))
            for ref in some(REFS)
        },
        some(REFS),
        {
            (chance.choice(SPACES), key): chance.choice([None, b"", b"x", b"\xff", chance.randbytes(3)])
            for key in some(KEYS)
        },
        some([b"x", b"", b"\xff"]),
    )


def random_step(store, workers, chance):
    """Does one thing, and returns its outcome with workers known by their numbers."""
    crawler = chance.choice(CRAWLERS)
    crew = workers.setdefault(crawler, [])
    worker = chance.choice(crew[-3:]) if crew else None
    action = chance.choices(
        ["commit", "lease", "heartbeat", "join", "leave", "weigh", "expire", "forget"],
        [40, 15, 20, 5, 2, 5, 2, 1],
    )[0]
    if action == "join" or not worker:
        joined, others = store.join(crawler, "new")
        crew.append(joined)
        return others
    if action == "heartbeat":
        due, next_wake, holders, live = store.heartbeat(
            crawler, worker, f"{chance.random()}", chance.uniform(-1, 5)
        )
        holders = {host: crew.index(holder) for host, holder in holders.items()}
        return sorted(due), next_wake, holders, {crew.index(one): status for one, status in live.items()}
    return {
        "commit": lambda: store.commit(crawler, chance.choice([worker, worker, None]), random_batch(chance)),
        "lease": lambda: sorted(store.lease(crawler, worker, chance.choices(HOSTS, k=2))),
        "leave": lambda: store.leave(crawler, worker),
        "weigh": lambda: store.weigh(crawler, {ref: chance.random() for ref in chance.sample(REFS, 4)}),
        "expire": lambda: store.expire_changes(crawler, chance.choice([0, math.inf])),
        "forget": lambda: store.forget(crawler),
    }[action]()


def contents(store):
    wants = [Want(host, lane, 3, offset) for host in HOSTS for lane in [*Lane][1:] for offset in (0, 1)]
    yield store.crawlers(), [(dict(store.scan(space)), store.get(space, KEYS)) for space in SPACES]
    for crawler in CRAWLERS:
        yield sorted(store.hosts(crawler)), by_ref(*store.entries(crawler)), store.find(crawler, REFS)
        yield store.peek(crawler, wants), [store.count(crawler, HOSTS, lane) for lane in Lane]
        yield store.change_range(crawler), list(store.changes(crawler, 1))


def history(store, seed):
    chance, workers = random.Random(seed), {}
    for step in range(500):
        try:
            yield random_step(store, workers, chance)
        except LeaseLost:
            yield "lease lost"
        if step % 20 == 19:
            yield from contents(store)


@pytest.mark.parametrize("seed", range(3))
def test_both_stores_agree_on_random_operations(seed, redis, opener, tmp_path):
    histories = (history(opener(location), seed) for location in (tmp_path / "store", redis.url))
    for in_sqlite, in_redis in zip(*histories, strict=True):
        assert in_sqlite == in_redis


def test_a_copy_through_redis_and_back_holds_the_same(redis, opener, tmp_path):
    first, second, third = map(opener, (tmp_path / "first", redis.url, tmp_path / "third"))
    list(history(first, 1))
    first.commit("c", None, Batch(offers=by_ref(*(entry(*ref) for ref in REFS)), changes=[b"last"]))
    for source, target in ((first, second), (second, third)):
        copy_store(source, target)
        assert [*contents(target)] == [*contents(first)] and target.spaces() == first.spaces()
    with pytest.raises(UserError, match="not empty"):
        copy_store(first, third)


def test_an_unfinished_copy_is_not_taken_for_a_store(location, opener, tmp_path):
    source = opener(tmp_path / "source")
    source.crawlers = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        copy_store(source, opener(location))
    with pytest.raises(StoreError, match="not finished"):
        opener(location)
