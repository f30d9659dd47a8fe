"""googlebotlike inspect: the whole story of one URL."""

import argparse
import json

from googlebotlike.cli.options import add_store_options, chosen_crawler, chosen_store
from googlebotlike.explain.story import Story
from googlebotlike.explain.topics import as_facts, as_text
from googlebotlike.inputs.seeds import seed_url
from googlebotlike.urls import locate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL", help="known to the crawl or not")
    parser.add_argument(
        "--live",
        action="store_true",
        help="also fetch it now, as the crawler would; the store is not changed",
    )
    add_store_options(parser)


def run(args: argparse.Namespace) -> int:
    typed = seed_url(args.url)
    store = chosen_store(args)
    crawler = chosen_crawler(store, args)
    story = Story(store, crawler, locate(typed))
    topics = story.topics()
    if args.live:
        from googlebotlike.cli.live import fetch_live
        from googlebotlike.explain.live_verdict import live_topic

        outcome = fetch_live(store, crawler, story.settings, typed, story.page.from_public)
        topics.append(live_topic(outcome, story.document, story.evidence, story.was_rendered))
    print(json.dumps(as_facts(topics)) if args.json else as_text(topics))
    return 0
