"""The options that name a store and a crawler, which most commands share."""

import argparse
import os
from typing import Any

from googlebotlike.config import REDIS_SCHEDULER
from googlebotlike.errors import UserError
from googlebotlike.store.base import Store
from googlebotlike.store.location import default_location, open_store, project_folder


def add_store_options(parser: argparse.ArgumentParser, *, json: bool = True) -> None:
    parser.add_argument(
        "--store", metavar="FOLDER|URL", help="default: the project's, or else .googlebotlike"
    )
    parser.add_argument("--crawler", metavar="NAME", help="needed where the store has several")
    if json:
        parser.add_argument("--json", action="store_true", help="print JSON")


def project_settings() -> dict[str, Any]:
    """Inside a Scrapy project, its settings say where the store is."""
    if not (project_folder() or "SCRAPY_SETTINGS_MODULE" in os.environ):
        return {}
    from scrapy.utils.project import get_project_settings

    settings = get_project_settings()
    if settings["SCHEDULER"] == REDIS_SCHEDULER:
        settings.set("GOOGLEBOTLIKE_STORE", "redis://", "addon")
    return {name: settings[name] for name in settings if name.startswith(("GOOGLEBOTLIKE_", "REDIS_"))}


def chosen_location(args: argparse.Namespace) -> tuple[str, dict[str, Any]]:
    settings = {} if args.store and "://" not in args.store else project_settings()
    return args.store or str(settings.get("GOOGLEBOTLIKE_STORE") or default_location()), settings


def chosen_store(args: argparse.Namespace, *, create: bool = False) -> Store:
    return open_store(*chosen_location(args), create=create)


def chosen_crawler(store: Store, args: argparse.Namespace, *, default: str | None = None) -> str:
    """With a default, the crawler need not exist yet."""
    names = store.crawlers()
    if args.crawler:
        # `site` is enough for `googlebotlike.site`.
        matches = [name for name in names if name == args.crawler] or [
            name for name in names if name.endswith(f".{args.crawler}")
        ]
        if len(matches) == 1 or default:
            return matches[0] if len(matches) == 1 else str(args.crawler)
        raise UserError(
            f"The store has no crawler named {args.crawler!r}. It has: {', '.join(names) or 'none'}."
        )
    if len(names) > 1:
        raise UserError(f"The store has several crawlers. Choose one with --crawler: {', '.join(names)}.")
    if not (names or default):
        raise UserError("The store is empty. Crawl first.")
    return names[0] if names else str(default)
