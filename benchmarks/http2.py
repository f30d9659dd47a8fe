"""Times one crawl by HTTP/1.1 and by HTTP/2, from nginx with TLS on loopback: python benchmarks/http2.py"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from contenders import Run, crawled, ours, same_pages, tabulate, verdict
from docsites import DOC_SITES, serve_doc_sites

SWITCHES = {"HTTP/1.1": 0, "HTTP/2.0": 1}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", metavar="N", type=int, default=3, help="print the median of N runs")
    parser.add_argument(
        "--sites", type=int, choices=range(1, len(DOC_SITES) + 1), default=len(DOC_SITES), help="default: all"
    )
    args = parser.parse_args()
    runs: dict[str, list[Run]] = {protocol: [] for protocol in SWITCHES}
    with tempfile.TemporaryDirectory() as scratch, serve_doc_sites(args.sites, tls=Path(scratch)) as sites:
        os.environ["SSL_CERT_FILE"] = f"{scratch}/ca.pem"
        for protocol, switch in list(SWITCHES.items()) * max(1, args.repeat):
            command = ours(sites, "-s", f"GOOGLEBOTLIKE_HTTP2={switch}")
            runs[protocol].append(crawled(command, Path(tempfile.mkdtemp(dir=scratch)), sites))
            hits = sites.log()
            seen, connections = Counter(hit.protocol for hit in hits), {hit.connection for hit in hits}
            print(f"  nginx saw {dict(seen)} on {len(connections)} connections")
    walls = tabulate(runs)
    verdict("HTTP/2, times as fast as HTTP/1.1", walls["HTTP/1.1"] / walls["HTTP/2.0"], least=1)
    return 0 if same_pages(runs) else 1


if __name__ == "__main__":
    sys.exit(main())
