"""googlebotlike search: find indexed pages by their words."""

import argparse
import json
import sys

import msgspec

from googlebotlike.cli.options import add_store_options, chosen_crawler, chosen_location
from googlebotlike.errors import UserError
from googlebotlike.search.follow import catch_up
from googlebotlike.search.index import DamagedIndex, index_path, open_index
from googlebotlike.search.results import SearchResult, find_results
from googlebotlike.search.words import terms_of
from googlebotlike.store.location import open_store
from googlebotlike.wording import printable

NOTE_EVERY = 20_000  # pages taken in


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words", metavar="WORDS", nargs="+", help="a page must have them all; '\"a phrase\"' goes in quotes"
    )
    parser.add_argument(
        "-n", "--limit", metavar="N", type=int, default=10, help="results to show; default: 10"
    )
    add_store_options(parser)


def run(args: argparse.Namespace) -> int:
    if not 1 <= args.limit <= sys.maxsize:
        raise UserError("--limit takes a number from 1 up.")
    terms = terms_of(" ".join(args.words))
    location, settings = chosen_location(args)
    store = open_store(location, settings, create=False)
    crawler = chosen_crawler(store, args)

    def search() -> list[SearchResult]:
        with open_index(index_path(location, crawler)) as index:
            catch_up(index, store, crawler, _Progress())
            return find_results(index, store, crawler, terms, args.limit)

    try:
        results = search()
    except DamagedIndex as error:
        print(f"{error} Rebuilding it.", file=sys.stderr)
        results = search()
    if args.json:
        print(json.dumps(msgspec.to_builtins(results)))
    else:
        print("\n\n".join(map(_shown, results)) or "No indexed page matches.")
    return 0


class _Progress:
    def __init__(self) -> None:
        self._pages = 0

    def __call__(self, more: int) -> None:
        before, self._pages = self._pages, self._pages + more
        if before // NOTE_EVERY < self._pages // NOTE_EVERY:
            print(f"Bringing the index up to date: {self._pages:,} pages so far.", file=sys.stderr)


def _shown(result: SearchResult) -> str:
    links = (f"    {link.title[:60]}  {link.url}" for link in result.sitelinks)
    return "\n".join(map(printable, filter(None, (result.title[:200], result.url, result.snippet, *links))))
