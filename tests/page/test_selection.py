import pytest

from googlebotlike.page.analysis import analyse
from googlebotlike.page.evidence import blocks_of

JOBS = "".join(f"<li><a href=/jobs/{n}>Senior harbour engineer, grade {n}</a></li>" for n in range(4))


def read(html):
    return analyse("http://a.test/", html.encode(), "text/html", [], [], ())


def story(paragraphs):
    sentence = "In year {} the harbour wall was rebuilt, after storms had carried off its outer stones. "
    return "".join(f"<p>{sentence.format(n) * 3}</p>" for n in range(paragraphs))


def compared(page):
    return "\n".join(block.text for block in blocks_of(page.text, page.evidence))


MISNAMED = [
    (f"<h2>Open positions</h2><ul>{JOBS}</ul>", "grade 3"),
    ("<p class=recommended-dose>Take two a day.</p>", "two a day"),
    ("<div class='pricing-card popular'><h3>Pro</h3>$29 <a href=/buy>Buy now</a></div>", "$29"),
]


@pytest.mark.parametrize("paragraphs", [1, 10, 50])
@pytest.mark.parametrize(("html", "words"), MISNAMED)
def test_what_only_looks_like_a_teaser_is_kept(html, words, paragraphs):
    assert words in read(f"<main><h1>Wall</h1>{story(paragraphs)}{html}</main>").text


def test_a_long_page_loses_its_unlabelled_template_but_changes_there_are_seen():
    menu = "".join(f"<div><a href=/{n}>Section {n}</a></div>" for n in range(30))
    page = read(f"<div>{menu}</div><div><h1>Wall</h1>{story(8)}</div><div>{menu}</div><nav>Home</nav>")
    assert page.text == read(f"<h1>Wall</h1>{story(8)}").text
    assert "Section 7" in compared(page) and "Home" not in compared(page)


def test_a_second_copy_for_phones_is_left_out_of_a_busy_page_but_a_manual_may_repeat_itself():
    menu = "".join(f"<div class=entry{n}><a href=/{n}>Section {n}</a></div>" for n in range(80))
    twice = f"<div><h1>Wall</h1>{story(8)}{story(8)}</div>"
    assert read(f"<nav>{menu}</nav>{twice}").text == read(f"<h1>Wall</h1>{story(8)}").text
    assert read(twice).text.count("In year 7") == 6


def test_a_logo_is_not_the_heading():
    page = read(f"<div><h1><a href=/home>Harbour Board</a></h1></div><div><h1>Wall</h1>{story(2)}</div>")
    assert page.heading == "Wall" and "Board" not in page.text


def test_a_list_of_links_without_a_title_is_compared_though_not_in_the_text():
    page = read(f"<main><h1>Wall</h1>{story(5)}<ul>{JOBS}</ul></main>")
    assert "grade 3" in compared(page) and "grade 3" not in page.text


@pytest.mark.parametrize(
    "html",
    [
        "<main>Loading...</main><div hidden>{}</div>",
        "<main><!--$?--><template id=B:0></template>Loading...<!--/$--></main><div hidden id=S:0>{}</div>",
    ],
)
def test_streamed_content_is_read(html):
    page = read(html.format(story(3)) + "<script>swap()</script>")
    assert read(story(3)).text in page.text and not page.shell


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<h2>Use<span class=mw-editsection>[<a href=/e>edit</a>]</span></h2>", "Use"),
        ("<p>Text<div class=printfooter>Retrieved from here</div>", "Text"),
        ("<p>Text<div id=respond><h3>Leave a Reply</h3><form><textarea></textarea></form></div>", "Text"),
        ("<pre><span class=linenos>1</span>a = 1\n<span class=linenos>2</span>b = 2</pre>", "a = 1\nb = 2"),
        ("<table><td class=linenos><pre>1\n2</pre><td><pre>a\nb</pre></table>", "a\nb"),
        ("<pre class=line-numbers>42</pre>", "42"),
    ],
)
def test_controls_and_line_numbers_are_left_out(html, text):
    assert compared(read(html)) == text


def test_every_way_to_another_page_is_followed():
    frames = read("<frameset><frame src=/menu><frame src=/text></frameset>")
    page = read(
        "<link rel=alternate hreflang=de href=/de><link rel=next href=/2><link rel=stylesheet href=/css>"
        "<iframe src=/form></iframe><iframe src=//video.test/1></iframe><iframe src=about:blank></iframe>"
    )
    assert [link.url[13:] for link in frames.links + page.links] == ["/menu", "/text", "/form", "/de", "/2"]
