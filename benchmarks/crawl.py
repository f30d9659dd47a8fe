"""Times whole crawls side by side, from nginx on loopback: python benchmarks/crawl.py [ROW...]

Rows, each with a project's pipeline on:
  docs      the first crawl of four documentation sites: ours, stock, crawlee and fetch-only
  markdown  the same with Markdown: ours and crawl4ai
  wcxb      1,475 real pages of all kinds, as one site: ours and stock
  floor     a spider that parses nothing: fetch-only, and addon (the same with the add-on)
  addon     a CrawlSpider: stock, addon (with the add-on) and extractor (with our LinkExtractor too)
  second    a second whole pass over the unchanged documentation sites
  startup   `googlebotlike --help`, and a crawl of one page: ours and stock

Exits with 1 if the contenders of a row found different pages.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager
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
from wcxb_site import build_wcxb_site

ROWS = ("docs", "markdown", "wcxb", "floor", "addon", "second", "startup")
CONTENDERS = ("ours", "stock", "crawlee", "crawl4ai", "fetch-only", "addon", "extractor")
ADDON = ["-s", 'ADDONS={"googlebotlike.Addon": 0}', *UNPACED]


class Benchmark:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self._args, self._scratch = args, scratch
        self._listing = scratch / "urls.txt"  # the pages that the first contender found
        self.agreed = True

    def docs(self) -> None:
        with self._doc_sites() as sites:
            commands = {"ours": ours(sites), "stock": stock(sites)}
            commands |= self._peer("crawlee", "crawlee_parsel.py", sites)
            if set(commands) & set(self._args.only):
                commands["fetch-only"] = scrapy("fetch_only.py", "-a", f"listing={self._listing}")
            walls = self._race(commands, sites)
        _speed_up(walls, "ours", "stock", 6)
        _speed_up(walls, "ours", "crawlee", 2)

    def markdown(self) -> None:
        with self._doc_sites() as sites:
            commands = {"ours": ours(sites, "--markdown")} | self._peer("crawl4ai", "crawl4ai_http.py", sites)
            _speed_up(self._race(commands, sites), "ours", "crawl4ai", 10)

    def wcxb(self) -> None:
        build_wcxb_site(root := self._folder())
        with serve_folders([root], directives="charset utf-8;") as sites:
            _speed_up(self._race({"ours": ours(sites), "stock": stock(sites)}, sites), "ours", "stock", 5)

    def floor(self) -> None:
        with self._doc_sites() as sites:
            self._listing.write_text("\n".join(sorted(crawled(ours(sites), self._folder(), sites).pages)))
            plain = scrapy("fetch_only.py", "-a", f"listing={self._listing}")
            walls = self._race({"fetch-only": plain, "addon": plain + ADDON}, sites)
        if len(walls) == 2:
            verdict("% slower with the add-on", 100 * (walls["addon"] / walls["fetch-only"] - 1), most=20)

    def addon(self) -> None:
        extractor = ["-a", "extractor=googlebotlike.linkextractors.LinkExtractor"]
        options = {"stock": [], "addon": ADDON, "extractor": ADDON + extractor}
        with self._doc_sites() as sites:
            commands = {name: stock(sites, *options[name], spider="crawl_spider.py") for name in options}
            walls = self._race(commands, sites)
        _speed_up(walls, "addon", "stock", 1)
        _speed_up(walls, "extractor", "stock", 2.5)

    def second(self) -> None:
        runs: dict[str, list[Run]] = {"first": [], "second": []}
        with self._doc_sites() as sites:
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
                    self._listing.write_text("\n".join(sorted(its[-1].pages)))
        return self._report(runs) if runs else {}

    def _report(self, runs: Mapping[str, list[Run]]) -> dict[str, float]:
        walls = tabulate(runs)
        self.agreed &= same_pages(runs)
        return walls

    def _doc_sites(self) -> AbstractContextManager[Sites]:
        return serve_doc_sites(self._args.sites, held_out=not self._args.tuning_sites)

    def _peer(self, name: str, script: str, sites: Sites) -> dict[str, Command]:
        python, has_it = self._args.peers_python, f"import importlib.metadata as m; m.version('{name}')"
        if subprocess.run([python, "-c", has_it], capture_output=True).returncode:
            print(f"  {name} is skipped: see --peers-python.")
            return {}
        return {name: [python, PEERS / script, FEED, *sites]}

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
        "--peers-python", metavar="PATH", default=sys.executable, help="has crawlee[parsel] and crawl4ai"
    )
    parser.add_argument("--tuning-sites", action="store_true", help="use these for profiling")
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
