"""WARC files, which warcio writes and FastWARC reads."""

import gzip
import random
from types import SimpleNamespace

from fastwarc.warc import ArchiveIterator
from web import flat_site, page, redirect, wait_for

from googlebotlike.extensions.warc.capture import Capture
from googlebotlike.extensions.warc.files import WarcFiles


def read(path):
    """Every record of a file, with its digests checked."""
    with path.open("rb") as file:
        for record in ArchiveIterator(file, parse_http=False):
            assert record.verify_block_digest()
            about = dict(record.headers.astuples())
            if about["WARC-Type"] == "warcinfo":
                continue
            has_head = record.content_length
            record.parse_http()
            assert about["WARC-Type"] == "revisit" or record.verify_payload_digest()
            yield SimpleNamespace(
                kind=about["WARC-Type"],
                path="/" + about["WARC-Target-URI"].split("/", 3)[3],
                about=about,
                headers=dict(record.http_headers.astuples()) if has_head else None,
                body=record.reader.read(),
            )


def answers(path):
    return {record.path: record for record in read(path) if record.kind != "request"}


def files(folder):
    return sorted(folder.glob("*.warc.gz"))


def test_crawls_are_archived_with_revisits_and_cuts(serve, work):
    zipped = gzip.compress(page("Zipped").encode())
    routes = {
        "/tagged": (200, {"ETag": '"1"', "Server": "caf\xe9; x"}, page("Tagged")),
        "/zipped": (200, {"Content-Encoding": "gzip"}, zipped),
        "/chunked": lambda hit: (200, {}, iter([b"<p>one ", b"two</p>"])),
        "/big": page("Big", text="word " * 400_000),
        "/moved": redirect("/tagged"),
    }
    site = serve(routes | {"/": page("Home", *routes)})
    for crawler, folder in (("a", "warc"), ("a", "warc"), ("b", "other")):
        work.crawl(site.url, warc=folder, crawler=crawler, incremental=0, max_bytes=10_000)
    paths = files(work.folder / "warc")
    first, second = map(answers, paths)
    assert first.keys() >= {"/robots.txt", *routes}
    assert (first["/zipped"].body, first["/zipped"].headers["Content-Encoding"]) == (zipped, "gzip")
    assert (
        first["/chunked"].body == b"<p>one two</p>" and "Transfer-Encoding" not in first["/chunked"].headers
    )
    assert {path for path in first if first[path].about.get("WARC-Truncated") == "length"} == {"/big"}
    for record in first.values():
        assert record.kind == "revisit" or int(record.headers["Content-Length"]) == len(record.body)
    for path, profile in (("/tagged", "server-not-modified"), ("/zipped", "identical-payload-digest")):
        revisit, original = second[path].about, first[path].about
        assert second[path].kind == "revisit" and revisit["WARC-Profile"].endswith(profile)
        assert revisit["WARC-Refers-To"] == original["WARC-Record-ID"]
        assert revisit["WARC-Payload-Digest"] == original["WARC-Payload-Digest"]
    assert second["/tagged"].headers is None  # so that a replay takes the original's, not those of a 304
    request = next(
        record for record in read(paths[1]) if (record.kind, record.path) == ("request", "/tagged")
    )
    assert request.about["WARC-Concurrent-To"] == second["/tagged"].about["WARC-Record-ID"]
    assert request.headers["If-None-Match"] == '"1"'
    hit = answers(files(work.folder / "other")[0])["/tagged"]
    assert (hit.body, hit.about["Googlebotlike-Source"]) == (page("Tagged").encode(), "crawl cache")


def test_no_secret_is_written(serve, work):
    site = serve(
        {
            "/login": redirect(
                "/in?key=hunter2&page=1", 302, **{"Set-Cookie": "id=hunter2", "X-Id": "hunter2"}
            ),
            "/in": page("In"),
        }
    )
    work.project("""
        class Shop(scrapy.Spider):
            name = "shop"

            async def start(self):
                headers = {"Authorization": "Bearer hunter2", "X-Unheard-Of": "hunter2"}
                yield scrapy.Request(self.url, method="POST", headers=headers, body="password=hunter2")

            def parse(self, response):
                pass
    """)
    work.spider("shop", "-a", f"url=http://ann:hunter2@{site.host}/login", warc="warc")
    (path,) = files(work.folder / "warc")
    assert site.log[1].body == b"password=hunter2" and b"hunter2" not in gzip.decompress(path.read_bytes())
    assert answers(path)["/in?key=REDACTED&page=1"].body == page("In").encode()


def test_a_killed_crawl_leaves_whole_records(serve, work):
    site = serve(flat_site(500))
    run = work.start(site.url, warc="warc", max_rate=30, start_rate=30)
    wait_for(lambda: sum(path.stat().st_size for path in files(work.folder / "warc")) > 30_000)
    run.kill()
    assert len(answers(files(work.folder / "warc")[0])) > 15


def test_a_folder_that_cannot_be_made_stops_the_start(serve, work):
    (work.folder / "taken").touch()
    log = work.start(serve().url, warc="taken/warc").wait(code=2).log
    assert "WARC files cannot be written" in log and "Traceback" not in log


def test_files_rotate(tmp_path):
    archive, bodies = WarcFiles(tmp_path, 20_000), [random.Random(seed).randbytes(5000) for seed in range(20)]
    for number, body in enumerate(bodies):
        archive.write([Capture(0, f"http://a.test/{number}", "GET", [], b"", 200, [], body, "", "", False)])
    archive.close()
    assert len(files(tmp_path)) == 5
    assert [record.body for path in files(tmp_path) for record in answers(path).values()] == bodies
