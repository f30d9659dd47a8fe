"""Runs crawlers as whole processes, times them, and checks that they found the same pages."""

import json
import os
import resource
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from docsites import Sites

BIN = Path(sys.executable).parent
PEERS = Path(__file__).resolve().parent / "peers"
FEED = "pages.jsonl"
UNPACED = ["-s", "GOOGLEBOTLIKE_MAX_RATE=0"]
PIPELINE = ["-s", 'ITEM_PIPELINES={"pipeline.TidyPipeline": 300}']
Command = list[str | Path]


@dataclass
class Run:
    wall: float
    cpu: float
    sent: int = 0  # bytes, by nginx's log
    pages: set[str] = field(default_factory=set)
    left_out: dict[str, str] = field(default_factory=dict)  # our state for each URL that is not in `pages`


def ours(urls: Sequence[str], *options: str) -> Command:
    same_links = ["--ignore", "nofollow"]  # the peers follow those
    return [BIN / "googlebotlike", "crawl", *urls, "-O", FEED, *same_links, *UNPACED, *PIPELINE, *options]


def scrapy(spider: str, *options: str) -> Command:
    return [BIN / "scrapy", "runspider", PEERS / spider, "-O", FEED, "-L", "WARNING", *PIPELINE, *options]


def stock(urls: Sequence[str], *options: str, spider: str = "stock.py") -> Command:
    return scrapy(spider, "-a", f"urls={','.join(urls)}", *options)


def timed(command: Command, folder: Path) -> Run:
    """CPU time includes the children that the process waited for."""
    # With any proxy variable, even no_proxy, Scrapy reads the whole environment for each request.
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    environment["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""
    environment["PYTHONPATH"] = str(PEERS)
    cpu, started = _children_cpu(), time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    run = Run(time.perf_counter() - started, _children_cpu() - cpu)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    return run


def crawled(command: Command, folder: Path, sites: Sites) -> Run:
    sites.clear_log()
    run = timed(command, folder)
    run.sent = sum(hit.size for hit in sites.log())
    with (folder / FEED).open("rb") as feed:
        # Scrapy reads one link in SQLite's manual, a lone backslash, as "//". Browsers, and we, read "/".
        urls = (json.loads(line)["url"].partition("#")[0] for line in feed)
        run.pages = {url.removesuffix("/") if url.endswith("//") else url for url in urls}
    if command[0] == BIN / "googlebotlike":
        # Our feed leaves out duplicates and soft 404s, and on a second pass what has not changed.
        export = subprocess.check_output([command[0], "export", "--all"], cwd=folder)
        states = {row["url"]: row["state"] for row in map(json.loads, export.splitlines())}
        run.pages |= {url for url, state in states.items() if state in ("indexed", "duplicate", "soft_404")}
        run.left_out = {url: state for url, state in states.items() if url not in run.pages}
    return run


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def tabulate(runs: Mapping[str, Sequence[Run]]) -> dict[str, float]:
    """Print medians, with ratios to the first contender. Returns the wall times."""
    walls = {name: median(run.wall for run in its) for name, its in runs.items()}
    cpus = {name: median(run.cpu for run in its) for name, its in runs.items()}
    print(f"  {'':16}{'wall s':>8}{'CPU s':>8}{'pages':>7}{'MB':>8}{'wall x':>8}{'CPU x':>7}")
    for name, its in runs.items():
        first = next(iter(runs))
        print(
            f"  {name:16}{walls[name]:8.2f}{cpus[name]:8.2f}{len(its[-1].pages):7}{its[-1].sent / 1e6:8.1f}"
            f"{walls[name] / walls[first]:8.2f}{cpus[name] / cpus[first]:7.2f}"
        )
    return walls


def same_pages(runs: Mapping[str, Sequence[Run]]) -> bool:
    """Print how any run's pages differ from the first one's."""
    (first, model), *others = [(name, run) for name, its in runs.items() for run in its]
    unlike = {name: run for name, run in others if run.pages != model.pages}
    for name, run in unlike.items():
        for who, has, lacks in ((first, model, run), (name, run, model)):
            if only := has.pages - lacks.pages:
                why = Counter(lacks.left_out.get(url, "not found") for url in only)
                print(
                    f"  {first} and {name} differ: only {who} has {len(only)}, such as {min(only)} {dict(why)}"
                )
    if others and not unlike:
        print("  All found the same pages.")
    return not unlike


def verdict(what: str, figure: float, *, least: float | None = None, most: float | None = None) -> None:
    met = (least is None or figure >= least) and (most is None or figure <= most)
    target = f"at least {least}" if most is None else f"at most {most}"
    print(f"  {what}: {figure:.2f} (target: {target}) {'met' if met else 'MISSED'}")
