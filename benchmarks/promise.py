"""Runs the seeded model of the feed's promise, on both stores. Exit code 1 on any breach.

python benchmarks/promise.py [--seeds N] [--first N] [--stores sqlite redis] [--jobs N]
"""

import argparse
import resource
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue

import tools  # noqa: F401
from feed_model import Breach, Trial
from forking import Forker
from redis_server import RedisServer


def try_seed(seed: int, kind: str, forkers: SimpleQueue[Forker]) -> Counter[str]:
    folder, forker = Path(tempfile.mkdtemp(prefix=f"promise-{kind}-{seed}-")), forkers.get()
    with ExitStack() as stack:
        stack.callback(forkers.put, forker)
        store = stack.enter_context(RedisServer(folder)).url if kind == "redis" else folder / "store"
        trial = Trial(seed, folder, store, forker)
        try:
            trial.run()
        except Breach as breach:
            print(f"{kind}, seed {seed}:", *str(breach).splitlines(), flush=True)
            return trial.counts + Counter(breach=1)
    shutil.rmtree(folder)
    print(f"{kind}, seed {seed}: kept", file=sys.stderr, flush=True)
    return trial.counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--stores", nargs="+", choices=("sqlite", "redis"), default=["sqlite", "redis"])
    parser.add_argument("--jobs", type=int, default=8, help="seeds at once; they mostly wait")
    args = parser.parse_args()
    breaches = 0
    with ExitStack() as stack, ThreadPoolExecutor(args.jobs) as pool:
        forkers: SimpleQueue[Forker] = SimpleQueue()
        for _ in range(min(args.jobs, args.seeds)):
            forkers.put(stack.enter_context(Forker()))
        trials = [
            (kind, pool.submit(try_seed, seed, kind, forkers))
            for seed in range(args.first, args.first + args.seeds)
            for kind in args.stores
        ]
        for kind in args.stores:
            counts = sum((trial.result() for store, trial in trials if store == kind), Counter())
            breaches += counts["breach"]
            print(f"{kind}: {args.seeds} seeds, {counts.pop('breach', 0)} with a breach")
            print("   ", ", ".join(f"{name}: {count:,}" for name, count in counts.most_common()), flush=True)
    used = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(f"{sum(usage.ru_utime + usage.ru_stime for usage in used):.0f} CPU-seconds")
    return 1 if breaches else 0


if __name__ == "__main__":
    sys.exit(main())
