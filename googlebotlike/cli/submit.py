"""googlebotlike submit: put URLs at the head of their hosts' queues."""

import argparse
import json

from googlebotlike.cli.options import add_store_options, chosen_crawler, chosen_store
from googlebotlike.indexing.operations import refs_of
from googlebotlike.inputs.seeds import seed_url
from googlebotlike.store.base import Batch
from googlebotlike.store.records import FIRST, Entry, Lane, Page
from googlebotlike.urls import locate
from googlebotlike.wording import counted

SITE_CRAWLER = "googlebotlike.site"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "urls", metavar="URL", nargs="+", help="fetched by the first run that has it in scope"
    )
    add_store_options(parser)


def run(args: argparse.Namespace) -> int:
    located = [locate(seed_url(url)) for url in args.urls]
    store = chosen_store(args, create=True)
    crawler = chosen_crawler(store, args, default=SITE_CRAWLER)
    targets = {ref: target for target, ref in refs_of(store, crawler, located).items()}
    known = store.find(crawler, list(targets))
    batch = Batch()
    for ref, target in targets.items():
        entry = known.get(ref)
        if entry is None:
            batch.offers[ref] = Entry(
                *ref, Lane.DISCOVERY, FIRST, 1.0, Page(target.url, source="submitted", depth=1)
            )
        elif entry.page.request is None and not entry.page.fetches:
            # A person asked for it, so no guess and no guard holds it back.
            batch.patches[ref] = {"source": "submitted", "from_public": False}
        batch.moves[ref] = (Lane.DISCOVERY, FIRST)
    store.commit(crawler, None, batch)
    if args.json:
        print(json.dumps({"crawler": crawler, "submitted": len(targets), "new": len(batch.offers)}))
    else:
        print(f"Queued {counted(len(targets), 'URL')} for {crawler}, {len(batch.offers):,} of them new.")
    return 0
