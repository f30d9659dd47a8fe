import csv
import json
from xml.etree import ElementTree

from running import by_path
from web import page, prose

from googlebotlike.policy.host_template import SAMPLE

HEAD = """<meta name=description content="Of &lt;b&gt;walls"><script type=application/ld+json>
{"@type": "Article", "datePublished": "2026-05-04"}</script>"""


def test_metadata_and_markdown_reach_items_exports_and_a_folder(work, serve):
    site = serve({"/": page("Home", "/a/../%2e%2e%2fwall", "/b"), "/b": page("B")})
    site.routes["/%2e%2e%2fwall"] = page("Wall", text="A <a href=/b>long</a> <b>wall</b>.", head=HEAD)
    items = work.crawl(site.url, "--markdown", "-o", "pages.xml").items
    wall = by_path(items)["/%2e%2e%2fwall"]
    assert wall["markdown"] == f"# Wall\n\nA [long]({site.url.rstrip('/')}/b) **wall**."
    assert (wall["description"], wall["published"], wall["kind"]) == ("Of <b>walls", "2026-05-04", "content")
    assert wall in work.export() and "evidence" not in wall
    in_xml = [
        json.loads(node.text) for node in ElementTree.parse(work.folder / "pages.xml").iter("structured_data")
    ]
    work.command("export", "-o", "pages.csv")
    with open(work.folder / "pages.csv", newline="") as file:
        in_csv = [json.loads(row["structured_data"]) for row in csv.DictReader(file)]
    assert wall["structured_data"] in in_xml and wall["structured_data"] in in_csv

    folder = work.folder / "md"
    work.command("export", "--markdown", "-o", "md/")
    files = {path.name.split("-")[0]: path for path in folder.glob("*/*.md")}
    assert set(files) == {"index", "wall", "b"}
    assert files["wall"].read_text().endswith(f"---\n\n{wall['markdown']}\n")
    assert "<b>" not in files["wall"].read_text()
    (notes := files["b"].with_name("notes.md")).write_text("mine")
    written_at = files["wall"].stat().st_mtime_ns
    work.command("forget", site.url.rstrip("/") + "/b")
    work.command("export", "--markdown", "-o", "md")
    assert set(folder.glob("*/*.md")) == {files["index"], files["wall"], notes}
    assert files["wall"].stat().st_mtime_ns == written_at


def test_what_a_browser_reaches_and_shows_is_what_is_delivered(work, serve):
    jobs = "".join(f"<li><a href=/job?{n}>Senior harbour engineer, grade {n}</a>" for n in range(3))
    shown = f"""<link rel=alternate hreflang=de href=/de><main><h1>Fares<span class=mw-editsection>[edit]</span></h1>
        <p class=recommended-dose>10<sup>6</sup> trips: <del>$100</del> $80
        <table><tr><th>Plan<th>Day<th>Night<tr><td>Ferry<td><td><img src=tick.png></table>
        <h2>Open positions</h2><ul>{jobs}</ul><div id=respond><h3>Leave a Reply</h3><textarea></textarea></div>"""
    streamed = (
        f"<main><!--$?--><template id=B:0></template>Loading...<!--/$--></main><div hidden id=S:0>{prose(1)}"
    )
    cyrillic = page("Теги", "/tag?q=книги").encode("cp1251")
    site = serve(
        {
            "/": "<frameset><frame src=/fares><frame src=/streamed><frame src=/tags></frameset>",
            "/fares": shown,
            "/streamed": streamed,
            "/tags": (200, {"Content-Type": "text/html; charset=windows-1251"}, cyrillic),
            "/tag?q=%EA%ED%E8%E3%E8": page("Книги"),
            "/de": page("Preise"),
        }
    )
    items = by_path(work.crawl(site.url).items)
    assert set(items) == set(site.routes)
    assert items["/streamed"]["text"] == prose(1)
    assert items["/fares"]["text"].split("\n") == [
        "Fares",
        "10^6 trips: ~~$100~~ $80",
        "Plan | Day | Night",
        "Ferry | | ✓",
        "Open positions",
        *(f"Senior harbour engineer, grade {n}" for n in range(3)),
    ]


def test_a_hosts_template_is_learned_without_an_event_and_hides_no_change(work, serve):
    slogan = "The Harbour Board has kept the lights burning since 1862."

    def chapter(number, last_line=slogan):
        return f"<div><h1>Chapter {number}</h1><p>{prose(number, 200)}</div><div>{last_line}</div>"

    chapters = {f"/{number}": chapter(number) for number in range(SAMPLE + 2)}
    site = serve(chapters | {"/": page("Home", *chapters)})
    assert slogan in by_path(work.crawl(site.url).items)["/0"]["text"]
    site.routes |= {
        "/0": chapter("zero"),
        "/1": chapter(1, "The Harbour Board is closed until further notice."),
    }
    items = by_path(work.crawl(site.url, incremental=0).items)
    assert {path: item["event"] for path, item in items.items()} == {"/0": "changed", "/1": "changed"}
    assert slogan not in items["/0"]["text"] and items["/1"]["text"].endswith("further notice.")
