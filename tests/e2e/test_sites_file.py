"""Crawls by a sites file: rules for each site, credentials, and edits to the file."""

import gzip
import json
import shutil
import signal
import socket
import urllib.request
from urllib.parse import parse_qs

import pytest
from web import flat_site, page, prose, redirect, wait_for

NOINDEX = '<meta name="robots" content="noindex, nofollow">'


def write_sites(work, *sites):
    def value_of(value):
        if isinstance(value, dict):
            return "{ " + ", ".join(f"{key} = {value_of(part)}" for key, part in value.items()) + " }"
        return json.dumps(value)

    tables = ("".join(f"{key} = {value_of(value)}\n" for key, value in site.items()) for site in sites)
    (work.folder / "sites.toml").write_text("".join(f"[[site]]\n{table}" for table in tables))


def events_on(site, items):
    return {
        item["url"].removeprefix(site.origin): item["event"] for item in items if site.host in item["url"]
    }


def written_anywhere(work, secret):
    files = (path for path in work.folder.rglob("*") if path.is_file() and path.name != "sites.toml")
    return [path.name for path in files if secret.encode() in path.read_bytes()]


def test_each_site_has_its_own_rules_and_an_edit_takes_effect(serve, work):
    paths = ["/docs/a", "/docs/old/b", "/docs/tag/x", "/blog/c"]
    docs = serve({"/docs/": page("Docs", *paths)} | {path: page(path) for path in (*paths, "/docs/tagged")})
    docs.routes["/docs/tag/x"] = page("Tag", "/docs/tagged")
    docs.routes["/docs/a"] = page("A", text=f"{prose(1)}</p><p id=fact>The fact<i>!</i></p><p>{prose(2)}")
    own = serve(
        {"/": page("Own", "/a", head=NOINDEX), "/a": page("A", text=f"{prose(3)}<p>Updated 3 minutes ago")}
    )
    own.routes["/listed"] = page("Listed")
    cdn = serve({"/map.txt": (200, {"Content-Type": "text/plain"}, f"{own.url}listed\n")})
    big, slow = serve(flat_site(40)), serve(flat_site(2))
    sites = [
        {"url": f"{docs.url}docs/", "scope": "path", "deny": ["/old/"], "follow_only": "/tag/"},
        {
            "url": own.url,
            "ignore": ["noindex", "nofollow"],
            "changes": "exact",
            "sitemaps": f"{cdn.url}map.txt",
        },
        {"url": big.url, "max_pages": 7},
        {"url": slow.url, "max_rate": 8, "allow": ["/p1"]},
    ]
    write_sites(work, *sites)
    first = work.crawl("--sites", "sites.toml", start_rate=50)
    assert set(events_on(docs, first.items)) == {"/docs/", "/docs/a", "/docs/tagged"}
    assert not {"/blog/c", "/docs/old/b"} & set(docs.paths)
    assert set(events_on(own, first.items)) == {"/", "/a", "/listed"}
    assert len(events_on(big, first.items)) == 7 and f"max_pages: {big.url}" in first.log
    assert set(events_on(slow, first.items)) == {"/", "/p1"}
    assert sum(slow.gaps) / len(slow.gaps) > 0.1

    sites[0] |= {"deny": ["/tagged"], "content": "#fact", "remove": ["#fact i"]}
    sites[1] |= {"follow_only": ["/listed"], "remove": ["footer"]}
    sites[2]["max_pages"] = 9
    own.routes["/a"] = own.routes["/a"].replace("3 minutes", "4 minutes")
    write_sites(work, *sites[:3])
    second = work.crawl("--sites", "sites.toml")
    assert events_on(docs, second.items) == {
        "/docs/a": "changed",
        "/docs/old/b": "new",
        "/docs/tagged": "gone",
    }
    assert docs.pages["/docs/tagged"] == 1
    assert [item["text"] for item in second.items if item["url"].endswith("/docs/a")] == ["The fact"]
    assert events_on(own, second.items) == {"/a": "changed", "/listed": "gone"}
    assert list(events_on(big, second.items).values()) == ["new"] * 2
    assert not events_on(slow, second.items) and f"No longer in the sites file: {slow.host}" in second.log


def private_site(serve, routes, password="hunter2"):
    """Its sessions are in `site.sessions`. Without one, it sends visitors to its form."""
    site = serve(routes)
    site.sessions, site.password = set(), password
    form = '<form method=post action="/enter"><input type=hidden name=csrf value=t0k><input name=user><input type=password name=pw><button name=go value=1></form>'

    def before(hit):
        cookie = hit.headers.get("Cookie", "")
        if hit.method == "POST":
            given = parse_qs(hit.body.decode())
            if (
                given != {"csrf": ["t0k"], "go": ["1"], "user": ["ann"], "pw": [site.password]}
                or "pre=1" not in cookie
            ):
                return form
            site.sessions.add(session := f"sid=s3ssion{len(site.log)}x")
            return redirect("/", 303, **{"Set-Cookie": session})
        known = any(session in cookie for session in site.sessions)
        if hit.path == "/enter":
            return redirect("/", 302) if known else (200, {"Set-Cookie": "pre=1"}, form)
        return None if known or hit.path == "/robots.txt" else redirect("/enter", 302)

    site.before = before
    return site


def test_credentials_reach_their_own_origin_alone_and_a_login_is_repeated(serve, work):
    site = private_site(serve, flat_site(12))
    other = serve({"/": page("Other"), "/there": page("There")}, address=site.address)
    site.routes["/"] = page("Home", *site.routes, "/away", "/admin", "/logout")
    site.routes |= {
        "/away": redirect(f"{other.url}there", 302, **{"Set-Cookie": "sid2=s3ssion"}),
        "/admin": 403,
    }
    content = site.routes["/p5"]
    site.routes["/p5"] = lambda hit: (site.sessions.clear() if site.pages["/p5"] == 1 else None) or content
    login = {"url": "/enter", "fields": {"user": "ann", "pw": "${PASSWORD}"}}
    write_sites(
        work, {"url": site.url, "headers": {"X-Team": "${PASSWORD}"}, "login": login}, {"url": other.url}
    )
    work.env["PASSWORD"] = "hunter2"
    run = work.crawl("--sites", "sites.toml", "-L", "DEBUG", warc="warc", CONCURRENT_REQUESTS_PER_DOMAIN=1)
    assert set(events_on(site, run.items)) == {"/", "/away", *(f"/p{number}" for number in range(12))}
    assert sum(hit.method == "POST" for hit in site.log) == 2 and "/logout" not in site.paths
    assert all(hit.headers["X-Team"] == "hunter2" for hit in site.log)
    assert "/there" in other.paths and not any(
        hit.headers["X-Team"] or hit.headers["Cookie"] for hit in other.log
    )
    for archive in (work.folder / "warc").glob("*.gz"):
        archive.write_bytes(gzip.decompress(archive.read_bytes()))
    assert not written_anywhere(work, "hunter2") + written_anywhere(work, "s3ssion")

    site.password = "changed"
    site.log.clear()
    run = work.start("--sites", "sites.toml", incremental=0).wait(code=1)
    assert not run.items and f"The login at {site.origin} failed" in run.log
    assert sum(hit.method == "POST" for hit in site.log) == 1
    assert "The login at" in work.command("status", "--check", code=1).stdout


def test_a_continuous_crawl_follows_its_file_and_can_be_watched(serve, work):
    first, second, hook = serve(flat_site(3)), serve(flat_site(1)), serve({"/": 200})
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    write_sites(work, {"url": first.url})
    run = work.start("--sites", "sites.toml", continuous=1, metrics=port, webhook=hook.url)
    wait_for(lambda: len(run.items) == 4)
    write_sites(work, {"url": first.url, "denny": "/p1"})
    wait_for(lambda: "sites.toml, line 3: denny" in run.log)
    write_sites(work, {"url": first.url, "deny": "/p1"}, {"url": second.url})
    wait_for(lambda: len(run.items) == 7)
    assert events_on(first, run.items[4:]) == {"/p1": "gone"} and len(events_on(second, run.items)) == 2
    assert [item for hit in hook.log for item in json.loads(hit.body)] == run.items

    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://127.0.0.1:{port}/metrics"
    ) as answer:
        metrics = answer.read().decode()
    assert 'googlebotlike_events_total{event="gone"} 1.0' in metrics
    assert "googlebotlike_items_delivered_total 7.0" in metrics
    assert "is well" in work.command("status", "--check").stdout
    run.popen.send_signal(signal.SIGTERM)
    run.wait()
    assert "No crawl has been running" in work.command("status", "--check", "--max-age", 0, code=1).stdout


def test_flags_add_up_and_the_summary_names_the_key_that_would_help(serve, work):
    site = serve(flat_site(4) | {"/docs/": page("Docs", "/", "/docs/a"), "/docs/a": page("A")})
    closed = serve({"/": page("Staging", "/a", head=NOINDEX)})
    run = work.crawl(f"{site.url}docs/", closed.url, "-a", "deny=/p0", "-a", "deny=/p1", "--deny", "/p2")
    assert set(events_on(site, run.items)) == {"/docs/", "/docs/a", "/", "/p3"}
    assert f'{site.host} left /docs/ for 2 pages. scope = "path"' in run.log
    assert 'ignore = ["nofollow"]' in run.log and 'ignore = ["noindex"]' in run.log


def test_max_pages_ends_a_run_after_exactly_so_many(serve, work):
    site = serve(flat_site(60))
    runs = [work.crawl(site.url, "--max-pages", most) for most in (25, 99)]
    assert [len(run.items) for run in runs] == [25, 36]
    assert len({item["url"] for run in runs for item in run.items}) == 61
    assert "25 new" in runs[0].log and "wait in the store" in runs[0].log


@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH")
def test_one_site_is_rendered_and_its_credentials_serve_its_own_pages_alone(serve, work):
    pytest.importorskip("playwright", reason="the render extra is not installed")

    def shell(*urls):
        asks = ",".join(f'fetch("{url}").then(a => a.text(), e => "")' for url in urls)
        return f"<title>App</title><main id=m></main><script>Promise.all([{asks}]).then(t => m.innerText = t.join(' '))</script>"

    def data(text):
        return 200, {"Content-Type": "text/plain", "Access-Control-Allow-Origin": "*"}, text

    private, public, plain = serve(), serve({"/data": data(prose("public"))}), serve()
    private.routes["/data"] = lambda hit: data(prose("private")) if hit.headers["X-Team"] else 403
    private.routes["/"] = public.routes["/"] = plain.routes["/"] = shell(
        f"{private.url}data", f"{public.url}data"
    )
    write_sites(
        work,
        {"url": private.url, "render": "always", "headers": {"X-Team": "hunter2"}},
        {"url": public.url, "render": "auto"},
        {"url": plain.url},
    )
    texts = {item["url"]: item["text"] for item in work.crawl("--sites", "sites.toml").items}
    assert prose("private") in texts[private.url] and prose("public") in texts[private.url]
    assert prose("private") not in texts[public.url] and prose("public") in texts[public.url]
    assert prose("public") not in texts.get(plain.url, "")
    assert not any(hit.headers["X-Team"] for hit in public.log) and not written_anywhere(work, "hunter2")
