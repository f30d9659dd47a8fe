import pytest

from googlebotlike.page.analysis import analyse
from googlebotlike.page.evidence import Block, BlockKind, blocks_of
from googlebotlike.page.model import Options


def read(html, robots=(), **options):
    return analyse(
        "http://a.test/d/", html.encode(), "text/html", list(robots), [], ("x",), Options(**options)
    )


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("10<sup>6</sup> x<sup>n + 1</sup> 1<sup>st</sup> A<sup>®</sup>", "10^6 x^(n + 1) 1st A®"),
        ("<del>$100 </del>$80<s></s>", "~~$100~~ $80"),
        ("<del><p>One</p><p>Two</p></del>", "~~One~~\n~~Two~~"),
        ("<table><tr><th><th>A<th>B<tr><td><p>x<td><td>y<br>z<tr><td><td>", "| A | B\nx | | y z"),
        ("<table><tr><td rowspan=2>a<td colspan=2>b<td>c<tr><td>d<td>e<td>f", "a | b | | c\n| d | e | f"),
        (
            "<table><td>SSO<td><img alt=Yes><td><img src=/i/tick.png><td><i class='fa fa-times'></i>",
            "SSO | Yes | ✓ | ✗",
        ),
        ("<table><td>Left<td><h1>Laid out</h1><p>by a table", "Left\nLaid out\nby a table"),
        ("<p>a<pre>\n  if x:\n\n\ty  =  <b>1</b><br>z\n</pre>b", "a\n  if x:\n\n\ty  =  1\nz\nb"),
        ("<pre><div>one</div><div> two</div></pre>", "one\n two"),
        ("a&#1;b\x04c\x07d", "a b c d"),
    ],
)
def test_the_meaning_of_markup_survives_in_the_text(html, text):
    assert read(html).text == text


def test_blocks_have_their_kinds_and_links():
    page = read(
        "<h1>Kit</h1><pre>a\nb</pre><ul><li>Get <a href='f?utm_source=x' rel=nofollow>the  file</a> here</ul>"
        "<table><td>1<td><a href=//b.test/>2</a> <a href=#top>3</a></table>"
    )
    assert blocks_of(page.text, page.evidence) == [
        Block("Kit", BlockKind.HEADING),
        Block("a", BlockKind.CODE),
        Block("b", BlockKind.CODE),
        Block("Get the file here", BlockKind.ITEM, ("/d/f",)),
        Block("1 | 2 3", BlockKind.ROW, ("http://b.test/",)),
    ]
    assert "Kit" not in page.evidence
    assert blocks_of("a\nb", "") == [Block("a"), Block("b")]


def test_the_digest_covers_link_targets_and_kinds():
    pages = ["<p>Get <a href=/1>it</a>", "<p>Get <a href=/2>it</a>", "<p>Get it", "<pre>Get it"]
    assert len({read(html).digest for html in pages}) == len(pages)


def test_a_link_has_its_text():
    page = read(f"<a href=/1> Two\n words </a><a href=/2><img alt=Map></a><a href=/3>{'x' * 500}</a>")
    assert [link.text for link in page.links] == ["Two words", "Map", "x" * 100]


def test_a_query_is_sent_in_the_charset_of_the_page():
    body = "<a href='/я?q=книги&r=&#9731;'>x</a>".encode("cp1251")
    page = analyse("http://a.test/", body, "text/html; charset=windows-1251", [], [], ("x",))
    assert page.links[0].url == "http://a.test/%D1%8F?q=%EA%ED%E8%E3%E8&r=%26%239731%3B"


def test_selectors_overrule_the_extractor():
    html = "<main><p>Story</p></main><footer><p>Hours</p><p class=x>Gone <a href=/x>link</a></footer>"
    page = read(html, content="footer", remove=(".x",))
    assert (page.text, len(page.links)) == ("Hours", 1)
    assert read(html, content="#absent").text == "Story"


def test_directives_can_be_ignored():
    page = read("<a href=/x rel=nofollow>x</a>", robots=["none"], ignore=("noindex", "nofollow"))
    assert (page.directives.noindex, len(page.links), page.googlebot_directives.noindex) == (False, 1, True)
