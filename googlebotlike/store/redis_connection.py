"""Turns a store's URL and scrapy-redis's settings into connections, and names the server without its password."""

import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from redis import Sentinel, SentinelConnectionPool, SSLConnection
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
    "retry": Retry(NoBackoff(), 0),
}
_SENTINEL_URL = re.compile(r"(rediss?)\+sentinel://([^/?#]*@)?([^/?#@]+)/([^/?#@]+)(.*)", re.IGNORECASE)
_SENTINEL_PORT = 26379
_NEEDED_TO_CONNECT = re.compile(r"host|port|db|username|password|protocol|ssl_\w+")


def make_connection(location: str, settings: Mapping[str, Any]) -> Any:
    """Not yet connected. A bare `redis://` stands for the server that the settings name."""
    pool = _pool(location, settings)
    try:
        return pool.connection_class(**pool.connection_kwargs | _NO_WAITING)
    except (TypeError, RedisError) as error:
        raise StoreError(f"The Redis settings cannot be used: {error}") from None


def without_objects(location: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings of plain values with which the same location reaches the same server, as the same user."""
    pool, url = _pool(location, settings), _url_of(location, settings)
    options = dict(pool.connection_kwargs)
    if provider := options.get("credential_provider"):
        *user, password = provider.get_credentials()
        options |= {"username": user[0] if user else None, "password": password}
    plain = _plain_options(options)
    if isinstance(pool, SentinelConnectionPool):
        plain["sentinel_kwargs"] = _plain_options(pool.sentinel_manager.sentinel_kwargs)
    elif not url:
        plain |= {
            "ssl": issubclass(pool.connection_class, SSLConnection),
            "unix_socket_path": options.get("path"),
        }
    return {"REDIS_URL": url, "REDIS_PARAMS": plain}


def _plain_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value if isinstance(value, int) else os.fsdecode(value)
        for name, value in options.items()
        if _NEEDED_TO_CONNECT.fullmatch(name) and isinstance(value, int | str | bytes | os.PathLike)
    }


def _url_of(location: str, settings: Mapping[str, Any]) -> str | None:
    scheme, _, rest = location.partition(":")
    return settings.get("REDIS_URL") if location.lower() == "redis://" else f"{scheme.lower()}:{rest}"


def _pool(location: str, settings: Mapping[str, Any]) -> Any:
    chosen, url = Settings(dict(settings)), _url_of(location, settings)
    try:
        parameters = chosen.getdict("REDIS_PARAMS")
        if sentinel := _SENTINEL_URL.fullmatch(url or ""):
            scheme, user, addresses, service, rest = sentinel.groups("")
            url = f"{scheme}://{user}master{rest}"  # only for its options
        if url:
            _check(url)
            chosen.setdict({"REDIS_HOST": None, "REDIS_PORT": None})
        chosen.setdict({"REDIS_URL": url, "REDIS_PARAMS": parameters})
        pool = get_redis_from_settings(chosen).connection_pool
        return _through_sentinels(pool, addresses, service) if sentinel else pool
    except ValueError:
        # The library's own message may quote a part of the password.
        raise StoreError(
            "The Redis URL or REDIS_PARAMS cannot be read. Write redis://[USER:PASSWORD@]HOST[:PORT][/NUMBER], "
            "rediss://..., unix:///PATH or redis+sentinel://[USER:PASSWORD@]HOST[:PORT],.../SERVICE[/NUMBER], "
            "and percent-encode any / ? # in the password."
        ) from None
    except (TypeError, ImportError, NameError, RedisError) as error:
        raise StoreError(f"The Redis settings cannot be used: {error}") from None


def _through_sentinels(direct: Any, addresses: str, service: str) -> SentinelConnectionPool:
    """Each time that it connects, a connection of this pool asks the sentinels for the master."""
    secure = issubclass(direct.connection_class, SSLConnection)
    options = {
        name: value for name, value in direct.connection_kwargs.items() if name not in ("host", "port")
    }
    own = {name: value for name, value in options.items() if name.startswith("ssl_")}
    own |= options.pop("sentinel_kwargs", {}) | {"ssl": secure, **_NO_WAITING}
    own |= {
        name: value for name in ("username", "password") if (value := options.pop(f"sentinel_{name}", None))
    }
    places = [urlsplit(f"//{address}") for address in addresses.split(",")]
    if not all(place.hostname for place in places):
        raise ValueError
    sentinels = Sentinel([(p.hostname or "", p.port or _SENTINEL_PORT) for p in places], sentinel_kwargs=own)
    return SentinelConnectionPool(service, sentinels, ssl=secure, **options)  # type: ignore[no-untyped-call]


def _check(url: str) -> None:
    """The library would take a mistyped host for localhost, and a mistyped database for 0."""
    parts = urlsplit(url)
    sound = parts.path if parts.scheme == "unix" else parts.hostname and re.fullmatch(r"/?\d*/?", parts.path)
    if not sound or "@" in parts.fragment or "@" in parts.query.partition("=")[0]:
        raise ValueError


def describe(connection: Any) -> str:
    if service := getattr(getattr(connection, "connection_pool", None), "service_name", None):
        place = f"the Sentinel service {service}"
    else:
        place = getattr(connection, "path", None) or f"{connection.host}:{connection.port}"
    return f"Redis at {place}" + (f" (database {connection.db})" if int(connection.db or 0) else "")
