"""Crawls real documentation sites whole with the trap policy, which must refuse nothing. Exit code 1 if it does.

python benchmarks/traps.py
"""

import sys

from docsites import DOC_SITES
from trapcrawl import Crawl, files_under

refused = 0
for package, root in DOC_SITES.items():
    if not (root / "index.html").exists():
        sys.exit(f"Run: apt-get install {package}")
    crawl = Crawl(files_under(root), 5000, start="/index.html")
    print(f"{package}: {len(crawl.fetched)} fetched, {len(crawl.ever_refused)} refused")
    refused += len(crawl.ever_refused)
sys.exit(1 if refused else 0)
