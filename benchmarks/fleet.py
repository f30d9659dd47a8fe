"""One worker on Redis against SQLite and scrapy-redis, and the bytes that a URL takes in each store.

Exits with 1 if one spider found different pages on different stores.
"""

import argparse
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import redis
from contenders import UNPACED, Command, Run, crawled, ours, same_pages, stock, tabulate, verdict
from docsites import DOC_SITES, Sites, serve_doc_sites
from frontier import CRAWLER, admit

from googlebotlike.store.location import open_store

SCRAPY_REDIS = [
    *("-s", "SCHEDULER=scrapy_redis.scheduler.Scheduler"),
    *("-s", "DUPEFILTER_CLASS=scrapy_redis.dupefilter.RFPDupeFilter"),
]
ADDON = ["-s", 'ADDONS={"googlebotlike.Addon": 0}', *UNPACED]
URLS_PER_HOST = 1000
PARTS = {"all": "*", "text": "*/documents", "change log": "gbl:changes:*", "cache": "*:records:cache"}


@contextmanager
def serve_redis(folder: Path) -> Iterator[str]:
    """With the persistence that the docs advise."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        "redis-server",
        "--bind",
        "127.0.0.1",
        "--port",
        str(port),
        "--appendonly",
        "yes",
        "--save",
        "",
    ]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not any("Ready to accept" in line for line in server.stdout):
                raise SystemExit("redis-server did not start.")
            yield f"redis://127.0.0.1:{port}"
        finally:
            server.kill()


def memory(client: redis.Redis, pattern: str = "*") -> int:
    return sum(client.memory_usage(key, samples=0) for key in client.scan_iter(pattern, count=1000))


def disk(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.glob("store.sqlite3*"))


def race(sites: Sites, url: str, scratch: Path, repeat: int) -> bool:
    client = redis.from_url(url)
    on_redis = ["-s", f"REDIS_URL={url}", *SCRAPY_REDIS]
    commands: dict[str, Command] = {
        "SQLite": ours(sites),
        "Redis": ours(sites, "--store", url),
        "scrapy-redis": stock(sites, *on_redis),
        "with the add-on": stock(sites, *on_redis, *ADDON),
    }
    runs: dict[str, list[Run]] = {name: [] for name in commands}
    for _ in range(repeat):
        for name, command in commands.items():
            client.flushall()
            folder = Path(tempfile.mkdtemp(dir=scratch))
            # `export` finds the store by the project's settings.
            if name == "Redis":
                (folder / "scrapy.cfg").write_text("[settings]\ndefault = on_redis\n")
                (folder / "on_redis.py").write_text(f"GOOGLEBOTLIKE_STORE = {url!r}\n")
            runs[name].append(run := crawled(command, folder, sites))
            if name == "SQLite":
                in_sqlite = disk(folder / ".googlebotlike") / len(run.pages)
            elif name == "Redis":
                in_redis = {part: memory(client, keys) // len(run.pages) for part, keys in PARTS.items()}
    walls = tabulate(runs)
    verdict("Redis, % of SQLite's speed", 100 * walls["SQLite"] / walls["Redis"], least=70)
    for name in ("Redis", "with the add-on"):
        verdict(f"{name}, times as fast as scrapy-redis", walls["scrapy-redis"] / walls[name], least=1)
    print(f"  bytes per crawled page: SQLite {in_sqlite:.0f}, Redis {in_redis}")
    pairs = (("SQLite", "Redis"), ("scrapy-redis", "with the add-on"))
    agreed = [same_pages({name: runs[name] for name in pair}) for pair in pairs]
    return all(agreed)


def weigh_queue(url: str, scratch: Path, count: int) -> None:
    hosts = [f"www.site-{number}.test" for number in range(max(1, count // URLS_PER_HOST))]
    client = redis.from_url(url)
    client.flushall()
    empty = client.info("memory")["used_memory"]
    for name, location, size in (
        ("SQLite", str(scratch / "queue"), lambda: disk(scratch / "queue")),
        ("Redis", url, lambda: client.info("memory")["used_memory"] - empty),
    ):
        with closing(open_store(location)) as store:
            speed = admit(store, hosts, URLS_PER_HOST)
            queued = sum(1 for _ in store.entries(CRAWLER))
        time.sleep(1)  # Redis gives its buffers back
        print(
            f"  {name}: {size() / queued:.0f} bytes for each of {queued:,} queued URLs, {speed:,.0f} added a second"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", metavar="N", type=int, default=1, help="print the median of N runs")
    parser.add_argument("--sites", type=int, choices=range(1, len(DOC_SITES) + 1), default=len(DOC_SITES))
    parser.add_argument("--urls", metavar="N", type=int, default=500_000, help="how many to queue")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="fleet-") as scratch, serve_redis(Path(scratch)) as url:
        weigh_queue(url, Path(scratch), args.urls)
        with serve_doc_sites(args.sites) as sites:
            return 0 if race(sites, url, Path(scratch), max(1, args.repeat)) else 1


if __name__ == "__main__":
    sys.exit(main())
