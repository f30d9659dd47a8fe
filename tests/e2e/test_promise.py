"""A few short seeds of the model of the feed's promise. benchmarks/promise.py runs many long ones."""

import pytest
from feed_model import Trial
from forking import Forker
from redis_server import RedisServer


@pytest.fixture(scope="module")
def forker():
    with Forker() as forker:
        yield forker


@pytest.mark.parametrize("seed", [14, 23])
def test_the_items_are_the_export_and_in_the_end_the_site(seed, tmp_path, forker):
    Trial(seed, tmp_path, tmp_path / "store", forker, hosts=2, rounds=2).run()


def test_the_promise_holds_on_redis(tmp_path, forker):
    with RedisServer(tmp_path) as redis:
        Trial(20, tmp_path, redis.url, forker, hosts=2, rounds=2).run()


def test_a_run_delivers_what_a_worker_was_replaying_when_it_was_killed(tmp_path, forker):
    """In this story a pipeline fails, the next run is killed in its replay, and a third starts at once."""
    with RedisServer(tmp_path) as redis:
        Trial(44, tmp_path, redis.url, forker, rounds=2).run()
