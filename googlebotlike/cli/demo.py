"""googlebotlike demo: the whole product in under a minute, offline."""

import argparse
import shlex
from contextlib import closing
from pathlib import Path

from googlebotlike.cli.report import check_writable
from googlebotlike.demo.server import open_shop
from googlebotlike.demo.tour import Tour
from googlebotlike.demo.workspace import claim_folder, claim_store
from googlebotlike.store.location import open_store
from googlebotlike.urls import redact


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        metavar="FOLDER",
        nargs="?",
        type=Path,
        default=Path("googlebotlike-demo"),
        help="where its store and files go; default: googlebotlike-demo",
    )
    parser.add_argument("-o", dest="output", metavar="FILE", help="the report; default: FOLDER/report.html")
    parser.add_argument("--store", metavar="FOLDER|URL", help="a new or empty store; default: FOLDER/store")
    parser.add_argument("--crawler", metavar="NAME", default="demo", help="default: demo")


def run(args: argparse.Namespace) -> int:
    claim_folder(args.folder)
    report = Path(args.output or args.folder / "report.html").expanduser()
    check_writable(report)
    location = args.store or str(args.folder / "store")
    with closing(open_store(location)) as store, open_shop() as shop:
        claim_store(store, args.crawler)
        tour = Tour(shop, store, location, args.crawler, args.folder)
        tour.first_crawl()
        tour.second_crawl()
        tour.report(report)
    print("\nTry next:")
    for command in (f"inspect {shop.origin}/teas/lapsang", "search smooth earthy tea", "export --all"):
        print(f"   googlebotlike {command} --store {shlex.quote(redact(location))}")
    return 0
