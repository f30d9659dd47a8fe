"""Which copy answers whom, and how the store is kept within its limit."""

import random
import time
from functools import partial

import pytest

from googlebotlike.cache import storage
from googlebotlike.cache.lookup import look_up
from googlebotlike.cache.pending import Fetched, Served
from googlebotlike.cache.single_flight import LAPSE, Claims
from googlebotlike.policy.cache import CachedAnswer, CacheRequest, Use, after_answer, after_hit, choose
from googlebotlike.store.sqlite import SqliteStore

ask = partial(CacheRequest, "key", "host", ttl=100)
TAG = [("ETag", '"1"')]


def fetched(by, at=10, copies=(), fields=TAG, body="one", status=200, **more):
    return after_answer(copies, by, CachedAnswer(at, status, fields, body, 50, **more))


@pytest.mark.parametrize(
    ("asking", "now", "use"),
    [
        (ask("b"), 109, Use.SERVE),
        (ask("b"), 110, Use.REVALIDATE),
        (ask("a"), 11, Use.REVALIDATE),
        (ask("b", last_visit=12), 13, Use.REVALIDATE),
        (ask("b", ttl=0), 10, Use.REVALIDATE),
        (ask("b", ttl=0, agent=1), 10, Use.FETCH),
        (ask("b", agent=1, referer=1), 11, Use.SERVE),
        (ask("b", etag='"1"'), 11, Use.CONFIRM),
        (ask("b", etag='"0"'), 11, Use.FETCH),
        (ask("b", etag='"0"', last_visit=5), 11, Use.SERVE),
        (ask("b", from_public=True), 11, Use.FETCH),
        (ask("b", verifies=True), 11, Use.FETCH),
        (ask("b", max_size=49), 11, Use.FETCH),
        (ask("a", is_retry=True), 11, Use.FETCH),
    ],
)
def test_who_gets_a_copy(asking, now, use):
    assert choose(fetched(ask("a")), asking, now).use is use


@pytest.mark.parametrize(
    ("field", "use"),
    [
        (("Cache-Control", "max-age=1"), Use.SERVE),
        (("cache-control", "max-age=60, must-revalidate"), Use.SERVE),
        (("Cache-Control", "public,max-age=0,must-revalidate"), Use.REVALIDATE),
        (("Pragma", "no-cache"), Use.REVALIDATE),
        (("Vary", "*"), Use.FETCH),
        (("X-Access-Key", "x"), Use.FETCH),
        (("Location", "/in?key=x"), Use.FETCH),
        (("Surrogate-Key", "x"), Use.SERVE),
        (("Access-Control-Allow-Credentials", "true"), Use.SERVE),
    ],
)
def test_what_the_server_allows(field, use):
    assert choose(fetched(ask("a"), fields=[*TAG, field]), ask("b"), 20).use is use


def test_a_copy_from_a_clock_that_was_ahead_is_not_fresh_and_gives_way():
    copies = fetched(ask("a"), 1e6)
    assert choose(copies, ask("b"), 20).use is Use.REVALIDATE
    assert choose(fetched(ask("a"), 20, copies, body="two"), ask("b"), 21).copy.body == "two"


def test_a_copy_is_revalidated_once_its_age_is_past_its_lifetime():
    copies = fetched(ask("a"), fields=[*TAG, ("Cache-Control", "s-maxage=60"), ("Age", "55")])
    assert [choose(copies, ask("b"), now).use for now in (14, 15)] == [Use.SERVE, Use.REVALIDATE]
    confirmed = fetched(ask("a", etag='"1"'), 20, copies, status=304)
    assert choose(confirmed, ask("b"), 70).use is Use.SERVE


@pytest.mark.parametrize(
    ("addresses", "is_hit"), [(["8.8.8.8"], True), (["8.8.8.8", "10.0.0.1"], False), ([], False)]
)
def test_only_what_a_public_address_served_reaches_a_link_from_a_public_page(addresses, is_hit):
    store = SqliteStore(None)
    storage.write(store, [Fetched(ask("a"), 10, 200, [], b"body", addresses).edit()], 10**6)
    guarded, seed = look_up(store, [ask("b", from_public=True), ask("b")], None, 11)
    assert (guarded.is_hit, seed.body) == (is_hit, b"body")


def test_a_304_refreshes_only_the_version_that_it_names():
    copies = fetched(ask("a"))
    for etag, use in (('"1"', Use.SERVE), ('"0"', Use.REVALIDATE)):
        after = fetched(ask("b", etag=etag, agent=1), 500, copies, fields=[], body="", status=304)
        assert choose(after, ask("c"), 501).use is use


def test_a_missing_page_loses_its_copy_and_an_outage_does_not():
    copies = fetched(ask("a"))
    assert fetched(ask("a"), 20, copies, status=404) == []
    assert fetched(ask("a"), 20, copies, status=503) == copies


@pytest.mark.parametrize("seed", range(20))
def test_no_crawler_goes_back_in_time_or_misses_a_change(seed):
    chance, copies, version, had = random.Random(seed), [], 0, {}
    for now in range(1, 300):
        version += chance.random() < 0.2
        name = chance.choice("abc")
        asking = ask(name, ttl=30 * (name != "c"), agent=int(name == "a"))
        choice = choose(copies, asking, now)
        checked_at, body = had.get(name, (0, None))
        if choice.use is Use.SERVE:
            assert choice.copy.checked_at > max(checked_at, now - 30)
            had[name] = (choice.copy.checked_at, choice.copy.body)
            copies = after_hit(copies, asking, choice.copy)
        else:
            assert not choice.familiar or choice.copy.body == body
            had[name] = (now, str(version))
            copies = fetched(asking, now, copies, [("ETag", str(version))], str(version))


def stored_bytes(store):
    return sum(len(key) + len(value) for key, value in store.scan(storage.SPACE))


def put(store, pages, limit):
    notes = [
        Fetched(CacheRequest(key, "host", "a", 0), 1, 200, [(b"ETag", [b"1"])], body, None)
        for key, body in pages
    ]
    storage.write(store, [note.edit() for note in notes], limit)


def find(store, key):
    return look_up(store, [CacheRequest(key, "host", "b", 100)], None, 2)[0]


def test_a_body_is_compressed_and_stored_once():
    store, body = SqliteStore(None), random.Random(1).randbytes(20_000) + bytes(500_000)
    for number in range(10):
        put(store, [(f"page {number}", body)], 10**9)
    assert stored_bytes(store) < 25_000 and find(store, "page 9").body == body


def test_the_store_levels_off_and_keeps_what_is_used(tmp_path):
    store, chance, limit, sizes = SqliteStore(tmp_path), random.Random(1), 1_000_000, []
    put(store, [("popular", b"popular"), ("idle", b"idle")], limit)
    for turn in range(300):
        pages = [
            (f"page {chance.randrange(2000)}", chance.randbytes(chance.randrange(8000))) for _ in range(20)
        ]
        put(store, pages, limit)
        storage.write(
            store,
            [Served(CacheRequest("popular", "host", "c", 1), find(store, "popular").choice.copy).edit()],
            limit,
        )
        if turn % 100 == 99:
            assert 0.7 * limit < stored_bytes(store) <= limit
            store.close()
            sizes.append((tmp_path / "store.sqlite3").stat().st_size)
            store = SqliteStore(tmp_path)
    assert sizes[-1] < 1.15 * sizes[0] and sizes[-1] < 2 * limit
    assert find(store, "popular").body == b"popular" and find(store, pages[-1][0]).body == pages[-1][1]
    assert find(store, "idle").choice.use is Use.FETCH


def test_no_validator_is_sent_for_an_evicted_body():
    store, own = SqliteStore(None), [CacheRequest("page", "host", "a", 0)]
    put(store, [("page", b"body")], 10**6)
    assert look_up(store, own, None, 2)[0].choice.use is Use.REVALIDATE
    bodies = [key for key, _ in store.scan(storage.SPACE) if key.startswith("body")]
    store.update(storage.SPACE, bodies, lambda found, now: dict.fromkeys(found))
    assert look_up(store, own, None, 2)[0].choice.use is Use.FETCH


def test_a_newcomer_waits_for_claims_and_outlives_their_holder(monkeypatch):
    store, clock = SqliteStore(None), [1000.0]
    monkeypatch.setattr("time.time", lambda: clock[0])
    first, second = Claims("a", reuses=False), Claims("b", reuses=True)
    assert not first.heartbeat(store, clock[0], claiming=False).needs_claims
    assert not second.heartbeat(store, clock[0], claiming=False).ready
    assert first.heartbeat(store, clock[0], claiming=False).needs_claims
    first.hold_only(store, {"page"})
    first.heartbeat(store, clock[0], claiming=True)
    assert second.heartbeat(store, clock[0], claiming=True).ready
    assert second.take(store, ["page", "other"]) == {"page"}
    clock[0] += LAPSE
    assert not second.heartbeat(store, clock[0], claiming=True).present
    assert not second.take(store, ["page"])


def test_what_has_been_unused_since_a_time_can_be_dropped(monkeypatch):
    store = SqliteStore(None)
    for now, key in ((1000, "old"), (4000, "recent"), (5000, "new")):
        monkeypatch.setattr(time, "time", lambda now=now: now)
        note = Fetched(CacheRequest(key, "host", "a", 100), now, 200, [], key.encode() * 1000, None)
        storage.write(store, [note.edit()], 10**6, unused_since=now - 3600)
    copies, unknown_hosts = storage.read_copies(
        store, [CacheRequest(key, "host", "a", 100) for key in ("old", "recent", "new")]
    )
    assert set(copies) == {"recent", "new"} and not unknown_hosts
    assert sum(key.endswith("+") for key, _ in store.scan(storage.SPACE)) == 2
