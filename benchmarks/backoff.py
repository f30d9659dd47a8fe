"""A minute against a server that gives 503 above 10 requests a second, with MAX_RATE=100."""

import sys
from collections import deque

from tools import web, workplace


def main() -> int:
    site, recent = web.Site(web.flat_site(3000)), deque()

    def refuse_above_ten(hit):
        recent.append(hit.at)
        while recent[0] <= hit.at - 1:
            recent.popleft()
        return 503 if len(recent) > 10 else None

    site.before = refuse_above_ten
    with workplace() as work:
        work.crawl(site.url, max_rate=100, CLOSESPIDER_TIMEOUT=61)
    minute = [hit for hit in site.log if hit.at < site.log[0].at + 60]
    failed = sum(hit.status == 503 for hit in minute)
    share, served = failed / len(minute), (len(minute) - failed) / 60
    print(f"{share:.1%} of requests failed (target: under 5%); {served:.1f} a second succeeded (target: 6)")
    return int(share >= 0.05 or served < 6)


if __name__ == "__main__":
    sys.exit(main())
