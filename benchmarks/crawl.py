"""Times whole crawls side by side, from nginx on loopback: python benchmarks/crawl.py [ROW...]

Rows:
  docs     the first crawl of four documentation sites: ours, stock, crawlee and fetch-only
  heavy    600 heavy news and shop pages: ours and stock
  addon    one unchanged spider: stock, addon (with the add-on) and extractor (with our LinkExtractor too)
  second   a second whole pass over the unchanged documentation sites
  startup  `googlebotlike --help`, and a crawl of one page: ours and stock

Exits with 1 if the contenders of a row found different pages.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from contenders import (
    BIN,
    FEED,
    PEERS,
    UNPACED,
    Command,
    Run,
    crawled,
    ours,
    same_pages,
    scrapy,
    stock,
    tabulate,
    timed,
    verdict,
)
from docsites import DOC_SITES, Sites, serve_doc_sites, serve_folders
from heavy_site import PAGES, build_heavy_site

ROWS = ("docs", "heavy", "addon", "second", "startup")
CONTENDERS = ("ours", "stock", "crawlee", "fetch-only", "addon", "extractor")
ADDON = ["-s", 'ADDONS={"googlebotlike.Addon": 0}', *UNPACED]


class Benchmark:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self._args, self._scratch = args, scratch
        self._listing = scratch / "urls.txt"  # the pages that the first contender found
        self.agreed = True

    def docs(self) -> None:
        with serve_doc_sites(self._args.sites) as sites:
            commands = {"ours": ours(sites), "stock": stock(sites)}
            python = self._args.crawlee_python
            if subprocess.run([python, "-c", "import crawlee"], capture_output=True).returncode:
                print("  Crawlee is skipped: pip install 'crawlee[parsel]', and see --crawlee-python.")
            else:
                commands["crawlee"] = [python, PEERS / "crawlee_parsel.py", FEED, *sites]
            if set(commands) & set(self._args.only):
                commands["fetch-only"] = scrapy("fetch_only.py", "-a", f"listing={self._listing}")
            walls = self._race(commands, sites)
        _speed_up(walls, "ours", "stock", 6)
        _speed_up(walls, "ours", "crawlee", 3.5)
        if {"ours", "fetch-only"} <= walls.keys():
            print(f"  ours takes {walls['ours'] / walls['fetch-only']:.2f} times as long as parsing nothing")

    def heavy(self) -> None:
        if not PAGES.is_dir():
            print(f"  Skipped: {PAGES} is absent.")
            return
        build_heavy_site(root := self._folder())
        with serve_folders([root], directives="charset utf-8;") as sites:
            _speed_up(self._race({"ours": ours(sites), "stock": stock(sites)}, sites), "ours", "stock", 4)

    def addon(self) -> None:
        extractor = ["-a", "extractor=googlebotlike.linkextractors.LinkExtractor"]
        with serve_doc_sites(self._args.sites) as sites:
            options = {"stock": [], "addon": ADDON, "extractor": ADDON + extractor}
            walls = self._race({name: stock(sites, *options[name]) for name in options}, sites)
        if {"stock", "addon"} <= walls.keys():
            verdict("% slower with the add-on", 100 * (walls["addon"] / walls["stock"] - 1), most=5)
        _speed_up(walls, "extractor", "stock", 3)

    def second(self) -> None:
        runs: dict[str, list[Run]] = {"first": [], "second": []}
        with serve_doc_sites(self._args.sites) as sites:
            for _ in range(self._args.repeat):
                folder = self._folder()
                runs["first"].append(crawled(ours(sites), folder, sites))
                runs["second"].append(
                    crawled(ours(sites, "-s", "GOOGLEBOTLIKE_INCREMENTAL=0"), folder, sites)
                )
        _speed_up(self._report(runs), "second", "first", 1)
        verdict("% fewer bytes", 100 * (1 - runs["second"][-1].sent / runs["first"][-1].sent), least=95)

    def startup(self) -> None:
        root = self._folder()
        helps = [timed([BIN / "googlebotlike", "--help"], root) for _ in range(self._args.repeat)]
        verdict("seconds for --help", tabulate({"--help": helps})["--help"], most=0.3)
        (root / "index.html").write_text("<title>One page</title><p>This page has some words, and no links.")
        with serve_folders([root]) as sites:
            walls = self._race({"ours": ours(sites), "stock": stock(sites)}, sites)
        if len(walls) == 2:
            verdict("seconds more than stock for one page", walls["ours"] - walls["stock"], most=0.5)

    def _race(self, commands: Mapping[str, Command], sites: Sites) -> dict[str, float]:
        """Contenders take turns, so that a change in the machine's load falls on all of them."""
        runs: dict[str, list[Run]] = {name: [] for name in commands if name in self._args.only}
        for _ in range(self._args.repeat):
            for name, its in runs.items():
                its.append(crawled(commands[name], self._folder(), sites))
                if name == next(iter(runs)):
                    self._listing.write_text("\n".join(its[-1].pages))
        return self._report(runs) if runs else {}

    def _report(self, runs: Mapping[str, list[Run]]) -> dict[str, float]:
        walls = tabulate(runs)
        self.agreed &= same_pages(runs)
        return walls

    def _folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))


def _speed_up(walls: Mapping[str, float], fast: str, slow: str, target: float) -> None:
    if {fast, slow} <= walls.keys():
        verdict(f"{fast}, times as fast as {slow}", walls[slow] / walls[fast], least=target)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", metavar="ROW", nargs="*", default=ROWS, help="default: all")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=CONTENDERS, help="default: all")
    parser.add_argument("--repeat", metavar="N", type=int, default=1, help="print the median of N runs")
    parser.add_argument(
        "--sites", type=int, choices=range(1, len(DOC_SITES) + 1), default=len(DOC_SITES), help="default: all"
    )
    parser.add_argument(
        "--crawlee-python", metavar="PATH", default=sys.executable, help="a Python that has crawlee[parsel]"
    )
    args = parser.parse_args()
    if args.repeat < 1 or not set(args.rows) <= set(ROWS):
        parser.error(f"--repeat is at least 1, and the rows are: {', '.join(ROWS)}")
    with tempfile.TemporaryDirectory(prefix="crawl-") as scratch:
        benchmark = Benchmark(args, Path(scratch))
        for row in args.rows:
            print(row, flush=True)
            getattr(benchmark, row)()
    return 0 if benchmark.agreed else 1


if __name__ == "__main__":
    sys.exit(main())
