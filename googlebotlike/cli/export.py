"""googlebotlike export: what the store holds, as JSON Lines or CSV."""

import argparse
import csv
import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec

from googlebotlike.cli.markdown_folder import write_folder
from googlebotlike.cli.options import add_store_options, chosen_crawler, chosen_store
from googlebotlike.errors import UserError
from googlebotlike.spreadsheet import as_text
from googlebotlike.store import listing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--all", action="store_true", help="every known URL, with its state and reason")
    what.add_argument(
        "--links", action="store_true", help="every link, with its anchor text and its target's state"
    )
    what.add_argument("--since", metavar="N", type=int, help="the change log after sequence number N")
    parser.add_argument("--format", choices=("jsonl", "csv"), help="default: jsonl, or by the ending of FILE")
    parser.add_argument(
        "--csv", dest="format", action="store_const", const="csv", help="the same as --format csv"
    )
    parser.add_argument(
        "--markdown", action="store_true", help="add Markdown; with -o FOLDER/, a file a page"
    )
    parser.add_argument("-o", dest="output", metavar="FILE", help="default: standard output")
    add_store_options(parser)


def run(args: argparse.Namespace) -> int:
    store = chosen_store(args)
    crawler = chosen_crawler(store, args)
    if args.output and (args.output.endswith(("/", os.sep)) or os.path.isdir(args.output)):
        if not args.markdown or args.all or args.links or args.format or args.since is not None:
            raise UserError(
                f"{args.output} is a folder, which takes `export --markdown` with no other choice."
            )
        tally = write_folder(listing.indexed_pages(store, crawler, markdown=True), Path(args.output), crawler)
        print(f"{args.output}: {tally.pages:,} in all, {tally.written:,} written, {tally.removed:,} removed")
        return 0
    if args.since is not None:
        if args.since < 0:
            raise UserError("--since takes a sequence number from 0 up.")
        rows = listing.changes_since(store, crawler, args.since, markdown=args.markdown)
    elif args.all or args.links:
        from googlebotlike.report import exports  # NumPy, which the other exports do without

        rows = (exports.all_urls if args.all else exports.all_links)(store, crawler)
    else:
        rows = listing.indexed_pages(store, crawler, markdown=args.markdown)
    as_csv = args.format == "csv" or (not args.format and (args.output or "").lower().endswith(".csv"))
    write_rows(rows, args.output, as_csv=as_csv)
    return 0


def write_rows(rows: Iterator[listing.Row], output: str | None, *, as_csv: bool) -> None:
    with open(output or sys.stdout.fileno(), "wb", closefd=bool(output)) as file:
        if as_csv:
            _write_csv(rows, file)
        else:
            file.writelines(msgspec.json.encode(row) + b"\n" for row in rows)


def _write_csv(rows: Iterator[listing.Row], file: io.BufferedWriter) -> None:
    with io.TextIOWrapper(file, encoding="utf-8", newline="") as text:
        writer = csv.writer(text)
        for number, row in enumerate(rows):
            if number == 0:
                writer.writerow(row)
            writer.writerow(map(_cell, row.values()))


def _cell(value: object) -> object:
    return msgspec.json.encode(value).decode() if isinstance(value, list) else as_text(value)
