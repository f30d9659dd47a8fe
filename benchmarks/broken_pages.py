"""A site of 200 pages at the default rate, clean and with a tenth of its pages always giving 500."""

import random
import sys

from tools import web, workplace

PAGES = 200


def main() -> int:
    clean, broken = web.Site(web.flat_site(PAGES)), web.Site(web.flat_site(PAGES))
    failing = random.Random(1).sample([path for path in broken.routes if path != "/"], PAGES // 10)
    broken.routes |= dict.fromkeys(failing, 500)
    with workplace() as work:
        runs = [work.start(site.url, "--store", site.address, max_rate=5) for site in (clean, broken)]
        items = [len(run.wait(timeout=600).items) for run in runs]
    spans = [site.log[-1].at - site.log[0].at for site in (clean, broken)]
    for name, site, count, span in zip(("clean", "broken"), (clean, broken), items, spans, strict=True):
        print(f"{name}: {count} pages from {len(site.log)} requests in {span:.0f} s")
    print(f"{spans[1] / spans[0]:.2f} times as long (target: at most 1.5)")
    return int(items != [PAGES + 1, PAGES + 1 - len(failing)])


if __name__ == "__main__":
    sys.exit(main())
