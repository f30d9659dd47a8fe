"""Times inspect, status, search and report on a large made-up store, each as a whole process.

python benchmarks/commands.py [--urls N] [--hosts N] [--store FOLDER]
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from big_store import VOCABULARY, build, host_name

RUNS = 3


def timed(store: Path, *arguments: str) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    started, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "googlebotlike", *arguments, "--store", str(store)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu


def measure(store: Path) -> None:
    home = f"https://{host_name(0)}/"
    commands = {
        "inspect, a known URL": ("inspect", home),
        "inspect, an unknown URL": ("inspect", f"{home}unknown"),
        "status": ("status",),
        "status, one host": ("status", host_name(0)),
        "status --all": ("status", "--all"),
        "search, a rare word": ("search", VOCABULARY[20_000]),
        "search, two common words": ("search", VOCABULARY[100], VOCABULARY[200]),
        "search, a word on every page": ("search", VOCABULARY[0]),
        "search, a home page with sitelinks": ("search", host_name(0)),
    }
    shutil.rmtree(store / "search", ignore_errors=True)
    print("| Command | Seconds | CPU seconds |\n|---|---|---|")
    print("| search, building the whole index | {:.1f} | {:.1f} |".format(*timed(store, "search", "first")))
    report = timed(store, "report", "-o", "-")
    print("| report | {:.1f} | {:.1f} |".format(*report))
    for name, arguments in commands.items():
        clock, cpu = map(median, zip(*(timed(store, *arguments) for _ in range(RUNS)), strict=True))
        print(f"| {name} | {clock:.2f} | {cpu:.2f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=1_000_000)
    parser.add_argument("--hosts", type=int, default=100_000)
    parser.add_argument("--store", type=Path, help="one that big_store.py has built already")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if not args.store:
            build(scratch, args.urls, args.hosts)
        measure(args.store or Path(scratch))
