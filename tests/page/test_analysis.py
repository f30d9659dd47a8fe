import random
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from googlebotlike.page import links as links_module
from googlebotlike.page.analysis import analyse
from googlebotlike.page.model import Directives, PageTooComplex, Refresh
from googlebotlike.urls import locate

URL = "http://a.test/docs/page?x=1"
PROSE = "<p>" + "The harbour wall was rebuilt after the winter storms. " * 15 + "</p>"
HEADLINES = "".join(f'<li><a href="/n/{n}">Another story about topic {n}</a></li>' for n in range(4))


def read(html, content_type="text/html", robots=(), link=(), url=URL):
    body = html if isinstance(html, bytes) else html.encode()
    return analyse(url, body, content_type, list(robots), list(link), ("gblike",))


def urls(page):
    return [link.url for link in page.links]


def test_scrapy_is_not_imported():
    code = "import sys, googlebotlike.page.analysis; sys.exit('scrapy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_blocks_get_lines_and_inline_markup_splits_no_word():
    page = read(
        "<title> A\n title </title><svg><title>icon</title></svg><h1>Head<a href=#>¶</a></h1>"
        "un<b>break</b>able\n"
        "text<div>one</div>two<br>three<table><td>1<td>2</table>"
        "<pre>if x:\n    <i>y</i></pre><script>no</script>"
    )
    assert (page.title, page.heading) == ("A title", "Head")
    assert page.text == "Head\nunbreakable text\none\ntwo\nthree\n1 | 2\nif x:\n    y"


@pytest.mark.parametrize(
    "template",
    [
        "<nav>NOISE</nav>",
        "<footer>NOISE</footer>",
        "<header>NOISE</header>",
        "<aside>NOISE</aside>",
        "<div id=sidebar>NOISE</div>",
        "<div class='x cookieBanner'>NOISE</div>",
        "<div class=ad-slot>NOISE</div>",
        "<span class=view-count>NOISE 12</span>",
        "<ul class=menu><li><a href=/>NOISE</a></ul>",
        "<noscript><p>NOISE</p></noscript><iframe>NOISE</iframe><template>NOISE</template>",
        f"<h3>Related articles</h3><ul><li><a href=/x>NOISE</a></li>{HEADLINES}</ul>",
        f"<ul><li><a href=/x>NOISE in a headline</a></li>{HEADLINES}</ul>",
    ],
)
def test_the_template_is_dropped(template):
    assert read(f"<h1>Wall</h1>{PROSE}{template}").text == read(f"<h1>Wall</h1>{PROSE}").text


@pytest.mark.parametrize(
    "html",
    [
        f"<div class=content-sidebar><h1>KEPT</h1>{PROSE}</div>",
        f"<h1>Wall</h1><div class=sidebar-layout>KEPT{PROSE}</div>",
        f"<header><h1>KEPT</h1></header><main>{PROSE}</main>",
        f"<article><header>KEPT</header>{PROSE}</article>",
        f"<article>{PROSE}<aside>KEPT</aside></article>",
        f"<h1>Cafe</h1>{PROSE}<ul class=menu><li>KEPT soup, 4.50</ul>",
        f"<h1>Mug</h1>{PROSE}<aside><span class=price>KEPT</span></aside>",
        f"<h1>Bike</h1>{PROSE}<div class=ad-price>KEPT</div>",
        f"{PROSE}<section id=cookies>KEPT</section><div class=section id=related-work>KEPT</div>",
        f"{PROSE}<h2>See also</h2><ul><li><a href=/k>KEPT for further reading</a></li>{HEADLINES}</ul>",
        f"<main></main><div>KEPT{PROSE}</div>",
        f"<main role=main>{PROSE}</main><main role=main>KEPT</main>",
        "<h1>For sale</h1>" + "<div class=ad>KEPT, a bicycle in good repair</div>" * 9,
        "<nav><a href=/a>KEPT</a></nav>",
        "<main><h1>Contents</h1><nav><a href=/a>KEPT</a></nav></main>",
        f"<h1>News</h1><ul><li><a href=/k>KEPT as the first story</a></li>{HEADLINES}</ul>",
        f"<script src=app.js></script><noscript><p>KEPT</p>{PROSE}</noscript>",
    ],
)
def test_real_content_is_kept(html):
    assert read(html).text.count("KEPT") == html.count("KEPT")


def test_an_empty_template_has_no_text():
    assert read("<nav><a href=/>Home</a></nav><main></main><footer><a href=/t>Terms</a></footer>").text == ""


@pytest.mark.parametrize(
    ("html", "shell"),
    [
        ("<div id=root></div><script src=a.js></script><noscript>Enable JavaScript</noscript>", True),
        ("<p>Loading…</p><script src=a.js></script>", True),
        ("<p>Acme</p><div id=app> </div><script src=a.js></script>", True),
        ("<h1>Not found</h1><script src=analytics.js></script>", False),
        ("<div></div>", False),
    ],
)
def test_shells(html, shell):
    assert read(html).shell is shell


def test_only_media_in_the_content_counts():
    assert read("<nav><img src=logo></nav><main><video></video></main>").media
    assert not read("<nav><img src=logo></nav><main>Words</main>").media


def test_plain_text_is_not_markup():
    page = read("one <a href=/x>\r\n\r\n  two", "Text/Plain; charset=utf-8", robots=["noindex"])
    assert (page.text, page.links, page.directives.noindex) == ("one <a href=/x>\n  two", [], True)


def test_xhtml_may_close_any_tag_in_place():
    page = read(
        '<html><head><title/><script src="a"/></head><body>text</body></html>', "application/xhtml+xml"
    )
    assert page.text == "text"


def test_a_bom_outranks_the_header():
    assert read("\ufeff<p>żółć", "text/html; charset=ISO-8859-2").text == "żółć"
    assert read("<meta charset=iso-8859-2><p>żółć".encode("iso-8859-2"), "").text == "żółć"


def test_a_bad_link_is_counted_and_the_rest_are_kept():
    page = read(
        '<a href=/1>a</a><a href="http://[your-site">b</a><a href=mailto:x@a.test>c</a><a href=/2>d</a>'
    )
    assert (urls(page), page.bad_links) == (["http://a.test/1", "http://a.test/2"], 1)


def test_only_a_real_base_counts():
    page = read(f"<!-- <base href=/no/> -->{' ' * 5000}<base target=_top><base href=/yes/><a href=n>n</a>")
    assert urls(page) == ["http://a.test/yes/n"]


def test_which_links_are_followed():
    page = read(
        '<a href=/a rel="x,NoFollow">.</a><a href=/b rel="ugc me">.</a><a href=/c rel=sponsored>.</a>'
        "<a name=n></a>"
        "<a href=#top>.</a><a href=/d#1>.</a><a href=/d?utm_source=x>.</a><map><area href=/e></map>"
        "<noscript><a href=/f>.</a></noscript>"
    )
    assert urls(page) == [f"http://a.test/{name}" for name in "def"]


def test_cached_resolution_agrees_with_the_url_standard():
    rng = random.Random(1)
    pieces = ["", " ", "\t", "?q", "a", "..", "/", "//b.test", "http:", "HTTP:", "#f", ".", "\\", "ht\ntp:"]
    for _ in range(2000):
        url = "http://a.test/d/" + rng.choice(["", "p", "q?x=/1", "r/"])
        href = "".join(rng.choices(pieces, k=rng.randint(1, 3)))
        try:
            expected = {locate(href, url).key} - {locate(url).key}
        except ValueError:
            expected = set()
        assert {link.key for link in read(f'<a href="{href}">x</a>', url=url).links} == expected, (href, url)


@pytest.mark.parametrize(
    "html",
    [
        "<nav><a href=/low>Boats</a></nav><p><a href=/high>Boats</a>",
        "<p><a href=/high>Boats</a><p><a href=/low>Boats</a>",
        "<p><a href=/low>Boats</a><h2><a href=/high>Boats</a></h2>",
        "<p><a href=/low>Boats</a><p><a href=/high>Harbour boats</a>",
        "<p><a href=/low>Privacy policy</a><p><a href=/high>Boats</a>",
        "<p><a href=/low></a><p><a href=/high><img alt=Boats></a>",
    ],
)
def test_surfer_weights(html):
    weights = {link.url: link.weight for link in read(f"<title>The harbour</title>{PROSE}{html}").links}
    assert weights["http://a.test/high"] > weights["http://a.test/low"]
    assert sum(weights.values()) == pytest.approx(1)


def test_links_stop_at_the_limit(monkeypatch):
    monkeypatch.setattr(links_module, "MAX_LINKS", 3)
    assert len(read("".join(f"<a href=/{n}>x</a>" for n in range(5))).links) == 3


@pytest.mark.parametrize(
    ("html", "headers", "expected"),
    [
        ("<p><meta name=ROBOTS content='NoIndex'>", [], Directives(noindex=True)),
        ("<meta name=gblike content=none>", [], Directives(noindex=True, nofollow=True)),
        ("<meta name=other content=none>", ["other: noindex, nofollow"], Directives()),
        ("<meta name=robots content='max-image-preview: none, max-snippet:-1'>", [], Directives()),
        ("", ["other: noindex, GBLike: nofollow", "nosnippet"], Directives(nofollow=True, nosnippet=True)),
        ("<meta name=robots content=max-snippet:20>", ["max-snippet: 50"], Directives(max_snippet=20)),
        ("", ["unavailable_after: soon, noindex"], Directives(noindex=True)),
    ],
)
def test_directives(html, headers, expected):
    page = read(f"{html}<a href=/x>x</a>", robots=headers)
    assert page.directives == expected
    assert bool(page.links) is not expected.nofollow


@pytest.mark.parametrize(
    "date",
    [
        "2030-06-25",
        "2030-06-25T02:00:00+02:00",
        "25 Jun 2030",
        "Tue, 25 Jun 2030 00:00:00 GMT",
        "Tuesday, 25-Jun-30 00:00:00 GMT",
        "24 Jun 2030 16:00:00 PST",
    ],
)
def test_unavailable_after(date):
    directives = read("", robots=[f"unavailable_after: {date}, nosnippet"]).directives
    assert directives == Directives(
        nosnippet=True, unavailable_after=datetime(2030, 6, 25, tzinfo=UTC).timestamp()
    )


def test_googlebot_gets_its_own_verdict():
    page = read("<meta name=googlebot content=noindex>")
    assert (page.directives.noindex, page.googlebot_directives.noindex) == (False, True)


def test_canonical():
    assert (
        read("<noscript><img src=p></noscript><link rel=Canonical href=c>").canonical
        == "http://a.test/docs/c"
    )
    assert read("<p>text<link rel=canonical href=c>").canonical is None
    header = '</a,b>; rel=next; title="x, rel=canonical", </c>; rel="canonical"'
    assert read("", link=[header]).canonical == "http://a.test/c"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("0; url=n", Refresh(0, "http://a.test/v2/n")),  # A13
        ("2.5,URL = 'n' ", Refresh(2.5, "http://a.test/v2/n")),
        ("30", None),
        ("30; ", None),
        ("0; url=", None),
        ("0; url=javascript:go()", None),
    ],
)
def test_refresh(content, expected):
    meta = f'<meta content="{content}" http-equiv="refresh">'
    assert read(f'<base href="/v2/">{meta}').refresh == expected
    assert read(f"<noscript>{meta}</noscript>").refresh is None


def test_the_digest_follows_the_content_and_not_the_template():
    assert read("<nav>a</nav><h1>Mug</h1>£5").digest == read("<nav>b</nav><h1>Mug</h1>£5").digest
    assert read("<h1>3 May 2026</h1>").digest != read("<h1>4 May 2026</h1>").digest


def numbered(piece, count):
    return "".join(piece.format(n) for n in range(count))


HARMFUL = {
    "nested": "<div>" * 1_000_000,
    "stray end tags": "<div></x>" * 20_000,
    "ignored end tags": "<span><div></span></div>" * 20_000,
    "long and deep": "<div>" * 9000 + "<p>x" * 30_000,
    "copied formatting": "<p>" + numbered("<b a={}>", 150) + "<p>x" * 20_000,
    "attributes": "<a " + numbered("a{} ", 50_000) + ">",
}


@pytest.mark.parametrize("name", HARMFUL)
def test_harmful_markup_is_refused(name):
    with pytest.raises(PageTooComplex):
        read(HARMFUL[name])


@pytest.mark.parametrize("row", ["<tr><td><font color=red><a name=x><b>x<td><span>y", "<dt>x<dd><p>y"])
def test_sloppy_markup_is_read(row):
    assert len(read("<table>" + row * 11_000).text.replace("|", "").split()) == 22_000


def test_any_tag_soup_is_read():
    rng = random.Random(2)
    tags = [
        "p",
        "a",
        "nav",
        "main",
        "h1",
        "pre",
        "ul",
        "li",
        "table",
        "td",
        "svg",
        "title",
        "noscript",
        "frameset",
        "video",
        "select",
        "template",
        "aside",
        "body",
        *"tr th del sup br img li button option datalist desc math canvas iframe selectedcontent".split(),
    ]
    pieces = [
        *(f"<{tag}>" for tag in tags),
        *(f"</{tag}>" for tag in tags),
        "<a href=x>",
        "<div class=ad>",
        "<span class=view-count>1",
        "<td rowspan=2 colspan=2>",
        "<!--$?--><template id=B:0></template>",
        "<div hidden id=S:0>",
        "a b",
        "\0",
    ]
    for _ in range(1500):
        page = read("".join(rng.choices(pieces, k=25)).encode() + rng.randbytes(3))
        assert "\0" not in page.text + page.title + page.heading
        assert bool(page.sketch) == bool(page.text)


def test_a_page_with_very_many_tags_is_read_whole_in_pieces():
    rows = "".join(f"<p>row {number}</p><script>'<p>no</p>'</script>" for number in range(40_000))
    body = f'<title>Rows</title><base href="/b/"><a href="first">1</a>{rows}<a href="last">2</a>'.encode()
    page = analyse("http://a.test/", body, "text/html", [], [], ("gblike",))
    assert page.text.split("\n")[1:-1] == [f"row {number}" for number in range(40_000)]
    assert [link.url for link in page.links] == ["http://a.test/b/first", "http://a.test/b/last"]
    assert page.title == "Rows" and round(sum(link.weight for link in page.links), 9) == 1
