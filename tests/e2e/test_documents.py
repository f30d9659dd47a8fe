import random

from documents import docx, open_document, pdf, pptx, xlsx
from running import by_path
from web import page

TEXT = "The ferry leaves the north pier at nine, unless the wind is over force six."
NOISE = random.Random(1).randbytes(3_000_000)
# Three million cells, in 400 bytes.
HUGE_TABLE = """<table:table><table:table-row table:number-rows-repeated="30000">
    <table:table-cell table:number-columns-repeated="100"><text:p>x</text:p></table:table-cell>
    </table:table-row></table:table>"""


def sent(body, content_type="application/octet-stream", **headers):
    return 200, {"Content-Type": content_type} | {k.replace("_", "-"): v for k, v in headers.items()}, body


def test_documents_are_indexed_like_pages_or_say_why_not(serve, work):
    routes = {
        "/times.pdf": sent(pdf(TEXT, title="Times", link="/from-pdf"), "application/pdf"),
        "/times.pdf?download": sent(pdf(TEXT, title="Times", link="/from-pdf")),
        "/untyped": sent(pdf("Gulls nest on the lighthouse."), ""),
        "/a.docx": sent(docx("Moorings are let by the year.", link="/from-docx")),
        "/b.xlsx": sent(xlsx(["Route", "Night"], ["North", "Yes"])),
        "/c.pptx": sent(pptx("Dredging starts in spring.")),
        "/d.md": sent(b"# Tides\nTwice a day.", "text/markdown"),
        "/e.csv": sent(b"Route,Fare\nNorth,4", "text/csv"),
        "/private.pdf": sent(pdf("The harbour master's accounts."), X_Robots_Tag="noindex"),
        "/locked.pdf": sent(pdf(TEXT, locked=True)),
        "/scan.pdf": sent(pdf("", picture=True)),
        "/cut.pdf": sent(pdf(TEXT)[:-200]),
        "/long.pdf": sent(pdf(TEXT) + NOISE, "application/pdf"),
        "/huge.ods": sent(open_document("spreadsheet", HUGE_TABLE)),
        "/disk.iso": sent(NOISE[:900_000]),
        "/noise": sent(NOISE[:5000], "text/plain"),
    }
    linked = {"/from-pdf": page("From the PDF"), "/from-docx": page("From the letter")}
    site = serve(routes | linked | {"/": page("Home", *routes)})
    items = by_path(work.crawl(site.url, max_bytes=1_000_000).items)
    assert (items["/times.pdf"]["title"], items["/times.pdf"]["text"]) == ("Times", TEXT)
    rows = work.urls()
    left_out = {path: f"{row['state']}: {row['reason']}" for path, row in rows.items() if path in routes}
    for path in ("/times.pdf", "/untyped", "/a.docx", "/b.xlsx", "/c.pptx", "/d.md", "/e.csv", *linked):
        assert rows[path]["state"] == "indexed" and items[path]["text"]
    for path, reason in {
        "/times.pdf?download": "duplicate",
        "/private.pdf": "noindex",
        "/locked.pdf": "unreadable: the PDF is encrypted",
        "/scan.pdf": "unreadable: the PDF is only scanned",
        "/cut.pdf": "unreadable: the PDF is cut short",
        "/long.pdf": "unreadable: the document is cut: it is over GOOGLEBOTLIKE_MAX_BYTES",
        "/huge.ods": "unreadable: the document needs over",
        "/disk.iso": "unsupported_type",
        "/noise": "unsupported_type",
    }.items():
        assert left_out[path].startswith(reason)
    assert "/untyped" in work.command("search", "lighthouse").stdout

    site.routes["/untyped"] = sent(pdf("Gulls nest on the lighthouse.", padding=99), "")
    site.routes["/b.xlsx"] = sent(xlsx(["Route", "Night"], ["North", "No"]))
    site.routes["/huge.ods"] = 404
    assert work.crawl(site.url, max_bytes=1_000_000, incremental=0).events == {"/b.xlsx": "changed"}
