"""The site spider, through the real command."""

import csv
import ssl

import trustme
from running import BIN, CHECKOUT, Process, by_path, setting_options
from web import flat_site, page, prose, redirect


def test_crawls_a_site_and_then_only_what_is_due(serve, work):
    site = serve(flat_site(5))
    first = work.crawl(site.url, feed="pages.jsonl")
    item = by_path(first.items)["/p3"]
    assert len(first.items) == 6
    assert (item["event"], item["status"], item["title"], item["truncated"]) == (
        "new",
        200,
        "Page /p3",
        False,
    )
    assert prose("Page /p3") in item["text"] and item["fetched_at"]
    assert "6 new" in first.log
    assert set(site.pages.values()) == {1}
    assert all("gblike" in hit.headers["User-Agent"] for hit in site.log)
    assert not any("googlebot" in hit.headers["User-Agent"].lower() for hit in site.log)

    site.log.clear()
    second = work.crawl(site.url, feed="pages.jsonl")
    assert not site.log and len(second.items) == 6
    assert "Nothing was due" in second.log
    assert by_path(work.export()) == by_path(first.items)
    assert (work.folder / ".googlebotlike").stat().st_mode & 0o077 == 0


def test_scrapy_crawl_in_the_checkout(serve, work):
    site, feed = serve(flat_site(2)), work.folder / "pages.jsonl"
    options = setting_options({"store": work.folder / "store"})
    command = [BIN / "scrapy", "crawl", "site", "-a", f"url={site.url}", "-o", feed, *options]
    run = Process(command, CHECKOUT, feed, {}).wait()
    assert len(run.items) == 3 and "3 new" in run.log
    assert "AddressGuardMiddleware" in run.log


def test_every_url_gets_a_state_and_a_reason(serve, work):
    other = serve(flat_site(1))
    links = [
        "/noindex",
        "/header",
        "/nofollow",
        "/text",
        "/video",
        "/missing",
        "/broken",
        "/moved",
        "/away",
        "/ftp",
    ]
    rels = (
        '<a rel="ugc,x" href="/ugc">x</a> <a href="mailto:a@b.test">m</a> <a href="http://[your-site">A8</a>'
    )
    site = serve(
        {
            "/": page("Home", *links, other.url, "/private/x", "/?sort=new", text=prose(1) + rels),
            "/robots.txt": b"\xef\xbb\xbfUser-agent: *\n# caf\xe9\nDisallow: /private\nDisallow: /*sort=\n",
            "/noindex": page("No", "/child", head='<meta name="ROBOTS" content="noindex">'),
            "/child": page("Child"),
            "/header": (200, {"X-Robots-Tag": "gblike: none"}, page("Header", "/never")),
            "/nofollow": page("Nofollow", "/never", head='<meta name="robots" content="nofollow">'),
            "/text": (200, {"Content-Type": "text/plain"}, prose("plain")),
            "/video": (200, {"Content-Type": "video/mp4"}, b"moov" * 100_000),
            "/broken": 500,
            "/moved": redirect("/target", **{"Set-Cookie": "bot=1"}),
            "/target": page("Target"),
            "/away": redirect(other.url),
            "/ftp": redirect("ftp://127.0.0.1/x"),
        }
    )
    run = work.crawl(site.url)
    assert set(run.events) == {"/", "/child", "/nofollow", "/text", "/target"}
    rows = work.urls()
    assert {path: row["state"] for path, row in rows.items() if row["state"] != "indexed"} == {
        "/noindex": "noindex",
        "/header": "noindex",
        "/video": "unsupported_type",
        "/missing": "not_found",
        "/sitemap.xml": "not_found",
        "/broken": "server_error",
        "/moved": "redirect",
        "/away": "redirect",
        "/ftp": "redirect",
        "/private/x": "blocked_by_robots",
        "/?sort=new": "blocked_by_robots",
    }
    assert all(row["reason"] and row["tier"] and row["priority"] > 0 for row in rows.values())
    assert "line 3" in rows["/private/x"]["reason"] and "video/mp4" in rows["/video"]["reason"]
    assert not other.log and not {"/never", "/ugc", "/private/x", "/?sort=new"} & set(site.paths)


def test_redirects_cookies_and_encodings(serve, work):
    def cookie_wall(hit):
        return (
            page("Behind")
            if hit.headers["Cookie"] == "seen=1"
            else redirect("/p", 302, **{"Set-Cookie": "seen=1"})
        )

    czech = "Příliš žluťoučký kůň"
    late_base = '<!-- <base href="/wrong/"> -->' + " " * 5000 + '<base href="/right/">'
    site = serve(
        {
            "/": page("Home", "/p", "/loop", "/a", "/gzip", "/refresh", "/bom", "/base", "/hop"),
            "/robots.txt": "User-agent: *\nDisallow: /secret",
            "/p": cookie_wall,
            "/loop": redirect("/loop", 302),
            "/a": redirect("/b"),
            "/b": redirect("/a"),
            "/gzip": (302, {"Location": "/plain", "Content-Encoding": "gzip"}, "not gzip"),
            "/plain": page("Plain"),
            "/refresh": '<base href="/v2/"><meta content="0; url=n" http-equiv="refresh">',
            "/v2/n": page("Refreshed"),
            "/bom": (
                200,
                {"Content-Type": "text/html; charset=ISO-8859-2"},
                b"\xef\xbb\xbf" + page(czech).encode(),
            ),
            "/base": page("Base", "x", head=late_base),
            "/right/x": page("Right"),
            "/hop": redirect("/secret", 307),
        }
    )
    items = work.crawl(site.url).items
    titles = {path: item["title"] for path, item in by_path(items).items()}
    assert len(items) == 7
    assert titles == {
        "/": "Home",
        "/p": "Behind",  # A12
        "/gzip": "Plain",  # A11; a temporary redirect keeps its source
        "/v2/n": "Refreshed",  # A13
        "/bom": czech,  # A10
        "/base": "Base",
        "/right/x": "Right",  # A9
    }
    rows = work.urls()
    assert "too many redirects" in rows["/loop"]["reason"] and site.pages["/loop"] == 11
    assert "loop" in rows["/b"]["reason"]
    assert rows["/hop"]["state"] == "blocked_by_robots" and "/secret" not in site.paths
    assert [hit.path for hit in site.log if hit.headers["Cookie"]] == ["/p"]


def test_scope_follows_a_seed_redirect_and_belongs_to_the_run(serve, work):
    real, stranger = serve(flat_site(4)), serve(flat_site(1))
    old = serve({"/": redirect(real.url)})
    assert set(work.crawl(old.url, "-a", "deny=/p[23]").events) == {"/", "/p0", "/p1"}
    assert work.urls()["/p2"]["state"] == "out_of_scope"
    real.log.clear()
    assert len(work.crawl(stranger.url).items) == 2 and not real.log
    real.routes["/p2"] = (200, {"ETag": '"1"'}, page("Elsewhere", stranger.url + "far"))
    stranger.routes["/far"] = page("Far")
    assert set(work.crawl(old.url).events) == {"/p2", "/p3"}
    assert set(work.crawl(old.url, "-a", f"domains={stranger.address}").events) == {"/far"}


def test_credentials_are_sent_but_never_shown(serve, work):
    site = serve(flat_site(1))
    site.routes["/p0"] = page("P0", f"http://bob:hunter3@{site.host}/p1")
    site.before = lambda hit: None if hit.headers["Authorization"] == "Basic YW5uOmh1bnRlcjI=" else 401
    run = work.crawl(f"http://ann:hunter2@{site.host}/", "-L", "DEBUG")
    assert set(run.events) == {"/", "/p0"}
    stored = b"".join(path.read_bytes() for path in work.folder.rglob("*") if path.is_file())
    assert b"hunter" not in stored and b"YW5uOmh1bnRlcjI" not in stored
    assert "hunter" not in work.command("export", "--all").stdout


def test_certificates_are_verified(serve, work):
    trusted, sites = trustme.CA(), []
    for authority, address in ((trusted, "127.0.44.1"), (trustme.CA(), "127.0.44.2")):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(address).configure_cert(context)
        sites.append(serve(flat_site(1), address=address, tls=context))
    trusted.cert_pem.write_to_path(work.folder / "ca.pem")
    work.env["SSL_CERT_FILE"] = str(work.folder / "ca.pem")
    run = work.crawl(*(site.url for site in sites))
    assert {item["url"] for item in run.items} == {sites[0].url, sites[0].url + "p0"}
    [refused] = [row for row in work.export("--all") if row["url"] == sites[1].url]
    assert "certificate" in refused["reason"] and not sites[1].log


def test_csv_feeds_keep_crawled_text_as_text(serve, work):
    first, second = serve({"/": page("=1+1")}), serve({"/": page("@SUM(A1)")})
    for site in (first, second):
        work.crawl(site.url, feed="pages.csv")
    with (work.folder / "pages.csv").open() as file:
        assert [row["title"] for row in csv.DictReader(file)] == ["'=1+1", "'@SUM(A1)"]
    exported = csv.DictReader(work.command("export", "--csv").stdout.splitlines(keepends=True))
    assert {row["title"] for row in exported} == {"'=1+1", "'@SUM(A1)"}


def test_a_fetcher_ignores_robots_for_its_own_urls_only(serve, work):
    routes = {"/robots.txt": "User-agent: *\nDisallow: /", "/go": redirect("/p1", 302)}
    site = serve(flat_site(2) | routes)
    assert work.crawl(site.url, f"{site.url}go", **{"class": "fetcher"}).events == {"/": "new"}
    assert sorted(site.paths) == ["/", "/go", "/robots.txt"]


def test_special_crawlers_ignore_only_the_star_group(serve, work):
    site = serve(
        flat_site(2) | {"/robots.txt": "User-agent: *\nDisallow: /\n\nUser-agent: ads\nDisallow: /p1"}
    )
    special = {"class": "special"}
    assert set(work.crawl(site.url, crawler="a", token="ads-img,ads", **special).events) == {"/", "/p0"}
    assert len(work.crawl(site.url, crawler="b", token="other", **special).items) == 3
    assert not work.crawl(site.url, crawler="c", token="other", code=1).items
    assert site.paths.count("/robots.txt") == 1


def test_bad_settings_and_arguments_stop_the_start(serve, work):
    site = serve(flat_site(0))
    for arguments, message in (
        (["-s", "GOOGLEBOTLIKE_MAXRATE=3"], "Did you mean GOOGLEBOTLIKE_MAX_RATE?"),
        (["-a", "deny=("], "not a regular expression"),
        (["-o", "/proc/nowhere/pages.jsonl"], "cannot be written"),
    ):
        assert message in work.command("crawl", site.url, *arguments, code=2).stderr
    assert not site.log
