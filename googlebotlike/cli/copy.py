"""googlebotlike copy: a backup of the whole store, or a move between SQLite and Redis."""

import argparse
from contextlib import closing

from googlebotlike.cli.options import chosen_location, project_settings
from googlebotlike.store.copying import copy_store
from googlebotlike.store.location import open_store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="STORE", help="a new folder, or the URL of an empty Redis database")
    parser.add_argument(
        "--store", metavar="FOLDER|URL", help="what to copy; default: the project's, or else .googlebotlike"
    )


def run(args: argparse.Namespace) -> int:
    with (
        closing(open_store(*chosen_location(args), create=False)) as source,
        closing(open_store(args.target, project_settings() if "://" in args.target else {})) as target,
    ):
        copied = copy_store(source, target)
    print("Copied. " + ", ".join(f"{name}: {count:,}" for name, count in vars(copied).items()))
    return 0
