"""`googlebotlike simulate`: compares recrawl policies on a trace of page changes."""

import argparse
from math import nan
from pathlib import Path

import msgspec

from googlebotlike.errors import UserError
from googlebotlike.simulation.replay import compare
from googlebotlike.simulation.trace import SHAPE, read_trace

MAX_DAYS = 36_500


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE", type=Path, help=f"a JSON file like {SHAPE}")
    parser.add_argument(
        "--every",
        metavar="DAYS",
        default="7",
        help="allow as many fetches as would visit each page once in DAYS (default: %(default)s)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")


def run(args: argparse.Namespace) -> int:
    days = _days(args.every)
    outcomes = compare(read_trace(args.trace), days)
    if args.json:
        print(msgspec.json.encode(outcomes).decode())
        return 0
    baseline = outcomes["round_robin"].stale
    print(f"{'policy':<14}{'stale':>9}{'to round_robin':>16}{'fetches':>12}")
    for name, outcome in outcomes.items():
        ratio = f"{outcome.stale / baseline:.2f}" if baseline else "-"
        print(f"{name:<14}{outcome.stale:>9.3%}{ratio:>16}{outcome.fetches:>12,}")
    return 0


def _days(text: str) -> float:
    try:
        days = float(text)
    except ValueError:
        days = nan
    if not 0 < days <= MAX_DAYS:
        raise UserError(
            f"--every takes a number of days above 0 and up to {MAX_DAYS}, like 7 or 0.5, not {text!r}"
        )
    return days
