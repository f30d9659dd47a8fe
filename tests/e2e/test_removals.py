"""A page leaves the index only on evidence from its site, and comes back when that proves passing."""

import json
import time
from datetime import datetime
from itertools import count

from running import by_path
from web import flat_site, page, prose, redirect, wait_for

WHOLE_PASS = {"incremental": 0}
NOINDEX = '<meta name="robots" content="noindex">'


def events_of(run, site):
    return {
        path: item["event"] for path, item in by_path(i for i in run.items if site.host in i["url"]).items()
    }


def replayed(*runs):
    """The URLs that a reader of these feeds holds."""
    last = {item["url"]: item["event"] for run in runs for item in run.items}
    return {url for url, event in last.items() if event != "gone"}


def test_a_temporary_redirect_never_displaces_a_page_that_is_linked_in_its_own_right(serve, work):
    picks = count()
    site = serve(flat_site(3))
    site.routes |= {
        "/": page("Home", "/random", "/alias", "/p0", "/p1", "/p2", "/slow"),
        "/random": lambda hit: redirect(f"/p{next(picks) % 3}", 302),
        "/alias": redirect("/late", 302),
        "/slow": lambda hit: time.sleep(0.5) or page("Slow", "/late"),
        "/late": page("Late", text="Brief."),
    }
    runs = [work.crawl(site.url), work.crawl(site.url, **WHOLE_PASS)]
    assert replayed(*runs) == {site.origin + path for path in ("/", "/p0", "/p1", "/p2", "/slow", "/late")}
    assert {item["url"] for item in runs[0].items if item["event"] == "gone"} <= {f"{site.url}alias"}
    assert not runs[1].items


def test_content_stays_once_when_a_redirect_is_reversed_or_a_site_moves_for_now(serve, work):
    flipping = serve({"/": page("Home", "/a"), "/a": redirect("/a/"), "/a/": page("A")})
    old, new = serve(flat_site(6, "/m")), serve(flat_site(6, "/m"))
    runs = [work.crawl(flipping.url, old.url)]
    flipping.routes |= {"/a/": redirect("/a"), "/a": page("A")}
    old.before = lambda hit: hit.path != "/robots.txt" and redirect(new.origin + hit.path, 302)
    work.command("recrawl", f"{flipping.url}a/", old.host)
    runs += [work.crawl(flipping.url, old.url), work.crawl(flipping.url, old.url, **WHOLE_PASS)]
    assert events_of(runs[1], flipping) == {"/a/": "gone", "/a": "new"}
    for held in (replayed(*runs[:2]), replayed(*runs), {row["url"] for row in work.export()}):
        paths = [url.split("/", 3)[3] for url in held if flipping.host not in url]
        assert sorted(paths) == sorted(path[1:] for path in new.routes)


def test_no_page_is_removed_as_a_duplicate_of_what_another_once_said(serve, work):
    site = serve({"/": page("Home", "/now", "/next", "/top?a"), "/top?a": page("Top")})
    site.routes |= {"/now": page("First"), "/next": page("Second")}
    work.crawl(site.url)
    site.routes |= {"/now": page("Second"), "/next": page("Third")}
    site.routes |= {"/top": page("Top"), "/top?a": page("Another")}
    work.command("submit", f"{site.url}now", f"{site.url}top")
    run = work.crawl(site.url)
    assert run.events == {"/now": "changed", "/next": "changed", "/top": "new", "/top?a": "changed"}
    assert len(run.items) == 4


def test_two_new_copies_of_a_page_that_has_moved_are_held_once(serve, work):
    site = serve({"/": page("Home", "/a?old"), "/a?old": page("A")})
    work.crawl(site.url)
    site.routes |= {"/": page("Home", "/b", "/c"), "/b": page("A"), "/c": page("A"), "/a?old": 410}
    work.command("recrawl", site.url)
    work.crawl(site.url)
    site.routes["/d"] = page("A")
    work.command("submit", f"{site.url}d")
    work.crawl(site.url)
    assert [row["url"] for row in work.export() if row["title"] == "A"] in (
        [f"{site.url}b"],
        [f"{site.url}c"],
    )


def test_changes_that_overlap_in_time_neither_remove_a_page_nor_double_it(serve, work):
    walled, old, new = serve(flat_site(12, "/w")), serve(flat_site(4, "/m")), serve(flat_site(4, "/m"))
    renamed = serve({"/": page("Home", "/a"), "/a": page("A")})
    urls = (walled.url, old.url, renamed.url)
    runs = [work.crawl(*urls)]
    asked = count()

    def wall_goes_up_under_slow_answers(hit):
        return time.sleep(0.3) if next(asked) < 5 else 403

    walled.before = wall_goes_up_under_slow_answers
    # The site moves for now. Its home page is rewritten, and one page moves once more.
    old.before = lambda hit: hit.path != "/robots.txt" and redirect(new.origin + hit.path, 302)
    new.routes |= {"/": page("Welcome", "/m0", "/m1", "/m2", "/m3", "/m4"), "/m4": page("Added")}
    new.routes |= {"/m0": redirect("/m0/", 302), "/m0/": new.routes["/m0"]}
    # The new URL is judged while the old one is not yet known to redirect.
    renamed.routes |= {"/": page("Home", "/a", "/b"), "/b": page("A")}
    renamed.routes["/a"] = lambda hit: time.sleep(1) or redirect("/b", 302)
    runs.append(work.crawl(*urls, **WHOLE_PASS))
    assert not events_of(runs[1], walled)
    assert events_of(runs[1], renamed) == {"/a": "gone", "/b": "new"}
    moved = [row["title"] for row in work.export() if old.host in row["url"] or new.host in row["url"]]
    assert sorted(moved) == ["Added", *(f"Page /m{number}" for number in range(4)), "Welcome"]


def test_a_copy_takes_over_as_soon_as_its_canonical_only_redirects(serve, work):
    site = serve({"/": page("Home", "/a", "/b?copy"), "/a": page("A"), "/b?copy": page("A")})
    work.crawl(site.url)
    site.routes |= {"/a": redirect("/unlinked", 302), "/unlinked": page("A")}
    work.command("recrawl", f"{site.url}a")
    assert work.crawl(site.url).events == {"/a": "gone", "/b?copy": "new"}


def test_a_move_without_redirects_is_no_block_though_the_new_urls_were_met_first(serve, work):
    old, new = ([f"/{folder}/{number}" for number in range(8)] for folder in ("old", "new"))
    site = serve({"/": page("Home", *old)} | {path: page(f"Page {path[-1]}") for path in old})
    runs = [work.crawl(site.url)]
    site.routes |= {"/": page("Home", "/broken", *new)} | dict.fromkeys(old, 404)
    site.routes |= {path: page(f"Page {path[-1]}") for path in new}
    work.command("recrawl", site.url)
    runs.append(work.crawl(site.url))
    site.routes["/"] = page("Home", "/also-broken", *new)
    work.command("recrawl", *(site.origin + path for path in old))
    runs.append(work.crawl(site.url))
    assert replayed(*runs) == {site.origin + path for path in ("/", *new)}


def test_every_kind_of_mass_turn_is_held_until_it_is_accepted_or_over(serve, work):
    def denied(hit, head=""):
        name = hit.path.strip("/") or "start"
        return page(
            f"{name} - Permission Denied", "/login", text=f"Sorry, you may not read {name}.", head=head
        )

    walls = {
        "text": denied,
        "noindex": lambda hit: denied(hit, NOINDEX),
        "flag": lambda hit: hit.path in sites["flag"].routes and page(f"Page {hit.path}", head=NOINDEX),
        "lost": lambda hit: hit.path != "/" and 410,
        "robots": lambda hit: hit.path == "/robots.txt" and "User-agent: *\nDisallow: /",
    }
    sites = {name: serve(flat_site(20)) for name in walls}
    urls = [site.url for site in sites.values()]
    work.crawl(*urls)
    for name, wall in walls.items():
        sites[name].before = lambda hit, wall=wall: (
            (hit.path != "/robots.txt" or wall is walls["robots"]) and wall(hit)
        )
    held = work.crawl(*urls, robots_ttl=0.1, **WHOLE_PASS)
    assert not held.items and len(work.export()) == 105
    assert "held back" in held.log and held.log.count("WARNING") >= 5 and "resume HOST --accept" in held.log
    status = json.loads(work.command("status", "--json").stdout)
    assert {host["state"] for host in status["hosts"]} == {"blocking"}

    sites["text"].before = lambda hit: None
    work.command("resume", sites["text"].host)
    work.command("resume", sites["noindex"].url, "--accept")
    work.command("resume", sites["flag"].host)
    after = work.crawl(*urls)
    assert list(events_of(after, sites["noindex"]).values()) == ["gone"] * 21 and len(after.items) == 21
    status = json.loads(work.command("status", "--json").stdout)
    blocking = {host["host"] for host in status["hosts"] if host["state"] == "blocking"}
    assert blocking == {sites[name].host for name in ("flag", "lost", "robots")}


def test_resume_reaches_a_running_crawl(serve, work):
    site = serve(flat_site(8))
    run = work.start(site.url, continuous=1)
    wait_for(lambda: len(run.items) == 9)
    site.before = lambda hit: 403
    wait_for(lambda: "Made 10 pages due" in work.command("recrawl", "--all").stdout or len(site.log) > 20)
    wait_for(lambda: "seems to block us" in run.log)
    work.command("resume", site.host, "--accept")
    wait_for(lambda: set(run.events.values()) == {"gone"})


def test_a_host_that_serves_ordinary_new_pages_is_not_blocking(serve, work):
    def jobs(day):
        paths = [f"/job/{day}-{number}" for number in range(40)]
        return {"/": page("Jobs", *paths, text=prose(day))} | {path: page(f"Job {path}") for path in paths}

    board, blog, shrunk = serve(jobs(1)), serve(flat_site(20)), serve(flat_site(20))
    urls = (board.url, blog.url, shrunk.url)
    work.crawl(*urls)
    board.routes, shrunk.routes = jobs(2), flat_site(1)
    moved = {f"/blog{path}": page(f"Page {path}") for path in list(blog.routes)[1:]}
    blog.routes = moved | {"/": page("Home", *moved)}
    run = work.crawl(*urls, **WHOLE_PASS)
    assert "block" not in run.log
    assert {row["url"] for row in work.export()} == {
        site.origin + path for site in (board, blog, shrunk) for path in site.routes
    }


def test_a_challenge_in_a_first_crawl_is_a_block(serve, work):
    challenge = '<html><head><script src="/challenge.js"></script></head><body></body></html>'
    site = serve(default=(202, {"x-amzn-waf-action": "challenge"}, challenge))
    run = work.crawl(site.url, code=1)
    assert not run.items and "seems to block us" in run.log


def test_a_parser_that_is_killed_or_raises_removes_nothing(serve, work):
    site = serve(flat_site(6))
    work.crawl(site.url)
    site.routes["/p1"] = page("Page /p1", text=f"{prose('Page /p1')} Breaking news.")
    site.routes["/p2"] = page("Page /p2", text=f"{prose('Page /p2')} More news.")
    (work.folder / "sitecustomize.py").write_text(
        "import sys, os, signal\n"
        "if 'googlebotlike.runtime.parser_process' in sys.orig_argv:\n"
        "    from googlebotlike.page import analysis\n"
        "    real = analysis.analyse\n"
        "    def analyse(url, body, *more):\n"
        "        if b'More news' in body and not os.path.exists('killed'):\n"
        "            open('killed', 'w').close()\n"
        "            os.kill(os.getpid(), signal.SIGKILL)\n"
        "        return 1 / 0 if b'Breaking' in body else real(url, body, *more)\n"
        "    analysis.analyse = analyse\n"
    )
    work.env = {"PYTHONPATH": str(work.folder)}
    run = work.crawl(site.url, **WHOLE_PASS)
    assert run.events == {"/p2": "changed"} and (work.folder / "killed").exists()
    assert "1 could not be fetched" in run.log and "our parser failed" in work.urls()["/p1"]["reason"]


def test_a_page_that_gives_one_404_is_checked_again_soon(serve, work):
    site = serve(flat_site(4))
    work.crawl(site.url)
    site.routes |= {"/p0": 404, "/p1": 410}
    work.crawl(site.url, **WHOLE_PASS)
    rows = work.urls()
    wait = {
        path: datetime.fromisoformat(rows[path]["next_visit"]).timestamp() - time.time()
        for path in ("/p0", "/p1")
    }
    assert wait["/p0"] <= 3600 < wait["/p1"]


def test_validators_that_lie_are_found_out_and_a_304s_headers_count(serve, work):
    def constant(text):
        return {
            path: (200, {"ETag": '"same"'}, page(f"Page {path}", text=f"{prose(path)} {text}"))
            for path in ("/p0", "/p1")
        }

    def dated(hit):
        headers = {"Last-Modified": "Fri, 01 Jan 2100 00:00:00 GMT"}
        return (
            (304, headers, "")
            if hit.headers["If-Modified-Since"]
            else (200, headers, page("Dated", text=news))
        )

    news, liar, honest = prose("old"), serve(flat_site(2) | constant("One.")), serve(flat_site(4))
    honest.routes |= {"/p0": dated, "/p1": (200, {"ETag": '"1"'}, page("Tagged"))}
    urls = (liar.url, honest.url)
    work.crawl(*urls)
    news = f"{news} It has changed."
    liar.routes |= constant("Two.")
    honest.routes["/p1"] = (200, {"ETag": '"1"', "X-Robots-Tag": "noindex"}, page("Tagged"))
    assert events_of(work.crawl(*urls, **WHOLE_PASS), honest) == {"/p0": "changed", "/p1": "gone"}
    assert [hit.status for hit in honest.log if hit.path == "/p1"] == [200, 304]
    passes = [work.crawl(liar.url, **WHOLE_PASS).events for _ in range(3)]
    assert passes[-1] == {"/p0": "changed", "/p1": "changed"}
    liar.routes |= constant("Three.")
    assert work.crawl(liar.url, **WHOLE_PASS).events == passes[-1]


def test_the_crawl_goes_on_when_the_clock_is_set_back(serve, work):
    site = serve(flat_site(18))
    (work.folder / "sitecustomize.py").write_text(
        "import time\nreal = time.time\ntime.time = lambda: real() + float(open('ahead').read() or 0)\n"
    )
    ahead, paced = work.folder / "ahead", {"start_rate": 20, "max_rate": 20}
    ahead.write_text(str(365 * 86400 + 3600))
    work.env = {"PYTHONPATH": str(work.folder)}
    run = work.start(site.url, **paced)
    wait_for(lambda: len(site.pages) > 4)
    (work.folder / "next").write_text(str(365 * 86400))
    (work.folder / "next").replace(ahead)
    assert len(run.wait().items) == 19

    work.env = {}
    site.routes["/p1"] = page("Page /p1", text=f"{prose('Page /p1')} News.")
    run = work.crawl(site.url, **paced)
    assert run.events == {"/p1": "changed"} and "The clock has gone back by 365 days" in run.log
    assert "due in 365" not in run.log and site.paths.count("/robots.txt") == 2


def test_depth_is_by_the_shortest_path_and_a_narrowed_scope_is_reported(serve, work):
    chain = {"/": page("Home", "/a"), "/a": page("A", "/b"), "/b": page("B", "/c"), "/c": page("C", "/d")}
    site = serve(chain | {"/d": page("D")})
    assert set(work.crawl(site.url, DEPTH_LIMIT=2).events) == {"/", "/a", "/b"}
    site.routes["/"] = page("Home", "/a", "/c")
    work.command("recrawl", site.url)
    assert work.crawl(site.url, DEPTH_LIMIT=2).events == {"/c": "new", "/d": "new"}

    narrowed = work.crawl(site.url, "-a", "deny=/[cd]$", DEPTH_LIMIT=2)
    assert "2 indexed pages" in narrowed.log and "forget --out-of-scope" in narrowed.log
    work.command("forget", "--out-of-scope")
    assert work.crawl(site.url, "-a", "deny=/[cd]$", DEPTH_LIMIT=2).events == {"/c": "gone", "/d": "gone"}


def test_sites_that_take_turns_in_one_store_fetch_only_what_is_due(serve, work):
    wide, plain = serve(flat_site(3)), serve(flat_site(3))
    for _ in range(2):
        wide.log.clear()
        work.crawl(wide.url, "-a", f"domains={wide.address}")
        work.crawl(plain.url)
    assert not wide.log
