"""googlebotlike recrawl: make pages due now."""

import argparse
import json

from googlebotlike.cli.options import add_store_options, chosen_crawler, chosen_store
from googlebotlike.errors import UserError
from googlebotlike.indexing.operations import chosen_pages, recrawl
from googlebotlike.wording import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names", metavar="URL|HOST", nargs="*", help="a page, or with no scheme or path a whole host"
    )
    parser.add_argument("--all", action="store_true", help="every page of the crawler")
    parser.add_argument("--deliver", action="store_true", help="emit them again even if they are unchanged")
    add_store_options(parser)


def run(args: argparse.Namespace) -> int:
    if bool(args.names) == args.all:
        raise UserError("Name some URLs or hosts, or give --all.")
    store = chosen_store(args)
    crawler = chosen_crawler(store, args)
    pages = store.entries(crawler) if args.all else chosen_pages(store, crawler, args.names)
    due = recrawl(store, crawler, pages, deliver=args.deliver)
    print(
        json.dumps({"crawler": crawler, "due": due})
        if args.json
        else f"Made {counted(due, 'page')} due for {crawler}."
    )
    return 0
