import gzip
import random

import pytest
from documents import docx, open_document, package, pdf, pptx, xlsx

from googlebotlike.page.analysis import analyse
from googlebotlike.page.difference import Version, compare
from googlebotlike.page.documents import model
from googlebotlike.page.documents.formats import OFFICE_TYPES, Format, format_of
from googlebotlike.page.documents.model import UnreadableDocument

TEXT = "The ferry leaves the north pier at nine, unless the wind is over force six."
NOISE = random.Random(1).randbytes(3000)
ENDLESS_TABLE = """<table:table><table:table-row table:number-rows-repeated="1000000">
    <table:table-cell table:number-columns-repeated="16000"><text:p>x</text:p></table:table-cell>
    </table:table-row></table:table>"""


def read(body, content_type="", name="file", robots=()):
    return analyse(f"http://site.test/files/{name}", body, content_type, list(robots), [], ("gblike",))


def urls(page):
    return [link.url for link in page.links]


@pytest.mark.parametrize(
    "content_type", ["application/pdf", "", "application/octet-stream", "text/html", "text/plain"]
)
def test_a_pdf_gives_its_title_text_and_links_under_any_likely_type(content_type):
    page = read(pdf(f"Ferries\n{TEXT}", "Fares", title="Timetable", link="../fares"), content_type)
    assert (page.title, page.text) == ("Timetable", f"Ferries\n{TEXT}\nFares")
    assert urls(page) == ["http://site.test/fares"]


def test_a_pdf_with_no_title_goes_by_its_first_line_and_split_words_are_joined():
    page = read(pdf("Ferries\nThe time-\ntable has changed."))
    assert (page.title, page.text) == ("Ferries", "Ferries\nThe timetable has changed.")


def test_headers_govern_a_document_as_they_do_a_page():
    page = read(pdf(TEXT, link="/fares"), robots=["noindex, nofollow"])
    assert page.directives.noindex and page.links == []


def test_office_documents():
    page = read(docx(TEXT, title="Fares &amp; times", link="http://site.test/fares"))
    assert (page.title, page.text, urls(page)) == (
        "Fares & times",
        f"{TEXT}\nMore",
        ["http://site.test/fares"],
    )
    assert read(pptx(TEXT), "application/zip").text == TEXT
    assert read(xlsx(["Route", "Day", "Night"], ["North", "", "Yes"])).text.endswith(
        "Route | Day | Night\nNorth | | Yes"
    )
    page = read(
        open_document("text", f'<text:h text:outline-level="1">Ferries</text:h><text:p>{TEXT}</text:p>')
    )
    assert (page.title, page.text) == ("Ferries", f"Ferries\n{TEXT}")


def test_markdown_and_csv_are_their_own_text():
    source = "```sh\n# not a title\n\n[no](link)\n```\n# Ferries\nSee [fares](fares.md) and <http://a.test/>, ![map](m.png)"
    page = read(source.encode(), "text/markdown")
    assert (page.title, page.text) == ("Ferries", source)
    assert urls(page) == ["http://site.test/files/fares.md", "http://a.test/"]
    assert read("Route,Fare\r\nNörd,4\r\n".encode("utf-8-sig"), "text/csv").text == "Route,Fare\nNörd,4"


@pytest.mark.parametrize(
    ("content_type", "old", "new", "is_change"),
    [
        ("", pdf(TEXT, title="A"), pdf(TEXT, title="A", padding=9), False),
        ("", pdf(f"{TEXT}\nGenerated at 10:15:31"), pdf(f"{TEXT}\nGenerated at 11:47:52"), False),
        ("", pdf(TEXT), pdf(TEXT.replace("nine", "ten")), True),
        ("", pdf(TEXT, link="/a"), pdf(TEXT, link="/b"), True),
        ("", xlsx(["A", "B"], ["Yes", ""]), xlsx(["A", "B"], ["", "Yes"]), True),
        ("text/csv", b"Count\n12 views", b"Count\n13 views", True),
    ],
)
def test_a_document_changes_with_what_it_says_not_with_its_bytes(content_type, old, new, is_change):
    pages = read(old, content_type), read(new, content_type)
    assert (
        bool(compare(*(Version(page.title, page.text, page.evidence) for page in pages)).reason) == is_change
    )


@pytest.mark.parametrize(
    ("name", "content_type", "body", "expected"),
    [
        ("a", "", b"<p>Hello", Format.HTML),
        ("a", "", b"Hello", Format.HTML),
        ("a.pdf", "application/pdf", b"<!DOCTYPE html><title>Sign in</title>", Format.HTML),
        ("a.csv?v=2", "application/vnd.ms-excel", b"a,b", Format.CSV),
        ("a.md", "application/octet-stream", b"# A", Format.MARKDOWN),
        ("a", "text/plain", "Hello, all".encode("utf-16"), Format.TEXT),
        ("a", "text/plain", b"Files start with %PDF-1.4\0", Format.TEXT),
        ("a.sha256", "application/octet-stream", b"9f86d081  a.iso", None),
        ("a", "", b"\x89PNG\r\n\x1a\n" + NOISE, None),
        ("a", "text/html", gzip.compress(NOISE), None),
        ("a.txt", "text/plain", NOISE, None),
        ("a.zip", "application/zip", package({"readme": TEXT}), None),
        ("a", "image/png", pdf(TEXT), None),
    ],
)
def test_the_bytes_outrank_the_type_and_no_binary_passes_for_text(name, content_type, body, expected):
    assert format_of(f"http://site.test/{name}", content_type, body) is expected


@pytest.mark.parametrize(
    ("content_type", "body", "reason"),
    [
        ("", pdf(TEXT, TEXT)[:-300], "cut short"),
        ("", pdf(TEXT) + b"9 0 obj\n<<>>\nendobj\nxref", "cut short"),
        ("", docx(TEXT)[:-100], "cut short"),
        ("", pdf(TEXT, locked=True), "encrypted"),
        ("", b"%PDF-1.4\n" + NOISE + b"%%EOF", "damaged"),
        ("application/pdf", NOISE, "damaged"),
        (OFFICE_TYPES["docx"], package({"word/other.xml": "<a/>"}), "damaged"),
        ("", pdf("", "", picture=True), "only scanned"),
        ("", pdf(*(f"Scanned with an app\n{n}" for n in range(9)), picture=True), "only scanned"),
        ("", pdf(""), "no text"),
        ("", open_document("spreadsheet", ENDLESS_TABLE), "too large"),
        ("text/plain", NOISE, "binary"),
    ],
)
def test_an_unreadable_document_gets_its_reason(content_type, body, reason):
    with pytest.raises(UnreadableDocument, match=reason):
        read(body, content_type)


@pytest.mark.parametrize(
    ("limit", "value", "body", "reason"),
    [
        ("MAX_PAGES", 2, pdf(TEXT, TEXT, TEXT), "3 pages"),
        ("MAX_TEXT", 100, pdf(TEXT, TEXT), "characters"),
        ("MAX_UNPACKED", 1 << 20, pdf(TEXT, padding=2 << 20), "unpacks to over 1 MB"),
        ("MAX_UNPACKED", 1 << 20, docx("a" * (2 << 20)), "unpacks to over 1 MB"),
    ],
)
def test_a_document_past_a_limit_is_refused(monkeypatch, limit, value, body, reason):
    assert read(body).text
    monkeypatch.setattr(model, limit, value)
    with pytest.raises(UnreadableDocument, match=reason):
        read(body)


@pytest.mark.parametrize("whole", [pdf(TEXT, title="A", link="/a"), docx(TEXT, title="A"), xlsx(["a", "b"])])
def test_damage_anywhere_gives_text_or_a_verdict(whole):
    rng, verdicts = random.Random(2), 0
    for _ in range(150):
        body = bytearray(whole)
        for _ in range(rng.randint(1, 8)):
            body[rng.randrange(8, len(body))] = rng.randrange(256)
        try:
            assert read(bytes(body), "application/pdf").text
        except UnreadableDocument:
            verdicts += 1
    assert verdicts
