import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def parsed(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def anchors(page):
    """As GitHub makes them."""
    tokens = parsed(page)
    headings = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def own_links(page):
    inline = (child for token in parsed(page) for child in token.children or ())
    links = (child.attrs.get("href") or child.attrs.get("src") for child in inline)
    return [link for link in links if link and "://" not in link]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    def is_sound(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in own_links(page) if not is_sound(link)] == []
