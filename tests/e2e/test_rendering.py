"""Rendering, through the real command and a real Chromium."""

import json
import os
import select
import shutil
import signal
import socket
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from running import by_path
from web import page, prose, redirect, wait_for

pytest.importorskip("playwright", reason="the render extra is not installed")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH")

# Draws what /api<path> says, and then runs the page's own code.
APP = """
fetch("/api" + location.pathname).then((answer) => answer.ok ? answer.json() : {
    title: "Shop", html: answer.status === 404 ? "<p>Our gnomes dug everywhere and came back with bare hands.</p>" : "Oops",
}).then((view) => {
    document.title = view.title;
    root.innerHTML = `<main><h1>${view.title}</h1>${view.html}</main>`;
    eval(view.code ?? "");
});
"""
SHELL = '<!doctype html><title>App</title><div id="root"></div><script src="/app.js"></script>'
TRACKER = "<script>window.visits = 1</script>"


def script(code, **headers):
    return 200, {"Content-Type": "text/javascript", **headers}, code


def view(title, *links, code="", text=None):
    html = f"<p>{text or prose(title)}</p>" + "".join(f'<a href="{link}">more</a>' for link in links)
    return 200, {"Content-Type": "application/json"}, json.dumps({"title": title, "html": html, "code": code})


def app(serve, views, routes=None):
    """Every address gives the same shell, as with any single-page app."""
    return serve(
        {"/app.js": script(APP), "/robots.txt": 404, "/sitemap.xml": 404}
        | {f"/api{path}": reply for path, reply in views.items()}
        | (routes or {}),
        default=lambda hit: 404 if hit.path.startswith("/api/") else (200, {"ETag": '"shell"'}, SHELL),
    )


def patch(work, code):
    """Limits have no settings, so a project's settings module lowers them."""
    work.project("", code)


def told(work, url):
    return work.command("inspect", url).stdout


def descendants(pid):
    found = []
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in map(int, children.read_text().split()):
                found += [child, *descendants(child)]
    return found


def command_of(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    return b""


def browser_of(run):
    """The processes of the Chromium that this crawl started, the main one first."""
    return [pid for pid in descendants(run.popen.pid) if b"--user-data-dir" in command_of(pid)]


def test_an_app_is_judged_by_what_its_scripts_make_of_it(serve, work):
    add = "document.head.insertAdjacentHTML('beforeend', '{}')".format
    views = {
        "/": view("Home", "/late", "/hidden", "/copy", "/moved", "/routed", "/nothing", "/mixed"),
        "/late": view(
            "Late",
            code="setTimeout(() => root.firstChild.appendChild(document.createElement('div'))"
            ".attachShadow({mode: 'open'}).innerHTML = '<p>café in the shade, ' + innerWidth + '</p>', 2000)",
        ),
        "/hidden": view("Hidden", code=add("<meta name=robots content=noindex>")),
        "/copy": view("Target", code=add("<link rel=canonical href=/target>")),
        "/moved": view("Moved", code="location.replace('/target')"),
        "/routed": view("Routed", code="history.replaceState(null, '', '/late')"),
        "/target": view("Target"),
        "/mixed": view("Mixed"),
    }
    mixed = f'<div id="root"><a href="/before">early</a></div>{SHELL.partition("</div>")[2]}'
    viewport = '<meta name="viewport" content="width=device-width">'
    site = app(serve, views, {"/mixed": mixed, "/before": page("Before"), "/late": viewport + SHELL})
    site.before = lambda hit: 503 if hit.path == "/api/mixed" and site.paths.count(hit.path) == 1 else None
    run = work.crawl(site.url, render="auto")

    rows, items = work.urls(), by_path(run.items)
    assert {path: row["state"] for path, row in rows.items() if path != "/sitemap.xml"} == {
        **dict.fromkeys(("/", "/late", "/target", "/mixed", "/before"), "indexed"),
        **dict.fromkeys(("/moved", "/routed"), "redirect"),
        "/hidden": "noindex",
        "/copy": "duplicate",
        "/nothing": "soft_404",
    }
    assert [item["event"] for item in run.items] == ["new"] * 5
    assert prose("Home") in items["/"]["text"] and items["/"]["title"] == "Home"
    assert prose("Mixed") in items["/mixed"]["text"]
    assert "café in the shade, 412" in items["/late"]["text"]
    assert rows["/moved"]["target"] == site.url + "target" and "made-up URL" in rows["/nothing"]["reason"]
    fetched = Counter(site.paths)
    assert {fetched[path] for path in (*views, "/app.js")} == {1}
    assert len({hit.headers["User-Agent"] for hit in site.log}) == 1
    assert "next to no content; scripts changed its text, links" in told(work, site.url)


def test_the_browser_reaches_only_what_our_rules_allow(serve, work):
    outside = serve({"/robots.txt": "User-agent: *\nDisallow: /secret", "/lib.js": script("say('library')")})
    unseen = socket.create_server((outside.address, 0))
    datagrams = socket.socket(type=socket.SOCK_DGRAM)
    datagrams.bind(unseen.getsockname())
    trap = "{}:{}".format(*unseen.getsockname())
    prying = f"""<main><p id=log>{prose(1)}</p></main><a href=/second>next</a>
        <script>const say = (word) => log.append(" " + word)</script>
        <link rel=preconnect href="http://{trap}"><link rel=prefetch href="http://{trap}/a">
        <script type=speculationrules>{{"prefetch": [{{"urls": ["/ahead"]}}]}}</script>
        <img src=/picture.png><video src=/film.mp4 autoplay></video><iframe src={outside.url}frame></iframe>
        <style>@font-face {{ font-family: f; src: url(/font.woff) }} p {{ font-family: f }}</style>
        <script src=/hop></script><script src=/sly></script><script src=/forbidden.js></script>
        <script src=/huge.js></script><a id=save href=/download rel=nofollow download></a>
        <script>
        say("state:" + (localStorage.seen ?? "none") + (document.cookie || ":none"));
        localStorage.seen = document.cookie = "seen=1";
        fetch("/query", {{method: "POST", body: "q"}}).then((answer) => answer.text()).then(say);
        for (const attempt of [
            () => new WebSocket("ws://{trap}/"),
            () => new Worker(URL.createObjectURL(new Blob(['new WebSocket("ws://{trap}/")']))),
            () => new WebTransport("https://{trap}/"),
            () => new EventSource("/events"),
            () => navigator.sendBeacon("/beacon"),
            () => navigator.serviceWorker.register("/worker.js"),
            () => open("/popup"),
            () => fetch("/thing", {{method: "DELETE"}}),
            () => save.click(),
            () => {{
                const peer = new RTCPeerConnection({{iceServers: [{{urls: "stun:{trap}"}}]}});
                peer.createDataChannel("x");
                peer.setLocalDescription();
            }},
        ]) try {{ attempt() }} catch {{}}
        </script>"""
    routes = {
        "/": prying,
        "/second": prying.replace(prose(1), prose(2)),
        "/robots.txt": "User-agent: *\nDisallow: /forbidden",
        "/hop": redirect(outside.url + "lib.js", 302),
        "/sly": redirect(outside.url + "secret.js", 302),
        "/huge.js": script("say('huge');" + " " * 60_000),
        "/query": lambda hit: f"answer:{hit.body.decode()}:{hit.headers['Cookie']}",
    }
    site = serve(routes)
    patch(work, "from googlebotlike.render import worker\nworker.PAGES_AT_ONCE = 1")
    run = work.crawl(site.url, render="always", max_bytes=50_000, max_rate=10, start_rate=10)

    assert len(run.items) == 2
    for item in run.items:
        assert item["text"].endswith("library state:none:none answer:q:seen=1")
    assert len(set(site.paths) - {*routes, "/sitemap.xml"}) <= 2  # the soft-404 probes
    assert not {"/forbidden.js", "/ahead", "/download", "/popup", "/worker.js", "/beacon"} & set(site.paths)
    assert outside.paths == ["/robots.txt", "/lib.js"]
    assert site.log[-1].at - site.log[0].at > 0.08 * (len(site.log) - 2)
    with unseen, datagrams:
        assert not select.select([unseen, datagrams], [], [], 0)[0]


def test_a_public_page_cannot_use_the_browser_to_reach_a_private_address(serve, work):
    private = serve(default=script("document.title = 'leaked'"))
    sources = f'<script src="{private.url}a.js"></script><script src="/hop"></script>'
    site = serve({"/": page("Home", head=sources), "/hop": redirect(private.url + "b.js", 302)})
    patch(
        work,
        f"""
        from googlebotlike.http import dns as hosts
        from googlebotlike.policy import addresses
        hosts.is_public = addresses.is_public = lambda address: address == "{site.address}"
        """,
    )
    run = work.crawl(site.url, render="always")
    assert run.items[0]["title"] == "Home" and "/hop" in site.paths and not private.log


def test_a_page_has_limits_but_our_own_pacing_is_not_held_against_it(serve, work):
    slow = serve({"/robots.txt": "User-agent: *\nCrawl-delay: 3"}, default=script("document.title += '+'"))
    paced = "".join(f'<script src="{slow.url}{number}.js"></script>' for number in range(4))
    greedy = "<script>for (let n = 0; n < 50; n++) fetch('/data?' + n)</script>"
    heavy = "<script>(async () => { for (const n of '123') await fetch('/heavy?' + n) })()</script>"
    # A blocking request freezes the page as an endless loop would, and burns no CPU.
    mute = serve({"/never": lambda hit: time.sleep(13) or 404})
    freeze = f"const ask = new XMLHttpRequest(); ask.open('GET', '{mute.url}never', false); ask.send()"
    site = serve(
        {
            "/": page("Home", "/hang", "/greedy", "/big", head=paced),
            "/hang": page("Hang", head=f"<script>{freeze}; document.title = 'Thawed'</script>"),
            "/greedy": page("Greedy", head=greedy),
            "/big": page("Big", head=heavy),
            "/data": "{}",
            "/heavy": " " * 600_000,
        }
    )
    patch(
        work,
        """
        from googlebotlike.render import tab, worker
        tab.TIME_LIMIT, tab.LAST_CHANCE, tab.MAX_REQUESTS, tab.MAX_BYTES = 10, 1, 9, 2**20
        worker.PAGES_AT_ONCE = 3
        """,
    )
    items = by_path(work.crawl(site.url, render="always").items)
    assert {item["title"] for item in items.values()} == {"Home++++", "Hang", "Greedy", "Big"}
    assert "still busy after 10 s" in told(work, site.url + "hang")
    assert Counter(path.partition("?")[0] for path in site.paths if "?" in path) == {"/data": 9, "/heavy": 2}


def test_revisits_see_changes_behind_an_unchanged_shell_and_survive_failures(serve, work):
    paths = ("/edited", "/outage", "/deleted")
    site = app(serve, {"/": view("Home", *paths)} | {path: view(path) for path in paths})
    assert len(work.crawl(site.url, render="auto").items) == 4

    site.routes |= {
        "/api/edited": view("/edited", text=prose("/edited") + " " + prose("more")),
        "/api/outage": 500,
        "/api/deleted": 404,
    }
    assert work.crawl(site.url, render="auto", incremental=0).events == {
        "/edited": "changed",
        "/deleted": "gone",
    }
    assert "/api/outage (HTTP 500)" in told(work, site.url + "outage")

    site.default = SHELL  # no 304 this time
    assert not work.crawl(site.url, incremental=0).items
    assert prose("/outage") in by_path(work.export())["/outage"]["text"]


def test_auto_learns_which_templates_need_it(serve, work):
    static = {f"/p{n}": page(f"Page {n}", head=TRACKER) for n in range(40)}
    reviews = "<div id=reviews></div></main>"
    fill = "<script>reviews.innerHTML = '<p>{}</p><a href=/found{}>more</a>'</script>".format
    mixed = {
        f"/p{n}": page(f"Page {n}", head=TRACKER).replace("</main>", reviews + fill(prose(-n), n))
        for n in (40, 41)
    }
    found = {f"/found{n}": page(f"Found {n}") for n in (40, 41)}
    site = serve({"/": page("Home", *static, *mixed)} | static | mixed | found)
    patch(work, "from googlebotlike.render import worker\nworker.PAGES_AT_ONCE = 2")
    run = work.crawl(site.url, "-L", "INFO", render="auto")

    items = by_path(run.items)
    assert len(run.items) == len(items) == 45 and prose(-41) in items["/p41"]["text"]
    assert 5 <= int(run.log.partition("'googlebotlike/render/pages': ")[2].partition(",")[0]) <= 8
    assert set(site.pages.values()) == {1}


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the browser through /proc")
def test_no_page_is_lost_or_fetched_again_whatever_dies(serve, work):
    paths = [f"/p{n}" for n in range(4)]
    texts = {path: page(path, text="") + f"<script src={path}.js></script>" for path in paths}
    site = serve({"/": page("Home", *paths)} | texts)
    for path in paths:
        site.routes[f"{path}.js"] = script(f"document.querySelector('p').append('{prose(path)}')")
    held = []

    def hold_scripts(hit):
        if hit.path.endswith(".js") and set(paths) <= set(site.paths):
            held.append(hit)
            wait_for(lambda: hit not in held)

    def wait_for_browser(run):
        wait_for(lambda: held)
        return browser_of(run)

    site.before = hold_scripts
    patch(work, "from googlebotlike.render import queue, worker\nqueue.IN_MEMORY = worker.PAGES_AT_ONCE = 1")
    for ending in (signal.SIGINT, signal.SIGKILL):
        run = work.start(site.url, render="auto")
        browser = wait_for_browser(run)
        run.popen.send_signal(ending)
        run.wait(0 if ending == signal.SIGINT else -ending, timeout=30)
        assert browser
        wait_for(lambda browser=browser: not any(map(command_of, browser)))
        held.clear()

    run = work.start(site.url, render="auto")
    os.kill(wait_for_browser(run)[0], signal.SIGKILL)
    site.before = lambda hit: None
    held.clear()
    run.wait()
    items = [item for process in work.processes for item in process.items]
    assert set(by_path(items)) == {"/", *paths}
    assert all(item["event"] == "new" and prose(item["title"]) in item["text"] for item in items)
    assert {site.pages[path] for path in paths} == {1}


def test_with_rendering_off_shells_are_pointed_out_and_nothing_of_it_is_imported(serve, work):
    site = app(serve, {})
    work.env = {"PYTHONPROFILEIMPORTTIME": "1"}
    log = work.crawl(site.url).log
    assert f"until scripts run, on {site.host}. -s GOOGLEBOTLIKE_RENDER=auto" in log
    assert (
        "googlebotlike.indexing.visit" in log
        and "playwright" not in log
        and "googlebotlike.render" not in log
    )


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ("import sys; sys.modules['playwright'] = None", 'pip install "googlebotlike[render]"'),
        ("import os; os.environ['PATH'] = ''", "apt-get install chromium"),
        ("GOOGLEBOTLIKE_CHROMIUM = 'false'", "does not start"),
    ],
)
def test_what_is_missing_stops_the_start(serve, work, settings, advice):
    site = serve()
    patch(work, settings)
    log = work.start(site.url, render="auto").wait(1).log
    assert advice in log and "Traceback" not in log and not site.log
