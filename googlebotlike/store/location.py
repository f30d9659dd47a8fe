"""Finds and opens the store that a setting or an option names."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from googlebotlike.errors import StoreError
from googlebotlike.store.base import Store
from googlebotlike.store.sqlite import SqliteStore
from googlebotlike.store.sqlite_file import FILE_NAME

REDIS_SCHEMES = ("redis:", "rediss:", "unix:")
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
    if location.strip().lower().startswith(REDIS_SCHEMES):
        from googlebotlike.store.redis import RedisStore

        return RedisStore(location.strip(), settings or {}, create=create, patience=patience)
    if "://" in location:
        scheme = location.partition("://")[0]
        raise StoreError(f"A {scheme}:// URL is not a store: give a folder or a redis:// URL.")
    folder = Path(location).expanduser()
    if not create and not (folder / FILE_NAME).exists():
        raise StoreError(f"There is no store at {folder}. Crawl first, or name one with --store.")
    return SqliteStore(folder)
