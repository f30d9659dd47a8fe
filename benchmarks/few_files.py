"""1,200 hosts that keep connections open, under a hard limit of 1,024 open files."""

import argparse
import resource
import sys
import time
from collections import Counter

from tools import web, workplace


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=1200)
    parser.add_argument("--files", type=int, default=1024)
    args = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    def page(hit):
        time.sleep(0.2)
        return web.page(hit.headers["Host"] + hit.path, "/a", "/b")

    site = web.Site(dict.fromkeys(("/", "/a", "/b"), page), address=web.EVERY_LOOPBACK)
    with workplace() as work:
        (work.folder / "seeds.txt").write_text(
            "".join(f"http://127.62.{n // 250}.{n % 250 + 1}:{site.port}/\n" for n in range(args.hosts))
        )
        limited = f"import os, resource, sys; resource.setrlimit(resource.RLIMIT_NOFILE, ({args.files},) * 2); os.execv(sys.executable, [sys.executable, '-m', 'googlebotlike', *sys.argv[1:]])"
        started = time.time()
        run = work.launch("python", "-c", limited, "crawl", "-a", "seeds=seeds.txt").wait(timeout=600)
        pages, states = len(run.items), Counter(row["state"] for row in work.export("--all"))
        print(
            f"{pages:,} of {3 * args.hosts:,} pages in {time.time() - started:.0f} s, from {site.pages.total():,} requests; {dict(states)}"
        )
    return int(pages != 3 * args.hosts)


if __name__ == "__main__":
    sys.exit(main())
