"""Soft 404s, duplicates, traps and sitemaps, through the real command."""

import gzip
import ssl
from datetime import UTC, datetime, timedelta

import trustme
from trapsite import TrapSite
from web import flat_site, page, prose, redirect


def canonical(url):
    return f'<link rel="canonical" href="{url}">'


def urlset(*entries):
    urls = "".join(f"<url><loc>{loc}</loc><lastmod>{date}</lastmod></url>" for loc, date in entries)
    return (
        200,
        {"Content-Type": "application/xml"},
        f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{urls}</urlset>',
    )


def states(work, site):
    rows = work.export("--all")
    return {row["url"].removeprefix(site.origin): row["state"] for row in rows if site.host in row["url"]}


def test_soft_404s_are_neither_indexed_nor_expanded(serve, work):
    real = {"/": page("Home", "/missing/", "/a/a/a/"), "/a/a/a/": page("Deep")}
    wordy = serve(real, default=page("Nothing here", "more/", text="Nothing here"))  # C8
    homing = serve(real, default=redirect("/", 302))
    same = serve(default=page("Only page", "/missing/"))  # C9
    closed = serve(real | {"/robots.txt": "User-agent: *\nAllow: /$\nAllow: /a/\nDisallow: /"})
    run = work.crawl(wordy.url, homing.url, same.url, closed.url)
    for site in (wordy, homing):
        assert {path: state for path, state in states(work, site).items() if path != "/sitemap.xml"} == {
            "/": "indexed",
            "/a/a/a/": "indexed",
            "/missing/": "soft_404",
        }
    assert states(work, same)["/"] == "indexed" and states(work, same)["/missing/"] == "soft_404"
    assert len(run.items) == 7 and not any("more/" in path for path in wordy.paths)
    assert all(path in ("/", "/robots.txt") or path.startswith("/a/") for path in closed.paths)
    assert all(row["reason"] for row in work.export("--all"))

    wordy.log.clear()
    work.crawl(wordy.url, incremental=0)
    assert set(wordy.paths) <= {"/", "/a/a/a/", "/missing/", "/sitemap.xml"}, "the probes are remembered"


def test_one_page_of_each_cluster_survives(serve, work):
    def product(price):
        return page("Kettle", text=f"{prose('kettle', 200)} It costs ${price}.")

    sessions = ("/p;jsessionid=AB12.node7?id=3", "/p;jsessionid=CD34.node2?id=3", "/p?id=3&utm_source=x")
    links = (
        "/print",
        "/team",
        "/loop1",
        "/loop2",
        "/cheap",
        "/dear",
        "/copy1",
        "/copy2",
        "/wrong",
        *sessions,
    )
    routes = {
        "/": page("Home", *links),
        "/print": page("Story", head=canonical("/story")),
        "/story": page("Story"),
        "/team": page("Team", head=canonical("/team")),  # C10
        "/loop1": page("Loop", head=canonical("/loop2")),
        "/loop2": page("Loop", head=canonical("/loop1")),
        "/cheap": product(19),
        "/dear": product(29),
        "/copy1": page("Copy", text=f"{prose('copy', 200)}</p><p>Generated at 10:15:31"),
        "/copy2": page("Copy", text=f"{prose('copy', 200)}</p><p>Generated at 10:15:32"),
        "/wrong": page("Its own content", head=canonical("/")),
        **{path.partition("?")[0]: page("Session") for path in sessions},
    }
    site = serve(routes)
    run = work.crawl(site.url)
    titles = sorted(item["title"] for item in run.items)
    assert titles == [
        "Copy",
        "Home",
        "Its own content",
        "Kettle",
        "Kettle",
        "Loop",
        "Session",
        "Story",
        "Team",
    ]
    assert "/story" in run.events and sum("id=3" in path for path in site.paths) == 1  # C7
    assert f"{site.url}story" in work.urls()["/print"]["reason"]

    [copy] = {"/copy1", "/copy2"} & set(run.events)
    [other] = {"/copy1", "/copy2"} - {copy}
    site.routes[copy] = 410
    work.command("submit", site.origin + copy)
    assert work.crawl(site.url).events == {copy: "gone", other: "new"}


def test_a_declared_canonical_is_believed_even_if_it_is_indexed_later(serve, work):
    text = "</p><p>".join(prose(number) for number in range(4))
    alias = page("Tower", text=f"(Redirected from Old Tower)</p><p>{text}", head=canonical("/tower"))
    site = serve({"/old": alias})
    assert work.crawl(f"{site.url}old").events == {"/old": "new"}
    site.routes["/tower"] = page("Tower", text=text)
    work.command("recrawl", f"{site.url}tower")
    assert work.crawl(f"{site.url}old").events == {"/old": "gone", "/tower": "new"}


def test_https_replaces_its_http_twin(serve, work):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    plain = serve({"/a": page("Twin")})
    authority.issue_cert(plain.address).configure_cert(context)
    secure = serve({"/a": page("Twin")}, address=plain.address, tls=context)
    authority.cert_pem.write_to_path(work.folder / "ca.pem")
    urls = (f"{plain.url}a", f"{secure.url}a")
    assert [item["url"] for item in work.crawl(*urls).items] == [urls[0]], "its certificate is invalid"
    work.env["SSL_CERT_FILE"] = str(work.folder / "ca.pem")
    work.crawl(urls[0], store="trusting")
    events = {item["url"]: item["event"] for item in work.crawl(*urls, store="trusting").items}
    assert events == {urls[0]: "gone", urls[1]: "new"}


def test_parameters_that_change_nothing_are_learned(serve, work):
    items = [f"/item?id={number}" for number in range(40)]
    variants = [f"{item}&ref={ref}" for item in items for ref in ("top", "side", "mail")]
    routes = {"/": page("Home", *items, *variants), "/item": lambda hit: page(hit.path.partition("&")[0])}
    site = serve(routes)
    work.crawl(site.url)
    assert len(work.export()) == 41
    assert sum("ref=" in path for path in site.paths) < 50


def test_what_gives_nothing_is_only_sampled_until_a_sample_has_content(serve, work):
    names = [f"{letter}{other}x" for letter in "abcdefghij" for other in "klmnop"]
    site = serve({"/": page("Home", *(f"/wiki/{name}" for name in names))})
    for name in names:
        site.routes[f"/wiki/{name}"] = page(name, f"/notes/{name}")
        site.routes[f"/notes/{name}"] = page("No notes", head='<meta name="robots" content="none">')
    first = work.crawl(site.url, CONCURRENT_REQUESTS=4)
    assert len(first.items) == 61 and sum("/notes/" in path for path in site.paths) < 20
    refused = [row for row in work.export("--all") if row["state"] == "low_value"]
    assert len(refused) > 40 and "/notes/{page}" in refused[0]["reason"]
    site.routes |= {f"/notes/{name}": page(f"Notes on {name}") for name in names}
    assert len(work.crawl(site.url, incremental=0).items) == 60


def test_a_crawl_inside_an_endless_space_finds_the_real_pages_and_ends(serve, work):
    space = TrapSite(seed=7)
    site = serve(default=lambda hit: ((answer := space.respond(hit.path))[0], {}, answer[1]))
    run = work.crawl(site.url)
    assert set(space.real) <= set(run.events)
    assert len(site.log) < 1000
    assert "trap" in states(work, site).values()


def test_sitemaps_from_every_source(serve, work, tmp_path):
    site, other = serve(flat_site(5) | {"/": page("Home")}), serve(flat_site(1))
    children = "".join(
        f"<sitemap><loc>{site.url}maps/{name}</loc></sitemap>" for name in ("empty", "2", "index")
    )
    other.routes["/sitemap.xml"] = urlset((f"{site.url}p4", ""), (f"{other.url}p0", ""))  # as on a CDN
    site.routes |= {
        "/robots.txt": f"Sitemap: {site.url}maps/index\nSitemap: {other.url}sitemap.xml",
        "/maps/index": f"\ufeff \n<?xml version='1.0'?><sitemapindex>{children}</sitemapindex>",  # C1
        "/maps/empty": "",  # C3
        "/maps/2": urlset((f"{site.url}p0", "last week"), (other.url, "2026-05-09"))[2],  # C2, C6
        "/sitemap.xml": redirect("/real.xml.gz"),
        "/real.xml.gz": (
            200,
            {"Content-Type": "application/gzip"},
            gzip.compress(urlset((f"{site.url}p1", ""))[2].encode()),
        ),
        "/feed": f"<rss><channel><item><link>{site.url}p2</link></item></channel></rss>",
        "/list.txt": (200, {"Content-Type": "text/plain"}, f"{site.url}p3\r\n"),
    }
    run = work.crawl(site.url, "-a", f"sitemap={site.url}feed,{site.url}list.txt")
    assert set(run.events) == {"/", "/p0", "/p1", "/p2", "/p3", "/p4"}
    assert run.log.count("WARNING") == 1 and "maps/empty" in run.log
    assert other.paths == ["/robots.txt", "/sitemap.xml"] and site.pages["/maps/index"] == 1


def test_a_sites_own_feeds_are_read_hourly_for_new_pages(serve, work):
    def announce(*urls):
        return "".join(f'<link rel="alternate" type="application/rss+xml" href="{url}">' for url in urls)

    def rss(*paths, date=""):
        items = "".join(f"<item><link>{site.origin}{path}</link>{date}</item>" for path in paths)
        return f"<rss><channel>{items}</channel></rss>"

    posts = [f"/post{number}" for number in range(6)]
    site = serve({path: page(path, head=announce("/blog.rss", f"{path}/comments")) for path in posts})
    site.routes |= {
        "/": page("Home", *posts, head=announce("/edits.rss", "/private.rss", "/idle.rss")),
        "/blog.rss": rss("/post0", "/unlinked"),
        "/idle.rss": rss("/post0", date="<pubDate>Mon, 01 Jan 2001 00:00:00 GMT</pubDate>"),
        "/edits.rss": rss("/post0?diff=7"),
        "/unlinked": page("Unlinked"),
    }
    assert set(work.crawl(site.url, "--deny", "private").events) == {"/", "/unlinked", *posts}
    assert not [path for path in site.paths if any(word in path for word in ("comments", "diff", "private"))]
    rows = work.urls()
    wait = {
        path: datetime.fromisoformat(rows[path]["next_visit"]) - datetime.now(UTC)
        for path in ("/blog.rss", "/edits.rss", "/idle.rss")
    }
    assert wait["/blog.rss"] <= timedelta(hours=1) < min(wait["/edits.rss"], wait["/idle.rss"])


def test_lastmod_brings_a_visit_forward_until_it_proves_false(serve, work):
    site = serve(flat_site(3))

    def read_again(year, **edited):
        site.routes |= edited
        dates = [
            (f"{site.url}p{number}", datetime(year, 1, 1, tzinfo=UTC).isoformat()) for number in range(3)
        ]
        site.routes["/sitemap.xml"] = urlset(*dates)
        site.log.clear()
        run = work.crawl("-a", f"sitemap={site.url}sitemap.xml")
        return set(site.pages), run.events

    assert read_again(2020)[0] == {"/p0", "/p1", "/p2"}
    assert read_again(2020) == (set(), {})
    assert read_again(2021, **{"/p1": page("Page /p1", text=prose("edited"))})[1] == {"/p1": "changed"}
    assert len(read_again(2022)[0]) == 3
    assert read_again(2023) == (set(), {})


def test_calendars_without_dates_in_their_urls_and_filters_as_folders_end(serve, work):
    filters = [
        "red",
        "blue",
        "green",
        "small",
        "large",
        "acme",
        "zenith",
        "wool",
        "silk",
        "cheap",
        "dear",
        "round",
    ]

    def folder(chosen):
        return "/shop/" + "".join(f"{name}/" for name in sorted(chosen))

    def endless(hit):
        if hit.path.startswith("/booking?w="):
            week = int(hit.path.partition("=")[2])
            text = f"From {datetime(2027, 1, 4) + timedelta(weeks=week):%d %b %Y} all rooms are free."
            return page("Book a room", f"?w={week - 1}", f"?w={week + 1}", text=text)
        chosen = set(hit.path.split("/")[2:-1])
        if hit.path == folder(chosen) and chosen <= set(filters):
            return page(
                f"Shop {' '.join(chosen)}",
                "/p0",
                *(folder(chosen ^ {name}) for name in filters),
                text="Our goods.",
            )
        return 404

    site = serve(flat_site(1) | {"/": page("Home", "/booking?w=0", "/shop/")}, default=endless)
    assert "/p0" in work.crawl(site.url).events
    assert len(site.log) < 500


def test_a_template_around_nothing_is_a_soft_404(serve, work):
    blank = '<title>Shop</title><nav><a href="/">Home</a></nav><main></main><footer>Our shop</footer>'
    site = serve({"/": page("Home", "/missing")}, default=blank)
    work.crawl(site.url)
    assert states(work, site)["/missing"] == "soft_404"


def test_short_urls_that_redirect_to_one_script_are_real(serve, work):
    def wiki(hit):
        if hit.path.startswith("/index.php?p="):
            return flat_site(6).get(hit.path.partition("=")[2], 404)
        return None if hit.path in ("/", "/robots.txt") else redirect(f"/index.php?p={hit.path}")

    fresh, migrating = serve(flat_site(6)), serve(flat_site(6))
    work.crawl(migrating.url)
    fresh.before = migrating.before = wiki
    items = work.crawl(fresh.url, migrating.url, incremental=0).items
    assert sum(item["event"] == "new" and "index.php" in item["url"] for item in items) == 12
