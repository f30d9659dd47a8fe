import gzip
import random
import subprocess
import sys
import tracemalloc
from datetime import datetime
from xml.sax.saxutils import escape

import pytest

from googlebotlike.inputs.sitemaps import MAX_PROBLEMS, MAX_URLS, read_sitemap
from googlebotlike.urls import locate

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
PAGE = "http://a.test/p"


def read(body):
    return read_sitemap("http://a.test/maps/2", body if isinstance(body, bytes) else body.encode())


def urlset(*locs):
    entries = "".join(f"<url><loc>{loc}</loc></url>\n" for loc in locs)
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'


def urls(sitemap):
    return [entry.url for entry in sitemap.pages]


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(f" \n\n{DECLARATION}{urlset(PAGE)}", id="C1 space"),
        pytest.param(f"\ufeff{DECLARATION}{urlset(PAGE)}", id="C1 BOM"),
        pytest.param(urlset(PAGE), id="C2"),
        pytest.param(
            f'<s:urlset xmlns:s="http://www.google.com/schemas/sitemap/0.84"><s:url><i:loc>{PAGE}.png</i:loc>'
            f"<image><loc>{PAGE}.gif</loc></image><s:loc>{PAGE}</s:loc></s:url></s:urlset>",
            id="C4",
        ),
        f"<!-- cached -->{DECLARATION}{urlset(PAGE)}<b>0.2 s</b>",
        f'<?xml version="1.0" encoding="utf-16"?>{urlset(PAGE)}',
        urlset(PAGE).encode("utf-16"),
        urlset(f"\n  <![CDATA[{PAGE}]]>\n"),
        urlset("/p"),
        gzip.compress(urlset(PAGE).encode()[:30]) + gzip.compress(urlset(PAGE).encode()[30:]),
        f"# pages\r\n\r\n{PAGE}",
        f"<rss><channel><link>http://a.test/</link><item><title>\x0b&nbsp;</title><link>{PAGE}</link></item>"
        "</channel></rss>",
        f"<rdf:RDF><channel><link>http://a.test/</link></channel><item><link>{PAGE}</link></item></rdf:RDF>",
        f'<feed><link href="/"/><entry><link rel="edit" href="/e"/><link href="{PAGE}"/></entry></feed>',
    ],
)
def test_every_format_gives_the_page(body):
    sitemap = read(body)
    assert [(entry.url, entry.host, entry.key) for entry in sitemap.pages] == [locate(PAGE)]
    assert (sitemap.recognised, sitemap.problems, sitemap.sitemaps) == (True, [], [])


def test_an_index_lists_sitemaps():
    index = read(
        f"<sitemapindex><sitemap><loc>{PAGE}</loc><lastmod>1970-01-02</lastmod></sitemap></sitemapindex>"
    )
    assert ([(entry.url, entry.lastmod) for entry in index.sitemaps], index.pages) == ([(PAGE, 86400)], [])


@pytest.mark.parametrize(
    "body", ["", " \n", gzip.compress(b""), urlset(), "Not found\nSorry", "<error/>", b"\x1f\x8b!"]
)
def test_an_empty_or_unreadable_file_is_one_problem(body):
    assert (len(read(body).problems), read(body).pages) == (1, [])


@pytest.mark.parametrize("body", [f"<!doctype html>\n{PAGE}\n", f"{DECLARATION}<html>{urlset(PAGE)}</html>"])
def test_an_html_page_is_simply_not_a_sitemap(body):
    sitemap = read(body)
    assert (sitemap.recognised, sitemap.pages, sitemap.problems) == (False, [], [])


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("caf&eacute;-menu", "caf%C3%A9-menu"),
        ("?a=1&copy=2&amp;b=&#233;", "?a=1&copy=2&b=%C3%A9"),
        ("<![CDATA[?a=1&b=&lt;]]>", "?a=1&b=&lt;"),
    ],
)
def test_entities_are_repaired(written, meant):
    assert urls(read(urlset(f"http://a.test/{written}"))) == [f"http://a.test/{meant}"]


@pytest.mark.parametrize(
    "loc",
    [
        b"http://a.test/&what;",
        b"http://a.test/caf\xe9",
        b"a.test/p",
        b"http://[",
        b"/a<br/>b",
        b"/a\nb",
        b"ftp://u:pw@a/",
    ],
)
def test_a_mangled_url_is_skipped_with_a_warning(loc):
    sitemap = read(urlset("BAD", PAGE).encode().replace(b"BAD", loc))
    assert (urls(sitemap), len(sitemap.problems)) == ([PAGE], 1)
    assert "pw" not in sitemap.problems[0]


def test_a_declared_encoding_is_used():
    body = f'<?xml version="1.0" encoding="ISO-8859-2"?>{urlset("/ł")}'.encode("iso-8859-2")
    assert urls(read(body)) == ["http://a.test/%C5%82"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2026-05-09", "2026-05-09T00:00Z"),
        ("2026-05-09T07:15+02:00", "2026-05-09T05:15Z"),
        ("2026-05-09T07:15:00", "2026-05-09T07:15Z"),
        ("2026-05", "2026-05-01T00:00Z"),
        ("2026/5/9 07:15 UTC", "2026-05-09T07:15Z"),
        ("Sat, 09 May 2026 07:15:00 +0200", "2026-05-09T05:15Z"),
        ("last week", None),
        ("05/09/2026", None),
        ("0000-00-00", None),
    ],
)
def test_dates(written, meant):
    (entry,) = read(f"<urlset><url><lastmod>{written}</lastmod><loc>{PAGE}</loc></url></urlset>").pages
    assert entry.lastmod == (meant and datetime.fromisoformat(meant).timestamp())


def test_entities_are_never_expanded(tmp_path):
    (tmp_path / "secret").write_text("hunter2")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    dtd = f'<!DOCTYPE urlset [<!ENTITY e0 "ha">{laughs}<!ENTITY file SYSTEM "{tmp_path}/secret">]>'
    sitemap = read(dtd + urlset("/&e12;", "/&file;", PAGE))
    assert (urls(sitemap), len(sitemap.problems)) == ([PAGE], 2)
    assert "hunter2" not in str(sitemap)


def test_url_limit():
    lines = [f"{PAGE}{n}\n" for n in range(MAX_URLS + 1)]
    assert read("".join(lines[1:])).problems == []
    over = read("".join(lines))
    assert len(over.pages) == MAX_URLS
    assert "limit of 50,000 URLs" in over.problems[0]


@pytest.mark.parametrize(
    ("opening", "filling", "problem"),
    [
        (b"", b" ", "limit of 50 MB"),
        (b"<!--", b"x", "tag or comment"),
        (b"<url><loc>", b"x", "value is over"),
        (b"", b"<a>", "nested over"),
        (b"".join(b"<a%d/>" % n for n in range(2000)), b" ", "different names"),
    ],
    ids=["size", "comment", "value", "depth", "names"],
)
def test_a_bomb_stops_at_a_limit_in_little_memory(opening, filling, problem):
    start = urlset(PAGE).removesuffix("</urlset>").encode() + opening
    body = gzip.compress(start) + gzip.compress(filling * 2**20) * 1000
    tracemalloc.start()
    sitemap = read(body)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert urls(sitemap) == [PAGE]
    assert problem in sitemap.problems[0]
    assert peak < 20 * 2**20


def test_problems_are_bounded_and_the_last_says_why_reading_stopped():
    problems = read(urlset(*["junk"] * 100)[:-3]).problems
    assert len(problems) == MAX_PROBLEMS
    assert "cut short" in problems[-1]


@pytest.mark.parametrize("seed", range(30))
def test_a_cut_anywhere_keeps_whole_urls_from_the_start(seed):
    rng = random.Random(seed)
    written = [f"{PAGE}/{n}?{''.join(rng.choices('aé&<ツ=', k=60))}." for n in range(rng.choice([5, 900]))]
    meant = [locate(url).url for url in written]
    xml = urlset(*map(escape, written)).encode()
    for body in xml, gzip.compress(xml), gzip.compress("\n".join(written).encode()):
        assert urls(read(body)) == meant
        cut = read(body[: rng.randrange(len(body) * 3 // 4, len(body))])
        assert urls(cut) == meant[: len(cut.pages)]
        assert cut.pages
        assert len(cut.problems) == 1


def test_damage_anywhere_never_raises():
    rng = random.Random(1)
    whole = f"{DECLARATION}<urlset><url><loc>{PAGE}</loc><lastmod>2026-05-09T07:15Z</lastmod></url></urlset>"
    for _ in range(3000):
        body = bytearray(whole.encode())
        for _ in range(rng.randint(1, 3)):
            body[rng.randrange(len(body))] = rng.choice([*b"<>&;/:0 ", rng.randrange(256)])
        assert all(url == locate(url).url for url in urls(read(bytes(body))))


def test_a_worker_process_need_not_load_scrapy():
    code = "import sys, googlebotlike.inputs.sitemaps; sys.exit('scrapy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
