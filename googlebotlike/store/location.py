"""Finds and opens the store that a setting or an option names."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from googlebotlike.errors import StoreError
from googlebotlike.store.base import Store
from googlebotlike.store.copying import COPYING, UNFINISHED
from googlebotlike.store.sqlite import SqliteStore
from googlebotlike.store.sqlite_file import FILE_NAME

REDIS_SCHEMES = ("redis:", "rediss:", "unix:", "redis+sentinel:", "rediss+sentinel:")
COMMAND_PATIENCE = 60.0


def project_folder() -> Path | None:
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / "scrapy.cfg").exists()), None)


def default_location() -> str:
    return str((project_folder() or Path.cwd()) / ".googlebotlike")


def open_store(
    location: str,
    settings: Mapping[str, Any] | None = None,
    *,
    create: bool = True,
    patience: Callable[[], float] = lambda: COMMAND_PATIENCE,
) -> Store:
    """`settings` holds scrapy-redis's REDIS_ settings.

    `patience` is asked, while Redis is away, for how many seconds the outage may last.
    """
    store = _open(location, settings or {}, create, patience)
    if store.get(COPYING, [UNFINISHED]):
        store.close()
        raise StoreError("The store is a copy that was not finished. Delete it, and copy again.")
    return store


def portable_location(location: str, settings: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The same store in values that JSON can carry to another process, whatever objects REDIS_PARAMS holds."""
    if not _is_redis(location):
        return location, {}
    from googlebotlike.store.redis_connection import without_objects

    return location, without_objects(location.strip(), settings)


def _is_redis(location: str) -> bool:
    return location.strip().lower().startswith(REDIS_SCHEMES)


def _open(location: str, settings: Mapping[str, Any], create: bool, patience: Callable[[], float]) -> Store:
    if _is_redis(location):
        from googlebotlike.store.redis import RedisStore

        return RedisStore(location.strip(), settings, create=create, patience=patience)
    if "://" in location:
        scheme = location.partition("://")[0]
        raise StoreError(f"A {scheme}:// URL is not a store: give a folder or a redis:// URL.")
    folder = Path(location).expanduser()
    if not create and not (folder / FILE_NAME).exists():
        raise StoreError(f"There is no store at {folder}. Crawl first, or name one with --store.")
    return SqliteStore(folder, may_be_read_only=not create)
