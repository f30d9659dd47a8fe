"""googlebotlike forget: remove pages from the store, with a `gone` for each that was indexed."""

import argparse
import json

from googlebotlike.cli.options import add_store_options, chosen_crawler, chosen_store
from googlebotlike.errors import UserError
from googlebotlike.indexing.operations import chosen_pages, forget
from googlebotlike.store.records import Lane
from googlebotlike.wording import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names", metavar="URL|HOST", nargs="*", help="a page, or with no scheme or path a whole host"
    )
    parser.add_argument(
        "--out-of-scope",
        action="store_true",
        help="only indexed pages that allow=, deny= or DEPTH_LIMIT now leave out",
    )
    add_store_options(parser)


def run(args: argparse.Namespace) -> int:
    if not (args.names or args.out_of_scope):
        raise UserError("Name some URLs or hosts, or give --out-of-scope.")
    store = chosen_store(args)
    crawler = chosen_crawler(store, args)
    pages = chosen_pages(store, crawler, args.names) if args.names else store.entries(crawler)
    if args.out_of_scope:
        pages = (entry for entry in pages if entry.lane is Lane.OUT_OF_SCOPE and entry.page.is_indexed)
    removed, gone = forget(store, crawler, pages)
    if args.json:
        print(json.dumps({"crawler": crawler, "forgotten": removed, "gone": gone}))
    else:
        print(
            f"Forgot {counted(removed, 'URL')}."
            + f" The next run emits `gone` for {counted(gone, 'indexed page')}." * bool(gone)
        )
    return 0
