"""Precision and recall of the soft-404 policy, beside a plain probe-and-compare baseline.

python benchmarks/soft404.py [--served] [--mistakes] [--quick]
"""

import argparse
import gzip
import random
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import msgspec
from selectolax.lexbor import LexborHTMLParser
from tools import web, workplace

# isort: split
from soft404_driver import ORIGIN, Policy
from soft404_sites import DATA, Serve, Source, honest, ok, sites

from googlebotlike.page.analysis import analyse
from googlebotlike.policy.soft404 import ProbeAnswer
from googlebotlike.urls import locate

MANUALS = ["postgresql-doc-15", "python-django-doc", "python3.11", "sqlite3"]


class Baseline:
    """One probe. A page is missing if it redirects to the same place, or shares 90% of its word pairs."""

    def __init__(self, serve: Serve) -> None:
        self.serve, self.probes = serve, 1
        self.location, self.pairs = self._read("/no-such-page-anywhere")

    def verdict(self, path: str) -> str | None:
        location, pairs = self._read(path)
        if location:
            is_alike = location == self.location
        else:
            is_alike = self.pairs is not None and len(pairs & self.pairs) >= 0.9 * len(pairs | self.pairs)
        return "like the probe" if is_alike and path != "/" else None

    def _read(self, path: str) -> tuple[str | None, set[tuple[str, str]] | None]:
        status, headers, body = self.serve(path)
        if status != 200:
            return headers.get("Location", "").partition("?")[0], None
        tree = LexborHTMLParser(body)
        tree.strip_tags(["script", "style"])
        words = tree.text(separator=" ").split()
        return None, set(pairwise(words))


def score_variations(show_mistakes: bool, step: int) -> bool:
    counts: dict[str, dict[type, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    largest = most_probes = 0
    for site in sites(sorted(DATA.iterdir())[::step]):
        paths = random.Random(site.name + site.variation).sample(list(site.is_missing), len(site.is_missing))
        for kind in (Baseline, Policy):
            detector, count = kind(site.serve), Counter(hosts=1)
            for path in paths:
                verdict, is_missing = detector.verdict(path), site.is_missing[path]
                count.update(
                    flagged=bool(verdict), missing=is_missing, found=is_missing and bool(verdict), urls=1
                )
                if show_mistakes and kind is Policy and bool(verdict) != is_missing:
                    print(f"{site.name}, {site.variation}, {path}: {verdict or 'missed'}")
            count["probes"] = detector.probes
            counts[site.variation][kind].update(count)
        largest = max(largest, len(msgspec.json.encode(detector.known)))
        most_probes = max(most_probes, detector.probes)
    totals = {kind: sum((row[kind] for row in counts.values()), Counter()) for kind in (Policy, Baseline)}
    print(
        "| Variation | Missing | Real | Found | False alarms | Probes a host | Baseline found | Its alarms |"
    )
    print("|---" * 8 + "|")
    for name, row in [*counts.items(), ("all", totals)]:
        ours, plain = row[Policy], row[Baseline]
        print(
            f"| {name} | {ours['missing']} | {ours['urls'] - ours['missing']} | {ours['found']} "
            f"| {ours['flagged'] - ours['found']} | {ours['probes'] / ours['hosts']:.1f} "
            f"| {plain['found']} | {plain['flagged'] - plain['found']} |"
        )
    scores = {kind: (n["found"] / n["flagged"], n["found"] / n["missing"]) for kind, n in totals.items()}
    for kind, (precision, recall) in scores.items():
        print(f"{kind.__name__}: precision {precision:.3f}, recall {recall:.3f}")
    print(f"At most {most_probes} probes and {largest} bytes of state a host")
    return meets_target(*scores[Policy])


def meets_target(precision: float, recall: float) -> bool:
    return precision >= 0.99 and recall >= 0.98


def score_served(show_mistakes: bool, step: int) -> bool:
    """The same variations, each on a loopback address of its own, as judged by one real crawl."""
    with closing(web.Site(address=web.EVERY_LOOPBACK)) as server, workplace() as work:
        hosts = {
            f"127.4.{number // 250}.{number % 250 + 1}:{server.port}": site
            for number, site in enumerate(sites(sorted(DATA.iterdir())[::step]))
        }
        server.before = lambda hit: hosts[hit.headers["Host"]].serve(hit.path)
        cases = {
            locate(f"http://{host}{path}").url: (site, path)
            for host, site in hosts.items()
            for path in site.is_missing
        }
        (work.folder / "seeds.txt").write_text("\n".join(random.Random(0).sample(list(cases), len(cases))))
        # The pages link to real hosts, so nothing but the seeds is allowed.
        work.start("-a", "seeds=seeds.txt", "-a", "allow=^$").wait(timeout=900)
        rows = {row["url"]: row for row in work.export("--all")}
    count: Counter[str] = Counter()
    for url, (site, path) in cases.items():
        state, is_missing = rows[url]["state"], site.is_missing[path]
        flagged = state == "soft_404"
        count.update(flagged=flagged, missing=is_missing, found=is_missing and flagged)
        if show_mistakes and flagged != is_missing:
            print(f"{site.name}, {site.variation}, {path}: {state}, {rows[url]['reason']}")
    precision, recall = count["found"] / count["flagged"], count["found"] / count["missing"]
    print(f"{len(hosts)} hosts, {len(cases)} URLs, {len(server.log)} requests")
    print("States:", dict(Counter(rows[url]["state"] for url in cases).most_common()))
    print(f"{count['found']} of {count['missing']} found, {count['flagged'] - count['found']} false alarms")
    print(f"Served: precision {precision:.3f}, recall {recall:.3f}")
    return meets_target(precision, recall)


def real_collections() -> Iterator[tuple[str, dict[str, bytes]]]:
    for name in MANUALS:
        root = Path("/usr/share/doc", name)
        root = (root / "html").resolve() if (root / "html").is_dir() else root
        yield name, {f"/{file.relative_to(root)}": file.read_bytes() for file in root.rglob("*.html")}
    files = (DATA.parent / "pages").glob("*.gz")
    yield "news and shop pages", {f"/{file.stem}": gzip.decompress(file.read_bytes()) for file in files}


def score_real_pages() -> bool:
    """Every page here is real. Each is judged on an honest host and on one with a soft error page."""
    error_page = Source(min(DATA.iterdir())).not_found
    false_alarms = 0
    for name, bodies in real_collections():
        if not bodies:
            print(f"{name}: skipped, since it is not installed")
            continue
        answers = {
            path: ProbeAnswer(200, analyse(ORIGIN + path, body, "text/html", [], [], ()))
            for path, body in bodies.items()
        }
        for host, serve in (("honest", honest), ("soft", lambda path: ok(error_page))):
            policy = Policy(serve)
            flagged = {path: why for path, answer in answers.items() if (why := policy.verdict(path, answer))}
            start = time.process_time()
            for path, answer in answers.items():
                policy.verdict(path, answer)
            cost = (time.process_time() - start) / len(answers) * 1e6
            print(
                f"{name}, {host} host: {len(answers)} pages, {policy.probes} probes, {cost:.0f} µs a page,",
                end=" ",
            )
            print(f"{len(flagged)} flagged {flagged or ''}")
            false_alarms += len(flagged)
    return not false_alarms


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--served", action="store_true", help="crawl the sites over HTTP, with the command")
    parser.add_argument("--mistakes", action="store_true", help="list each URL that the policy gets wrong")
    parser.add_argument("--quick", action="store_true", help="every fourth site, and no manuals")
    args = parser.parse_args()
    if not DATA.is_dir():
        print(f"Skipped: {DATA} is absent")
        return 0
    step = 4 if args.quick else 1
    if args.served:
        return 0 if score_served(args.mistakes, step) else 1
    return 0 if all([score_variations(args.mistakes, step), args.quick or score_real_pages()]) else 1


if __name__ == "__main__":
    sys.exit(main())
