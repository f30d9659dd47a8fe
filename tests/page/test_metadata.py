import json

import pytest

from googlebotlike.page.analysis import analyse

POST = "<p>" + "The harbour wall was rebuilt after the winter storms. " * 4 + "</p>"


def read(html, content_type="text/html; charset=utf-8"):
    return analyse("http://a.test/p", html.encode(), content_type, [], [], ())


def json_ld(source):
    return f"<script type='application/ld+json'>{source}</script>"


def entries(count, excerpt=POST):
    return "".join(f"<article><h2><a href=/{n}>Post {n}</a></h2>{excerpt}</article>" for n in range(count))


def test_what_a_page_states_about_itself():
    data = {"@graph": [{"@type": "Article", "datePublished": "2026-05-04T10:00:00Z"}]}
    page = read(
        "<html lang=pt_br><meta name=Description content=' A\n wall '>"
        "<meta property=article:modified_time content='Tue, 5 May 2026 08:00:00 +0200'>"
        f"<link rel=alternate type=application/atom+xml href=feed>{json_ld(json.dumps(data))}"
    )
    assert (page.content_type, page.language, page.description) == ("text/html", "pt-BR", "A wall")
    assert (page.published, page.modified) == ("2026-05-04T10:00:00+00:00", "2026-05-05T08:00:00+02:00")
    assert (page.structured_data, page.feeds, page.links) == ([data], ["http://a.test/feed"], [])


def test_nothing_is_made_up():
    page = read(
        "<html lang='{{lang}}'><meta name=date content=soon><time datetime=2026-01-01>An event</time>"
    )
    assert (page.language, page.description, page.published, page.modified) == (None,) * 4


@pytest.mark.parametrize("date", ["2026-05-04", "2026/5/4", "May 4, 2026", "4 May 2026"])
def test_dates_are_given_in_iso_8601(date):
    assert read(f"<time class=published datetime='{date}'></time>").published == "2026-05-04"


def test_broken_json_ld_costs_only_itself():
    broken = ["{", "[" * 5000, '{"a":' * 40 + "1" + "}" * 40, '{"a": "\\ud83d"}', f'{{"a": {10**30}}}', "3"]
    sloppy = '//<![CDATA[\n[{"name": "two\nlines", "n": NaN}];//]]>'
    assert read("".join(map(json_ld, [*broken, sloppy]))).structured_data == [
        {"name": "two\nlines", "n": None}
    ]


@pytest.mark.parametrize(
    ("html", "kind"),
    [
        (f"<h1>Tag: walls</h1>{entries(1)}", "listing"),
        (f"<h1>Walks</h1>{POST}{entries(5)}", "listing"),
        ("<h1>All</h1><ul>" + "".join(f"<li><a href=/{n}>Page number {n}</a>" for n in range(9)), "listing"),
        (f"<h1>Wall</h1>{POST}<h2>More posts</h2>{entries(4, 'May 4')}", "content"),
        (f"<title>Post 0 - Blog</title>{entries(1)}", "content"),
        (f"<h1>Best tools</h1>{entries(5).replace('href=/', 'href=//b.test/')}", "content"),
        (f"<h1>Thread</h1>{entries(5).replace('>Post', '#p>Post')}", "content"),
        (f"<h1>Thread</h1>{entries(5).replace('>Post ', '>user')}", "content"),
        (f"<h1>Guide</h1>{entries(2)}<h2>The long part</h2>{POST * 9}", "content"),
        (json_ld('{"@type": "Product"}') + f"<h1>Mug</h1>{entries(5)}", "content"),
    ],
)
def test_listings_are_told_from_content(html, kind):
    assert read(html).kind == kind
