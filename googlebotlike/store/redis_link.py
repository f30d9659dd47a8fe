"""The line to Redis: runs the operations of redis.lua, each exactly once, and waits while Redis is away."""

import hashlib
import logging
import re
import secrets
import time
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import msgpack
from redis import exceptions

from googlebotlike.errors import StoreError
from googlebotlike.store.base import FORMAT_VERSION
from googlebotlike.store.redis_connection import describe

logger = logging.getLogger(__name__)

_SCRIPT = files(__package__).joinpath("redis.lua").read_bytes()
_SCRIPT_ID = hashlib.sha1(_SCRIPT, usedforsecurity=False).hexdigest()
# Another client's long script or copy, a failover under way, too few replicas, or a disk that Redis cannot
# write. The library takes the code off some messages, and Redis 6 puts a script's name before them.
_PASSING = re.compile(
    r"\b(?:BUSY|LOADING|MASTERDOWN|MISCONF|NOREPLICAS|READONLY|TRYAGAIN|UNBLOCKED)\b|read only replica|MASTER is down"
)
_PAUSE = 0.25
_SLOW_REPLY = 3.0  # after this Redis counts as away
_LOST_REPLY = 30.0  # and after this the connection as broken
_CHUNK = 256 * 1024  # the socket's timeout applies to each, so a large commit may take its time


class RedisLink:
    def __init__(self, connection: Any, store_id: bytes | None = None) -> None:
        self.name = describe(connection)
        self.store_id = store_id
        self.patience: Callable[[], float] = lambda: 0.0  # how many seconds an outage may last
        self.on_lost_writes: Callable[[], None] = lambda: None
        self._connection = connection
        self._client = secrets.token_hex(8)
        self._number = self._confirmed = 0
        self._away_since: float | None = None
        self._fault: str | None = None

    def open(self, *, create: bool) -> None:
        if create:
            self.refuse_eviction()
        version, self.store_id = self.call("open", FORMAT_VERSION, create and secrets.token_hex(8))
        if not version:
            raise StoreError(f"{self.name} holds no store. Crawl first, or name one with --store.")
        if int(version) > FORMAT_VERSION:
            raise StoreError(
                f"The store in {self.name} has format {int(version)}, newer than the {FORMAT_VERSION} that "
                "this release reads. Upgrade googlebotlike."
            )

    def refuse_eviction(self) -> None:
        try:
            lines = self._ask("INFO", "memory").decode().split()
        except exceptions.ResponseError:
            return  # some hosted services keep INFO to themselves
        facts = dict(line.split(":", 1) for line in lines if ":" in line)
        if facts.get("maxmemory", "0") != "0" and facts.get("maxmemory_policy", "").startswith("allkeys"):
            raise self._fail(
                f"{self.name} evicts keys when it is full (maxmemory-policy {facts['maxmemory_policy']}), "
                "which loses URLs. Set maxmemory-policy to noeviction."
            )

    def call(self, operation: str, *arguments: Any) -> Any:
        """Lua has no place for None in a list, so False stands for it both ways. Text returns as bytes."""
        self._number += 1
        order = [operation, self.store_id or False, self._client, self._number, self._confirmed, arguments]
        packed = msgpack.packb(order, use_bin_type=False)
        try:
            try:
                self._confirmed, reply = self._ask("EVALSHA", _SCRIPT_ID, 0, packed)
            except exceptions.NoScriptError:
                self._confirmed, reply = self._ask("EVAL", _SCRIPT, 0, packed)
        except exceptions.ResponseError as error:
            if not str(error).startswith("BEHIND"):
                raise self._fail(self._explain(error)) from None
            logger.warning("%s has lost its latest writes. That work is done again.", self.name)
            self._confirmed = 0
            self.on_lost_writes()
            return self.call(operation, *arguments)
        return msgpack.unpackb(reply, raw=True)

    def close(self) -> None:
        self._connection.disconnect()

    def _explain(self, error: exceptions.ResponseError) -> str:
        if str(error).startswith("EMPTIED"):
            return f"{self.name} has lost the store: it was flushed, or restarted without persistence (appendonly yes)."
        if "maxmemory" in str(error):
            return f"{self.name} is full. Raise its maxmemory and run again. Nothing is lost."
        return f"{self.name} cannot be used: {error}"

    def _ask(self, *command: Any) -> Any:
        while self._fault is None:
            asked_at = time.monotonic()
            try:
                reply = self._exchange(command)
            except exceptions.AuthenticationError:
                raise self._fail(f"{self.name} wants another user name or password.") from None
            except (exceptions.ConnectionError, exceptions.TimeoutError, exceptions.ResponseError) as error:
                if isinstance(error, exceptions.ResponseError) and not _is_passing(error):
                    raise
                self._connection.disconnect()
                self._bear(str(error).rstrip("."), asked_at)
                time.sleep(_PAUSE)
            except (exceptions.RedisError, ValueError, OSError):
                raise self._fail(f"{self.name} does not answer as Redis does.") from None
            else:
                if self._away_since is not None:
                    logger.info("%s is back after %.0f s.", self.name, time.monotonic() - self._away_since)
                    self._away_since = None
                return reply
        raise StoreError(self._fault)

    def _exchange(self, command: tuple[Any, ...]) -> Any:
        connection, asked_at = self._connection, time.monotonic()
        connection.connect()  # sending would connect too, but without asking Sentinel where to
        whole = b"".join(connection.pack_command(*command))
        connection.send_packed_command([whole[at : at + _CHUNK] for at in range(0, len(whole), _CHUNK)])
        # Counted in steps, so that a pause of this process is not taken for one of Redis.
        waited = 0.0
        while not connection.can_read(_PAUSE):
            waited += _PAUSE
            if waited > _LOST_REPLY:
                raise exceptions.TimeoutError("no reply")
            if waited > _SLOW_REPLY:
                self._bear("no reply", asked_at)
        return connection.read_response(disable_decoding=True)

    def _bear(self, cause: str, since: float) -> None:
        is_news = self._away_since is None
        self._away_since = self._away_since or since
        if time.monotonic() - self._away_since >= self.patience():
            raise self._fail(f"{self.name} cannot be reached ({cause}).") from None
        if is_news:
            logger.warning("%s is away (%s). Waiting for it.", self.name, cause)

    def _fail(self, message: str) -> StoreError:
        """For good: no later write may land without the one that failed."""
        self._fault = message
        self._connection.disconnect()
        return StoreError(message)


def _is_passing(error: exceptions.ResponseError) -> bool:
    return isinstance(error, exceptions.TryAgainError) or bool(_PASSING.search(str(error)))
