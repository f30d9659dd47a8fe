"""The pages of WCXB's development set (Murrough Foley, CC BY 4.0), and its score."""

import gzip
import json
import re
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

from googlebotlike.page.analysis import analyse

DATA = Path(__file__).resolve().parents[2] / "shared/data/extraction"


def pages() -> list[dict]:
    """Each has an id, url, type, title, published and main_content."""
    if not DATA.is_dir():
        raise SystemExit(f"Skipped: the pages are not in {DATA}.")
    with gzip.open(DATA / "truth.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


def html_of(page: dict) -> bytes:
    return gzip.decompress((DATA / "html" / f"{page['id']}.html.gz").read_bytes())


def analysed(page: dict, html: bytes, *options):
    """The pages were saved in UTF-8, whatever they declare."""
    return analyse(page["url"] or "http://site.test/", html, "text/html; charset=utf-8", [], [], (), *options)


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def score(text: str, truth: str) -> tuple[float, float, float]:
    """F1, precision and recall over words."""
    found, wanted = Counter(words(text)), Counter(words(truth))
    common = (found & wanted).total()
    if not common:
        return 0.0, 0.0, 0.0
    return 2 * common / (found.total() + wanted.total()), common / found.total(), common / wanted.total()


def by_type(scored: list[tuple[dict, tuple[float, ...]]]) -> dict[str, list[float]]:
    groups = defaultdict(list)
    for page, scores in scored:
        groups["all"].append(scores)
        groups[page["type"]].append(scores)
    return {
        kind: [fmean(column) for column in zip(*rows, strict=True)] for kind, rows in sorted(groups.items())
    }
