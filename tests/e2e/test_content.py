import csv
import json
from xml.etree import ElementTree

from running import by_path
from web import page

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
