"""Turns a store's URL and scrapy-redis's settings into connections, and names the server without its password."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from redis.backoff import NoBackoff
from redis.exceptions import RedisError
from redis.retry import Retry
from scrapy.settings import Settings
from scrapy_redis.connection import get_redis_from_settings

from googlebotlike.errors import StoreError

# The link waits and retries by itself, in short steps, so that it can be told to stop.
_NO_WAITING = {
    "socket_timeout": 3,
    "socket_connect_timeout": 3,
    "retry_on_timeout": False,
    "retry": Retry(NoBackoff(), 0),
}


def make_connection(location: str, settings: Mapping[str, Any]) -> Any:
    """Not yet connected. A bare `redis://` stands for the server that the settings name."""
    chosen = Settings(dict(settings))
    scheme, _, rest = location.partition(":")
    if location.lower() != "redis://":
        chosen["REDIS_URL"] = f"{scheme.lower()}:{rest}"
    try:
        parameters = chosen.getdict("REDIS_PARAMS") | _NO_WAITING
        if url := chosen["REDIS_URL"]:
            _check(url)
            chosen.setdict({"REDIS_HOST": None, "REDIS_PORT": None})
        chosen["REDIS_PARAMS"] = parameters
        return get_redis_from_settings(chosen).connection_pool.make_connection()
    except ValueError:
        # The library's own message may quote a part of the password.
        raise StoreError(
            "The Redis URL or REDIS_PARAMS cannot be read. Write redis://[USER:PASSWORD@]HOST[:PORT][/NUMBER], "
            "rediss://... or unix:///PATH, and percent-encode any / ? # in the password."
        ) from None
    except (TypeError, ImportError, NameError, RedisError) as error:
        raise StoreError(f"The Redis settings cannot be used: {error}") from None


def _check(url: str) -> None:
    """The library would take a mistyped host for localhost, and a mistyped database for 0."""
    parts = urlsplit(url)
    sound = parts.path if parts.scheme == "unix" else parts.hostname and re.fullmatch(r"/?\d*/?", parts.path)
    if not sound or "@" in parts.fragment or "@" in parts.query.partition("=")[0]:
        raise ValueError


def describe(connection: Any) -> str:
    place = getattr(connection, "path", None) or f"{connection.host}:{connection.port}"
    return f"Redis at {place}" + (f" (database {connection.db})" if int(connection.db or 0) else "")
