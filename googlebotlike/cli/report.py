"""googlebotlike report: the crawl's statistics and findings, as one HTML file or as JSON."""

import argparse
import sys
from pathlib import Path

import msgspec

from googlebotlike.cli.options import add_store_options, chosen_crawler, chosen_store
from googlebotlike.errors import UserError
from googlebotlike.report.facts import gather
from googlebotlike.report.page import render, summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        dest="output",
        metavar="FILE",
        help="- for standard output; default: report.html, or with --json standard output",
    )
    add_store_options(parser)
    parser.epilog = f"Without --crawler, it covers all the store's crawlers. {parser.epilog}"


def run(args: argparse.Namespace) -> int:
    store = chosen_store(args)
    crawlers = (not args.crawler and store.crawlers()) or [chosen_crawler(store, args)]
    output = args.output or ("-" if args.json else "report.html")
    path = Path(output).expanduser()
    check_writable(path)
    facts = gather(store, crawlers)
    as_json = args.json or path.suffix.lower() == ".json"
    content = msgspec.json.encode(facts) + b"\n" if as_json else render(facts).encode()
    if output == "-":
        sys.stdout.buffer.write(content)
    else:
        path.write_bytes(content)
        print(f"Wrote {output}: {summary(facts)}.")
    return 0


def check_writable(path: Path) -> None:
    """Before the work, not after it."""
    if path.is_dir() or not path.parent.is_dir():
        raise UserError(f"{path} cannot be written. Give -o a file in a folder that exists.")
