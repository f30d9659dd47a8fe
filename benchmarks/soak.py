"""A time-compressed continuous crawl of hosts that misbehave, killed at random moments.

The Redis store is behind Sentinel, and its master is killed after three fifths of the time.
"""

import argparse
import random
import signal
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from soak_sites import UnrulySite
from tools import workplace

TIERS = "0.1,0.5,2,5,10,20"  # a day lasts 9.6 s, and the change log is kept for 288 s
SETTLING = 150  # seconds of calm at the end, for pauses to run out and every page to come round
IN_FLIGHT = 0.25  # a request that was already on its way does not break a pause


def sample(pid: int) -> tuple[float, int]:
    """Resident megabytes and open files."""
    resident = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 2**20
    return resident, len(list(Path(f"/proc/{pid}/fd").iterdir()))


def follow_log(work, store: str, seen: dict[str, dict], since: int) -> int:
    for change in work.export("--store", store, "--since", since):
        seen[change["url"]], since = change, change["seq"]
    return since


def wrong_states(sites: list[UnrulySite], last: dict[str, dict]) -> list[str]:
    def is_right(url: str, title: str | None) -> bool:
        item = last.get(url, {"event": "gone"})
        return item["event"] == "gone" if title is None else item.get("title") == title

    return [url for site in sites for url, title in site.final_titles().items() if not is_right(url, title)]


def soak(work, store: str, store_size, seconds: float, fail_over=lambda: None) -> int:
    draw, sites = random.Random(1), [UnrulySite(seed) for seed in range(8)]
    settings = {"store": store, "continuous": 1, "tiers": TIERS, "start_rate": 3, "max_rate": 6}
    settings |= {"cache_size": 1_000_000, "DOWNLOAD_TIMEOUT": 3, "feed": "pages.jsonl"}
    began, logged, since, kills = time.time(), {}, 0, 0
    run, kill_at = work.start(*(site.url for site in sites), **settings), began + draw.uniform(2, 40)
    print("minute  memory MB  open files  store MB  changes  kills", flush=True)
    for tick in range(1, int(seconds) + 1):
        time.sleep(max(0, began + tick - time.time()))
        assert run.popen.poll() is None, run.log
        for site in sites if tick > seconds - SETTLING else ():
            site.calm_down()
        if tick == int(0.6 * seconds) + 10:
            fail_over()
        if tick % 60 == 0:
            since = follow_log(work, store, logged, since)
            memory, files = sample(run.popen.pid)
            print(
                f"{tick // 60:6} {memory:10.0f} {files:11} {store_size() / 2**20:9.1f} {since:8} {kills:6}",
                flush=True,
            )
        # The second half is one life, so that a leak has time to show.
        if time.time() > kill_at and tick < seconds / 2:
            time.sleep(draw.random())
            run.kill()
            run, kills = work.start(*(site.url for site in sites), **settings), kills + 1
            kill_at = time.time() + draw.uniform(2, 60)
    run.popen.send_signal(signal.SIGTERM)
    fed = {item["url"]: item for item in run.wait().items}
    follow_log(work, store, logged, since)
    faults = {
        "disallowed fetches": [path for site in sites for path in site.paths if path.startswith("/private")],
        "broken pauses": [hit.path for site in sites for hit in site.hits_in_pauses(IN_FLIGHT)],
        "final states missing from the change log": wrong_states(sites, logged),
        "final states missing from the feed": wrong_states(sites, fed),
    }
    print(
        f"{sum(len(site.log) for site in sites):,} requests, {sum(len(site.pauses) for site in sites)} pauses"
    )
    for name, found in faults.items():
        print(f"{len(found)} {name}", *found[:5])
    return int(any(faults.values()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", choices=("sqlite", "redis"))
    parser.add_argument("--minutes", type=float, default=20)
    args = parser.parse_args()
    with ExitStack() as stack:
        work = stack.enter_context(workplace())
        if args.store == "sqlite":
            file = work.folder / "store" / "store.sqlite3"
            return soak(work, str(file.parent), lambda: file.stat().st_size, args.minutes * 60)
        from redis_server import sentinel_service

        url, master, replica = stack.enter_context(sentinel_service(work.folder, password="soak"))

        def size() -> int:
            return replica.client.info()["used_memory_dataset"]

        return soak(work, url, size, args.minutes * 60, lambda: master.stop(signal.SIGKILL))


if __name__ == "__main__":
    sys.exit(main())
