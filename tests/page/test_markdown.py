import random
from html import escape

import pytest
from markdown_it import MarkdownIt

from googlebotlike.page.analysis import analyse
from googlebotlike.page.model import Options

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PARSER.validateLink = lambda url: True  # so that it hides none of our faults


def read(html, content_type="text/html", markdown=True):
    return analyse("http://a.test/d/", html.encode(), content_type, [], [], (), Options(markdown=markdown))


def tokens(markdown):
    return [token for block in PARSER.parse(markdown) for token in [block, *(block.children or ())]]


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<h1>One</h1><h3><div>C #</div></h3><p>a<br>b", "# One\n\n### C \\#\n\na  \nb"),
        ("<b>Note: </b>a <em>snake_case</em> <code>x`y</code>", "**Note:** a *snake_case* `` x`y ``"),
        ("10<sup>6</sup> <del>$100</del> $80", "10^6 ~~$100~~ $80"),
        ("<ul><li>a<ol><li>b<li><p>c<p>d</ol><li>e</ul>f", "- a\n  1. b\n  2. c\n\n     d\n- e\n\nf"),
        ("<ol start=9><li>a<li>b</ol><blockquote><p>c<p>d</blockquote>", "9. a\n10. b\n\n> c\n>\n> d"),
        ("<pre><code class=language-py>if x:\n\n  ```</code></pre>", "````py\nif x:\n\n  ```\n````"),
        (
            "<table><tr><th><th>A<tr><td>x|y<td><td><b>1</b>",
            "|  | A |  |\n| --- | --- | --- |\n| x\\|y |  | **1** |",
        ),
        ("Go!<a href='p (1)#s'>there </a>now", "Go\\![there](http://a.test/d/p%20%281%29#s) now"),
        ("<code><a href=/f>f()</a></code>", "[`f()`](http://a.test/f)"),
        ("<a href=/c><h2>Card</h2>Text</a>", "## [Card](http://a.test/c)\n\n[Text](http://a.test/c)"),
        (
            "<p>a<p><img src=m.png alt=Map><p>b<nav><img src=l alt=Logo>x</nav>",
            "a\n\n![Map](http://a.test/d/m.png)\n\nb",
        ),
        ("<a href='javascript:go()'>Go</a> <img src='data:,x' alt=Dot>", "Go Dot"),
        ("<p>1. &lt;b&gt; [x](y) &amp;amp; R&amp;D now", "1\\. \\<b> \\[x\\](y) \\&amp; R&D now"),
    ],
)
def test_markup_becomes_markdown(html, markdown):
    assert read(html).markdown == markdown


def test_other_documents_have_markdown_too():
    assert read("```\n<i>\n```\n<i>", "text/markdown").markdown.endswith("````\n\n\\<i>")
    assert read("# not a heading", "text/plain").markdown == "\\# not a heading"


def test_text_stays_text_and_markdown_changes_nothing_else():
    rng = random.Random(3)
    tags = "p b i code pre ul ol li blockquote h2 table tr td del sup br a".split()
    texts = ["<x>", "<!--", "[a](javascript:b)", "[a]: javascript:b", "<javascript:b>", "\r", "\n", "1.", "w"]
    texts += [*"`*_\\|]![&#>-~: ", "```", "&lt;"]
    pieces = [
        *(f"<{tag}>" for tag in tags),
        *(f"</{tag}>" for tag in tags),
        *(escape(text).replace("\r", "&#13;") for text in texts * 2),
        "<a href='/x)<x>`|'>",
        "<a href=javascript:b>",
        "<img src=i alt='](javascript:b)<x>`'>",
    ]
    for _ in range(400):
        html = "<body>" + "".join(rng.choices(pieces, k=30))
        page = read(html)
        for token in tokens(page.markdown):
            assert "html" not in token.type, html
            assert (token.attrs.get("href") or token.attrs.get("src") or "http:").startswith("http:"), html
        page.markdown = ""
        assert page == read(html, markdown=False), html
