import gzip
import inspect
import random
from html import escape
from pathlib import Path

import pytest
from scrapy.http import HtmlResponse, XmlResponse
from scrapy.linkextractors import LinkExtractor as Stock

from googlebotlike.compat import link_extractor
from googlebotlike.linkextractors import LinkExtractor

SHARED = Path(__file__).resolve().parents[3] / "shared/data/pages"
DOC_SITES = ["postgresql-doc-15/html", "python-django-doc/html", "python3.11/html", "sqlite3"]
PIECES = [
    *("http://", "https://", "HTTP://", "http:", "ftp://", "mailto:", "javascript:", "//", "/", "/", "\\"),
    *("a.test", "b.test", "A.Test:80", "bü.test", "u:p@", "[::1]", "[", ":99999", ":", "@"),
    *("../", "./", ".", "..", "%2e%2e/", "a", "b/", "x.html", "y.PDF", "z.tar.gz", "é", "日本", "%zz", "~"),
    *(";", ";p", "?", "?b=2&a=1", "?q=é", "#", "#top", "#s-1.2", "#_", "#é", "#a b", " ", "\t", "\n", "\x0c"),
]
PLACES = [
    *("http://a.test", "http://a.test/", "https://a.test/d/e/f.html", "https://a.test/d/e/g.html?x=/1/#y/z"),
    *("http://b.test:81/d//e/;p", "http://b.test/d;p/../e;q", "http://u:p@a.test/d/", "file:///d/e.html"),
]
OPTIONS = {
    "allow": [r"a\.test", ["#top", "html$"]],
    "deny": [r"\?", "#s"],
    "allow_domains": ["a.test", ["b.test:81", "b.test"]],
    "deny_domains": ["b.test"],
    "restrict_xpaths": ["//div", ["//p", "//div", "//a"]],
    "restrict_css": ["p", "div > *"],
    "restrict_text": ["one", ["two", "^$"]],
    "tags": ["*", "img", ("a", "img", "x:a"), ("area", "my-link"), (), "{urn:x}a"],
    "attrs": ["*", ("src", "href"), "x:href", ()],
    "deny_tags": ["a"],
    "deny_attrs": ["rel", "href"],
    "canonicalize": [True],
    "unique": [False],
    "strip": [False],
    "process_value": [lambda value: value[-6:], lambda value: None if "b" in value else value],
    "deny_extensions": [(), ["html", "gz"]],
    "schemes": [(), ["ftp", "mailto", "https"]],
}


def outcome(extractor, response):
    try:
        return extractor.extract_links(response)
    except ValueError as error:
        return str(error)


def made_up_page(rng, hrefs):
    def element():
        tag = rng.choice(["a"] * 6 + ["area", "img", "x:a", "my-link"])
        names = rng.sample(["href", "src", "x:href"], rng.randint(0, 1)) or ["href"]
        values = "".join(f' {name}="{escape(rng.choice(hrefs))}"' for name in names)
        rel = rng.choice(["", "", ' rel="nofollow"', ' rel="x,NoFollow"'])
        text = rng.choice(["", "one", " two é", "<b>one</b> two", "<!-- c -->one", "one<![CDATA[two]]>"])
        return f"<{tag}{values}{rel}>{text}</{tag}>"

    base = rng.choice(["", "", f'<base href="{escape(rng.choice(PLACES + hrefs[:8]))}"/>'])
    blocks = "".join(f"<{tag}>{''.join(element() for _ in range(8))}</{tag}>" for tag in ("div", "p", "div"))
    spaces = 'xmlns="http://www.w3.org/1999/xhtml" xmlns:x="urn:x"'
    encoding = rng.choice(["utf-8"] * 4 + ["cp1252", "shift_jis", "utf-16", "utf-16-be"])
    body = f"<html {spaces}><head>{base}</head><body>{blocks}</body></html>"
    kind = rng.choice([HtmlResponse] * 4 + [XmlResponse])
    return kind(rng.choice(PLACES), body=body.encode(encoding, "xmlcharrefreplace"), encoding=encoding)


def test_every_argument_of_scrapys_is_taken_and_tried():
    assert inspect.signature(LinkExtractor) == inspect.signature(Stock)
    assert set(OPTIONS) == set(inspect.signature(Stock).parameters)


@pytest.mark.parametrize("seed", range(4))
def test_made_up_pages_give_scrapys_links_under_any_options(seed):
    rng = random.Random(seed)
    # Few enough to recur on other pages, where an answer remembered wrongly would show.
    hrefs = ["".join(rng.choices(PIECES, k=rng.randint(0, 4))) for _ in range(400)]
    found = 0
    for _ in range(150):
        options = {name: rng.choice(OPTIONS[name]) for name in rng.sample(list(OPTIONS), rng.randint(0, 3))}
        response = made_up_page(rng, hrefs)
        expected = outcome(Stock(**options), response)
        assert outcome(LinkExtractor(**options), response) == expected, (options, response.text)
        found += len(expected)
    assert found > 500


def assert_same_links(pages):
    found = 0
    for url, body in pages:
        response = HtmlResponse(url, body=body)
        expected = Stock().extract_links(response)
        assert LinkExtractor().extract_links(response) == expected, url
        found += len(expected)
    assert found > 100


@pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/data/pages is absent")
def test_news_and_shop_pages_give_scrapys_links():
    paths = sorted(SHARED.glob("*.gz"))
    assert_same_links((f"https://a.test/d/{path.stem}", gzip.decompress(path.read_bytes())) for path in paths)


@pytest.mark.parametrize("site", DOC_SITES)
def test_documentation_gives_scrapys_links(site):
    paths = sorted(Path("/usr/share/doc", site).rglob("*.html"))
    if not paths:
        pytest.skip(f"/usr/share/doc/{site} is absent")
    assert_same_links((f"http://a.test{path}", path.read_bytes()) for path in paths[::40])


def test_pages_share_answers_and_long_links_are_not_kept():
    link_extractor._resolve.cache_clear()
    for number in range(5):
        body = f'<a href="x.html#s{number}"></a><a href="/y"></a><a href="/{"z" * 2000}"></a>'
        response = HtmlResponse(f"http://a.test/d/{number}.html", body=body.encode())
        assert len(LinkExtractor().extract_links(response)) == 3
    assert link_extractor._resolve.cache_info().currsize == 2
