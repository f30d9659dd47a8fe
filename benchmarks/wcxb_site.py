"""Builds one site of the real pages of WCXB."""

import zlib
from pathlib import Path

import wcxb
from selectolax.lexbor import LexborHTMLParser

# What would lead off the site, or be obeyed by only some of the crawlers.
UNWANTED = 'base, link[rel~="canonical" i], meta[http-equiv="refresh" i], meta[name*="bot" i]'


def build_wcxb_site(folder: Path) -> None:
    """Every link is kept, and leads to another of the pages."""
    pages = wcxb.pages()
    names = [f"{page['type']}-{page['id']}.html" for page in pages]
    for name, page in zip(names, pages, strict=True):
        tree = LexborHTMLParser(wcxb.html_of(page).decode(errors="replace"))
        for node in tree.css(UNWANTED):
            node.decompose()
        for attribute, selector in (("href", "[href]"), ("src", "frame[src], iframe[src]")):
            for node in tree.css(selector):
                if not (link := node.attrs.get(attribute) or "#").startswith("#"):
                    node.attrs[attribute] = "/" + names[zlib.crc32((name + link).encode()) % len(names)]
        (folder / name).write_text(tree.html or "", encoding="utf-8")
    links = "".join(f'<li><a href="/{name}">{name}</a>' for name in names)
    (folder / "index.html").write_text(f"<title>All pages</title><ul>{links}</ul>")
