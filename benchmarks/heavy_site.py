"""Builds a site of distinct pages from the heavy news and shop pages in ../shared/data/pages."""

import gzip
import random
import zlib
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

PAGES = Path(__file__).resolve().parents[2] / "shared/data/pages"
COPIES = 10
# What would lead off the site, or be obeyed by only some of the crawlers.
UNWANTED = 'base, link[rel~="canonical" i], meta[http-equiv="refresh" i], meta[name="robots" i]'


def build_heavy_site(folder: Path) -> None:
    """Each page is used ten times, with other words in its title and paragraphs, and other links."""
    sources = [gzip.decompress(path.read_bytes()) for path in sorted(PAGES.glob("*.html.gz"))]
    rng = random.Random(1)
    names = [_words(rng, 3).replace(" ", "-") + ".html" for _ in range(COPIES * len(sources))]
    for name, source in zip(names, sources * COPIES, strict=True):
        tree = LexborHTMLParser(source.decode(errors="replace"))
        for node in tree.css(UNWANTED):
            node.decompose()
        for node in tree.css("[href]"):
            if not (href := node.attrs.get("href") or "#").startswith("#"):
                node.attrs["href"] = "/" + names[zlib.crc32((name + href).encode()) % len(names)]
        for node in tree.css("title, h1, p"):
            node.insert_child(" " + _words(rng, 3))
        (folder / name).write_text(tree.html or "", encoding="utf-8")
    links = "".join(f'<li><a href="/{name}">{name}</a>' for name in names)
    (folder / "index.html").write_text(f"<title>All pages</title><ul>{links}</ul>")


def _words(rng: random.Random, count: int) -> str:
    syllables = [consonant + vowel for consonant in "bdklmnprst" for vowel in "aeiou"]
    return " ".join("".join(rng.choices(syllables, k=3)) for _ in range(count))
