import pytest
from redis_server import RedisServer

from googlebotlike.store.location import open_store


@pytest.fixture
def redis(tmp_path):
    with RedisServer(tmp_path / "redis", persistent=True) as server:
        yield server


@pytest.fixture
def opener():
    """Opens stores, and closes them after the test."""
    stores = []

    def open_one(location, *arguments, **options):
        stores.append(open_store(str(location), *arguments, **options))
        return stores[-1]

    yield open_one
    for store in stores:
        store.close()
