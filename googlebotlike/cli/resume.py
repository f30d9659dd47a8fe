"""googlebotlike resume: lift a host's pause, and with --accept let its held events through."""

import argparse
import json

from googlebotlike.cli.options import add_store_options, chosen_crawler, chosen_store
from googlebotlike.indexing.operations import known_host, resume
from googlebotlike.wording import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("host", metavar="HOST", help="as `status` shows it, or any URL on it")
    parser.add_argument(
        "--accept",
        action="store_true",
        help="the site really has changed: emit the events that are held back",
    )
    add_store_options(parser)


def run(args: argparse.Namespace) -> int:
    store = chosen_store(args, create=False)
    crawler = chosen_crawler(store, args)
    host = known_host(store, crawler, args.host)
    held = resume(store, crawler, host, accept=args.accept)
    if args.json:
        print(json.dumps({"crawler": crawler, "host": host, "held": held, "accepted": args.accept}))
    else:
        then = "emits what it finds" if args.accept else "holds them again if the host is as it was"
        print(
            f"Resumed {host}."
            + f" The crawl looks at {counted(held, 'held page')} at once, and {then}." * bool(held)
        )
    return 0
