"""The report's figures against what the servers saw."""

import gzip
import json
import socket
from collections import Counter

from made_up_store import MadeUp, html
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
    assert findings.keys() == {"broken_links", "redirect_chains", "missing_descriptions"}
    assert {each["url"] for each in findings["redirect_chains"]["examples"]} == {
        f"{site.url}loop",
        f"{site.url}a",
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


def listed(report, kind):
    """What the examples of a finding say, by path."""
    examples = next((each["examples"] for each in report["findings"] if each["kind"] == kind), [])
    return {"/" + each["url"].split("/", 3)[3]: each for each in examples}


def news(report):
    changes = report["changes"]
    pages = {each["url"].rpartition("/")[2]: each["event"] for each in changes["pages"]}
    return pages, {each["kind"]: (each["new"], each["fixed"]) for each in changes["findings"]}


def test_a_second_run_shows_what_changed_and_what_was_fixed(serve, work):
    def sitemap(*paths):
        urls = "".join(f"<url><loc>{site.origin}{path}</loc></url>" for path in paths)
        return 200, {"Content-Type": "application/xml"}, f"<urlset>{urls}</urlset>"

    site = serve(
        {
            "/": page("Home", "/tea", "/typo", "/same"),
            "/tea": page(
                "Tea", text="A tin costs 4 euros.", head='<script type="application/ld+json">{</script>'
            ),
            "/same": (200, {"ETag": '"1"'}, page("Home", text="It has the title of the home page.")),
            "/hidden": page("Hidden", head='<meta name="robots" content="noindex">'),
        }
    )
    site.routes["/sitemap.xml"] = sitemap("/", "/hidden")
    work.crawl(site.url)
    site.routes["/"] = page("Home", "/tea", "/same", "/new")
    site.routes["/tea"], site.routes["/new"] = page("Tea", text="A tin costs 5 euros."), 410
    site.routes["/sitemap.xml"] = sitemap("/")
    work.crawl(site.url, incremental=0)

    report = facts(work)
    pages, findings = news(report)
    assert pages["tea"] == "changed" and "same" not in pages
    assert findings == {
        "broken_links": (1, 1),
        "invalid_json_ld": (0, 1),
        "sitemap_exclusions": (0, 1),
        "sitemap_orphans": (0, 1),
    }
    (tea,) = (each for each in report["changes"]["pages"] if each["url"].endswith("/tea"))
    assert (tea["removed"], tea["added"]) == (["A tin costs 4 euros."], ["A tin costs 5 euros."])
    assert "<ins>A tin costs <mark>5 </mark>euros.</ins>" in work.command("report", "-o", "-").stdout
    assert report["traffic"]["not_modified"] == 1 and listed(report, "duplicate_titles")["/"]["urls"] == 2


def test_a_projects_own_spider_gets_the_whole_report(serve, work):
    site = serve(
        {
            "/": page("Home", "/a", "/old"),
            "/a": page("Home", "/b"),
            "/old": redirect("/gone"),
            "/b": page("B"),
        }
    )
    work.project(
        """
        class Own(scrapy.Spider):
            name = "own"

            async def start(self):
                yield scrapy.Request(self.url)

            def parse(self, response):
                yield from response.follow_all(css="a")
        """
    )
    work.spider("own", "-a", f"url={site.url}", incremental=1)
    report = facts(work)
    assert listed(report, "broken_links")["/gone"]["referrers"] == [site.url]
    assert [each["urls"] for each in listed(report, "duplicate_titles").values()] == [2]
    assert report["click_depths"] == {"0": 1, "1": 1, "2": 1}
    assert {row["anchor_text"] for row in work.export("--links")} == {"/a", "/old", "/b"}


def test_external_links_are_checked_politely_and_only_on_request(serve, work):
    def hang_up(hit):
        raise ConnectionAbortedError

    other = serve(
        {
            "/robots.txt": "User-agent: *\nDisallow: /private",
            "/moved": redirect("/gone"),
            "/no-head": lambda hit: 404 if hit.method == "HEAD" else 200,
        }
    )
    pictures, dead, private = serve({"/ok.png": 200}), serve(default=hang_up), serve()
    links = "".join(
        f'<a href="{url}">x</a>'
        for url in (*(other.url + path for path in ("moved", "no-head", "private")), dead.url + "dead")
    )
    site = MadeUp(work.folder / ".googlebotlike")
    site.page(pictures.url, markup=html("Own", body=f'{links}<img src="ok.png"><img src="lost.png">'))
    # A public address, for the guard's sake. It is only the name of a stored page, and is never asked.
    site.page("http://1.1.1.1/", markup=html("Public", body=f'<a href="{private.url}">x</a>'))
    site.record("site/notes", "settings", {"max_rate": 0, "start_rate": 50, "obeys_robots": False})
    site.commit()
    assert facts(work) and not other.log

    report = facts(work, "--check-external")
    broken = listed(report, "broken_external_links")
    assert broken.keys() == {"/moved", "/dead"} and broken["/moved"]["referrers"] == [pictures.url]
    assert listed(report, "broken_images").keys() == {"/lost.png"}
    (note,) = (each["note"] for each in report["checks"] if each["kind"] == "broken_external_links")
    assert "2 of 5 URLs could not be checked" in note and "private address" in note
    assert "/private" not in other.paths and not private.log and min(other.gaps) > 0.15
