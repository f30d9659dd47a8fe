"""Times PageRank on a made-up web: python benchmarks/pagerank.py [PAGES]

Each page has 30 links, most within its own site of 1,000 pages, which makes the scores settle as slowly as on
the real web. Pages are generated as they are read, so the peak memory is PageRank's own.
"""

import resource
import sys
import time
from collections.abc import Iterator

import numpy as np

from googlebotlike.policy.pagerank import pack_links, pagerank

LINKS = 30
SITE = 1000


def web(pages: int) -> Iterator[tuple[int, bytes]]:
    rng = np.random.default_rng(1)
    keys = rng.integers(2**63, size=pages + SITE)
    weights = [1 / LINKS] * LINKS
    for first in range(0, pages, SITE):
        near = first + (SITE * rng.random((SITE, LINKS)) ** 3).astype(int)
        far = (pages * rng.random((SITE, LINKS)) ** 3).astype(int)
        targets = keys[np.where(rng.random((SITE, LINKS)) < 0.05, far, near)]
        for key, links in zip(keys[first : first + SITE].tolist(), targets.tolist(), strict=True):
            yield key, pack_links(links, weights)


def main() -> None:
    pages = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    seeds = [next(web(pages))[0]]
    started = time.process_time()
    keys, _ = pagerank(web(pages), seeds)
    seconds = time.process_time() - started
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{len(keys):,} pages, {len(keys) * LINKS:,} links: {seconds:.1f} s of CPU, peak {megabytes:.0f} MB"
    )


if __name__ == "__main__":
    main()
