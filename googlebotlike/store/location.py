"""Finds and opens the store that a setting or an option names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from googlebotlike.errors import StoreError
from googlebotlike.store.base import Store
from googlebotlike.store.sqlite import SqliteStore
from googlebotlike.store.sqlite_file import FILE_NAME
from googlebotlike.urls import redact


def project_folder() -> Path | None:
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / "scrapy.cfg").exists()), None)


def default_location() -> str:
    return str((project_folder() or Path.cwd()) / ".googlebotlike")


def open_store(location: str, settings: Mapping[str, Any] | None = None, *, create: bool = True) -> Store:
    """`settings` holds scrapy-redis's REDIS_ settings."""
    if "://" in location:
        raise StoreError(f"{redact(location)} is not a store: give a folder or a redis:// URL.")
    folder = Path(location).expanduser()
    if not create and not (folder / FILE_NAME).exists():
        raise StoreError(f"There is no store at {folder}. Crawl first, or name one with --store.")
    return SqliteStore(folder)
