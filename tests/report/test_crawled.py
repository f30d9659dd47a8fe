"""The report's figures against what the servers saw."""

import gzip
import json
import socket
from collections import Counter

from web import page, redirect, wait_for


def facts(work, *arguments):
    return json.loads(work.command("report", "--json", *arguments).stdout)


def test_traffic_is_what_the_server_saw(serve, work):
    packed = gzip.compress(page("Packed", text="words " * 5000).encode())
    home = page("Home", "/packed", "/logo.png", "/gone", "/loop", "/a")
    site = serve(
        {
            "/": (200, {"ETag": '"1"'}, home),
            "/packed": (200, {"Content-Encoding": "gzip", "ETag": '"2"'}, packed),
            "/logo.png": (200, {"Content-Type": "image/png"}, "png"),
            "/loop": redirect("/loop", 302),
            "/a": redirect("/b"),
            "/b": redirect("/a"),
        }
    )
    work.crawl(site.url)
    first = len(site.log)
    work.crawl(site.url, incremental=0)

    report = facts(work)
    traffic = report["traffic"]
    assert traffic["requests"] == len(site.log) == sum(point["requests"] for point in traffic["points"])
    assert traffic["by_status"] == Counter(str(hit.status) for hit in site.log)
    assert traffic["not_modified"] == 2
    missing = len("status 404") * traffic["by_status"]["404"]
    assert traffic["bytes"] == len(home) + len(packed) + 2 * len("png") + missing
    assert traffic["by_file_type"] == {"HTML": 2, "Image": 2}
    pages = [path in site.routes or path == "/gone" for path in site.paths]
    assert traffic["by_purpose"] == {
        "discovery": sum(pages[:first]),
        "refresh": sum(pages[first:]),
        "robots.txt": 1,
        "sitemap": site.paths.count("/sitemap.xml"),
        "probe": pages.count(False) - 1 - site.paths.count("/sitemap.xml"),
    }
    findings = {finding["kind"]: finding for finding in report["findings"]}
    assert findings.keys() == {"broken_links", "redirect_chains"}
    assert {each["url"] for each in findings["redirect_chains"]["examples"]} == {
        f"{site.url}loop",
        f"{site.url}a",
        f"{site.url}b",
    }


def test_several_crawlers_are_covered_together_or_apart(serve, work):
    site = serve({"/": page("Home")})
    with socket.socket() as closed:
        closed.bind((site.address, 0))
        silent = f"{site.address}:{closed.getsockname()[1]}"
        work.crawl(site.url, crawler="first")
        work.crawl(site.url, f"http://{silent}/", crawler="second", max_wait=0)

    both, first = facts(work), facts(work, "--crawler", "first")
    assert both["crawlers"] == ["first", "second"]
    assert both["traffic"]["by_crawler"]["first"] == first["traffic"]["requests"]
    assert both["traffic"]["requests"] - both["traffic"]["by_status"]["0"] == len(site.log)
    assert (both["traffic"]["cache_hits"] > 0, first["traffic"]["cache_hits"]) == (True, 0)
    assert both["host_conditions"] == {"healthy": 1, "unreachable": 1}
    assert both["hosts"][0]["host"] == silent
    assert "no crawler named" in work.command("report", "--crawler", "third", code=2).stderr
    assert "cannot be written" in work.command("report", "-o", "nowhere/report.html", code=2).stderr


def test_a_running_crawl_can_be_reported(serve, work):
    site = serve({"/": page("Home")})
    crawl = work.start(site.url, continuous=1)
    wait_for(lambda: "/sitemap.xml" in site.paths)
    wait_for(lambda: facts(work)["traffic"])
    assert "Wrote report.html" in work.command("report").stdout
    assert site.host in (work.folder / "report.html").read_text()
    assert crawl.popen.poll() is None
