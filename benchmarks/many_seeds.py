"""CPU until the first page with a million seeds, in a new store and on a restart."""

import argparse
import signal
from contextlib import closing

from tools import web, workplace
from usage import cpu_seconds, resident_megabytes

from googlebotlike.store.location import open_store
from googlebotlike.store.records import Lane


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1_000_000)
    parser.add_argument("--hosts", type=int, default=10)
    args = parser.parse_args()
    site = web.Site(
        address=web.EVERY_LOOPBACK, default=lambda hit: web.page(hit.path) if "/title" in hit.path else 404
    )
    hosts = [f"127.{60 + n // 62500}.{n // 250 % 250}.{n % 250 + 1}:{site.port}" for n in range(args.hosts)]
    with workplace() as work:
        seeds = (
            f"http://{hosts[n % len(hosts)]}/articles/{n}/title-of-usual-length\n" for n in range(args.seeds)
        )
        (work.folder / "seeds.txt").write_text("".join(seeds))
        for name in ("a new store", "a restart"):
            site.log.clear()
            run = work.start("-a", "seeds=seeds.txt", max_rate=5)
            web.wait_for(lambda: any("/title" in hit.path and hit.status == 200 for hit in site.log), 600)
            print(f"{name}: the first page after {cpu_seconds(run.popen.pid):.1f} s of CPU", flush=True)
            if name == "a new store":
                with closing(open_store(str(work.folder / ".googlebotlike"), create=False)) as store:
                    lanes = (Lane.DISCOVERY, Lane.TAKEN, Lane.REFRESH)
                    web.wait_for(
                        lambda lanes=lanes: (
                            sum(sum(store.count("googlebotlike.site", hosts, lane)) for lane in lanes)
                            >= args.seeds
                        ),
                        600,
                    )
                pid = run.popen.pid
                print(
                    f"  all are stored after {cpu_seconds(pid):.1f} s, with {resident_megabytes(pid):.0f} MB in use"
                )
            run.popen.send_signal(signal.SIGINT)
            run.popen.wait()


if __name__ == "__main__":
    main()
