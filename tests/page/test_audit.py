import pytest

from googlebotlike.page.analysis import analyse
from googlebotlike.page.audit import unpack_audit
from googlebotlike.page.edits import pack_edit, unpack_edit


def analysed(markup, link_headers=()):
    return analyse("https://shop.test/dir/page", markup.encode(), "text/html", [], list(link_headers), ("x",))


def audited(*arguments):
    return unpack_audit(analysed(*arguments).audit)


def test_the_head_is_read_before_boilerplate_is_dropped():
    audit = audited(
        """<title> A\n title </title><meta name="Description" content=" Some  words ">
        <link rel="canonical" href="a"><link rel="canonical" href="a"><link rel="alternate" hreflang="de" href="/de">
        <header><h1><a href="/"><img alt="Logo"></a></h1></header><main><h1>Own</h1><p>Text</p>
        <link rel="alternate" hreflang="fr" href="/fr"></main>""",
        ['</b>; rel="canonical"'],
    )
    assert (audit.title, audit.description, audit.h1) == ("A title", "Some words", "Logo · Own")
    assert audit.canonicals == ["https://shop.test/b", "https://shop.test/dir/a"]
    assert audit.alternates() == [("de", "https://shop.test/de")]


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ('{"@context": "https://schema.org"}', None),
        ('[{"@context": 1}, {"@context": 2}]', None),
        ('{"@context": 1,\n}', "at line"),
        ("", "is not JSON"),
        ('{"@type": "Thing"}', "has no @context"),
        pytest.param("[" * 100_000, "too deep", id="nested"),
    ],
)
def test_json_ld_must_be_json_with_a_context(source, error):
    errors = audited(f'<script type="application/ld+json">{source}</script>').json_ld_errors
    assert error in errors[0] if error else not errors


def test_every_link_keeps_its_own_text_though_tags_clash():
    page = analysed("".join(f'<a href="/{number}">to {number}</a>' for number in range(2000)))
    outlinks = unpack_audit(page.audit).outlinks()
    assert outlinks.clashes
    assert outlinks.anchor_texts([link.key for link in page.links]) == [f"to {n}" for n in range(2000)]


def test_external_links_and_images_are_kept_without_credentials():
    outlinks = audited(
        """<a href="https://me:secret@a.test/#x">A</a><a rel="nofollow" href="//me:secret@b.test/">B</a>
        <a rel="nofollow" href="//shop.test/own">Own</a>
        <img src="a.png"><img src="a.png"><img src="data:,"><img><img src="//me:secret@c.test/c.png">"""
    ).outlinks()
    assert outlinks.external == {"https://a.test/": "A", "https://b.test/": "B"}
    assert outlinks.image_urls() == ["https://shop.test/dir/a.png", "https://c.test/c.png"]
    assert "secret" not in repr(outlinks)


def test_a_url_that_is_shown_as_text_loses_its_credentials():
    page = analysed(
        """<a href="/own">https://me:secret@shop.test/own</a><a href="//a.test/">http://me:secret@a.test/</a>
        <a rel="nofollow" href="//b.test/">See http://me:secret@b.test/</a>"""
    )
    outlinks = unpack_audit(page.audit).outlinks()
    assert outlinks.texts == ["https://shop.test/own"]
    assert sorted(outlinks.external.values()) == ["See http://b.test/", "http://a.test/"]


def test_an_edit_shows_where_long_lines_part():
    long, many = "word " * 500, [f"line {number}" for number in range(30)]
    edit = unpack_edit(pack_edit(f"same\n{long}old", "\n".join(["same", f"{long}new", *many])))
    assert edit.removed[0].endswith("word old") and edit.added[0].endswith("word new")
    assert (len(edit.removed), len(edit.added), edit.more) == (1, 10, 21)
