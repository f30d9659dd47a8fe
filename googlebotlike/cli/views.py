"""googlebotlike views: let the pages that people use count for more."""

import argparse
import json

from googlebotlike.cli.options import add_store_options, chosen_crawler, chosen_store
from googlebotlike.cli.submit import SITE_CRAWLER
from googlebotlike.errors import UserError
from googlebotlike.indexing.operations import refs_of
from googlebotlike.indexing.ranking import rank_pages
from googlebotlike.inputs.views import NeedsSite, read_views
from googlebotlike.store.base import Batch, Store
from googlebotlike.store.records import Entry, Lane, Page, Spaces, split_name
from googlebotlike.urls import origin_of
from googlebotlike.wording import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="CSV, as Search Console or an analytics tool exports it")
    parser.add_argument(
        "--site", metavar="URL", help="the site of a file that has paths, where the store has several"
    )
    add_store_options(parser)


def run(args: argparse.Namespace) -> int:
    store = chosen_store(args, create=True)
    crawler = chosen_crawler(store, args, default=SITE_CRAWLER)
    try:
        views = read_views(args.file, args.site)
    except NeedsSite:
        views = read_views(args.file, _only_site(store, crawler, args.file))
    space, hosts = Spaces(crawler).views, {target.host for target in views}
    # A file replaces what was imported for its hosts before.
    batch = Batch(
        records={(space, name): None for name, _ in store.scan(space) if split_name(name)[0] in hosts}
    )
    for target, ref in refs_of(store, crawler, views).items():
        entry = Entry(*ref, Lane.DISCOVERY, 0.0, 0.0, Page(target.url, source="views", depth=1))
        batch.offers[ref] = entry
        batch.records[space, entry.name] = repr(views[target]).encode()
    new = len(views) - len(store.find(crawler, list(batch.offers)))
    store.commit(crawler, None, batch)
    rank_pages(store, crawler)
    total = sum(views.values())
    if args.json:
        print(json.dumps({"crawler": crawler, "urls": len(views), "views": total, "new": new}))
    else:
        print(
            f"Imported {total:,.0f} views of {counted(len(views), 'URL')}."
            + f" Queued {new:,} that the crawl did not know." * bool(new)
        )
    return 0


def _only_site(store: Store, crawler: str, file: str) -> str:
    origins = {origin_of(entry.page.url) for entry in store.entries(crawler) if entry.page.state == "indexed"}
    if len(origins) != 1:
        raise UserError(f"{file} has paths, not URLs. Say which site they belong to with --site URL.")
    return origins.pop()
