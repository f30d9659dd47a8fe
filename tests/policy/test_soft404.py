import itertools
import random
import time
from urllib.parse import unquote

import msgspec
import pytest
from soft404_driver import ORIGIN, Policy
from soft404_sites import DATA, sites

from googlebotlike.page.analysis import analyse
from googlebotlike.page.model import Analysis
from googlebotlike.policy.soft404 import (
    FIRST_RETRY,
    LIFETIME,
    MAX_PROBES,
    ProbeAnswer,
    Probes,
    judge,
    learn,
    wanted,
)
from googlebotlike.urls import locate

ARTICLE = "<p>" + "Tides are the rise and fall of the sea, caused by the pull of the moon. " * 12 + "</p>"
# Maori, for which the policy has no words.
UNREADABLE = "Kāore i kitea te whārangi e kimihia ana e koe."


def page(title, content):
    nav = '<nav><a href="/">Home</a> <a href="/about">About</a></nav>'
    return f"<title>{title}</title>{nav}<main><h1>{title}</h1>{content}</main><footer>Harbour Ltd</footer>"


class Host:
    """A site and its crawler. `otherwise` maps a path to HTML, a status, or "-> location"."""

    def __init__(self, otherwise=lambda path: 404, pages=(), allows=lambda path: True):
        self.pages = {"/": page("Harbour", ARTICLE), "/tides": page("Tides", ARTICLE)} | dict(pages)
        self.otherwise, self.allows = otherwise, allows
        self.known, self.probes, self.now, self.rng = Probes(), [], 0.0, random.Random(1)

    def fetch(self, url):
        path = url[url.index("/", 8) :]
        reply = self.pages[path] if path in self.pages else self.otherwise(path)
        if isinstance(reply, int):
            return ProbeAnswer(reply)
        if reply.startswith("-> "):
            return ProbeAnswer(302, location=locate(reply[3:], url).url)
        return ProbeAnswer(200, analyse(url, reply.encode(), "text/html; charset=utf-8", [], [], ()))

    def probe(self, url):
        self.probes.append(url)
        first = last = self.fetch(url)
        while last.location and last.location.startswith(ORIGIN):
            first.final_url = last.location
            last = self.fetch(last.location)
        first.page = last.page
        return first

    def verdict(self, path):
        url = ORIGIN + path
        answer = self.fetch(url)
        for _ in range(MAX_PROBES + 1):
            made_up = wanted(self.known, url, answer, self.now, self.rng)
            if not made_up:
                return judge(self.known, url, answer)
            allowed = next((each for each in made_up if self.allows(each.removeprefix(ORIGIN))), None)
            known = learn(self.known, allowed or made_up[0], allowed and self.probe(allowed), self.now)
            self.known = msgspec.json.decode(msgspec.json.encode(known), type=Probes)
        raise AssertionError("probing does not end")

    def flagged(self, *paths):
        return [path for path in paths if self.verdict(path)]


def test_an_honest_host_costs_one_probe_until_it_expires():
    host = Host(pages={f"/part{n}/page": page(f"Part {n}", "<p>Brief.</p>") for n in range(20)})
    assert host.flagged(*host.pages) == []
    assert len(host.probes) == 1
    host.now = LIFETIME + 1
    host.otherwise = lambda path: page("Aue", UNREADABLE)
    assert host.flagged("/tides", "/gone") == ["/gone"]
    assert len(host.probes) == 2


def test_nothing_here_is_missing_at_any_depth_but_a_repetitive_path_is_real():
    host = Host(
        lambda path: 'Nothing here <a href="more/">more</a>', {"/a/a/a/": page("Deep", "<p>Real.</p>")}
    )
    assert host.flagged("/x/", "/x/more/", "/a/a/a/") == ["/x/", "/x/more/"]
    assert host.probes[0].removeprefix(ORIGIN) in host.verdict("/x/")


@pytest.mark.parametrize("body", [page("Harbour", ARTICLE), "<p>hello</p>", page("Not found", "")])
def test_the_home_page_stays_when_every_path_gives_it(body):
    host = Host(lambda path: body, {"/": body})
    assert host.flagged("/", "/index.html", "/gone", "/tides") == ["/gone"]


def test_the_original_of_a_catch_all_page_stays():
    front = '<link rel="canonical" href="/start">' + page("Harbour", ARTICLE)
    assert Host(lambda path: front).flagged("/start", "/en/", "/gone") == ["/gone"]


@pytest.mark.parametrize("message", ["Sorry, this page does not exist.", UNREADABLE])
@pytest.mark.parametrize("changes", ["echo", "clock", "suggestions", "echo clock suggestions"])
def test_error_pages_that_change(message, changes):
    rng = random.Random(2)
    topics = [f"All about {name}" for name in ("cod", "eels", "crabs", "kelp", "gulls", "seals", "nets")]

    def error_page(path):
        parts = {
            "echo": f"<p>Wāhi: {path}</p>",
            "clock": f"<p>Mon, 4 Jan 2027 09:{rng.randrange(60):02}, id {rng.getrandbits(64):x}</p>",
            "suggestions": "".join(f"<li>{topic}</li>" for topic in rng.sample(topics, 3)),
        }
        return page("Harbour", f"<p>{message}</p>" + "".join(parts[name] for name in changes.split()))

    host = Host(error_page, {"/hours": page("Harbour", "<p>Open daily from nine.</p>")})
    missing = ["/page", "/a/b.html?c=d", "/%E6%97%A7", *(f"/old/{n}" for n in range(20))]
    assert host.flagged("/hours", "/tides", *missing, "/hours") == missing
    assert len(host.probes) <= 4


@pytest.mark.parametrize("clock", ["%H:%M:%S", "Server time: %A, %d %B %Y %H:%M", "%Y-%m-%dT%H:%M:%SZ", "%s"])
@pytest.mark.parametrize(
    "layout",
    [
        "<title>Harbour</title><p>{0}</p><p>{1}</p>",
        "<p>{0} {1}</p>",
        "<title>{0}</title><h1>{0}</h1><p>{1}</p>",
        page("Harbour", "<p>Requested: <code>{0}</code></p><p>{1}</p>"),
    ],
)
def test_an_error_page_that_is_only_the_path_and_a_clock(layout, clock):
    moments = (time.strftime(clock, time.gmtime(at)) for at in itertools.count(1_700_000_000, 400_003))
    real = {"/noon": layout.format("/noon", f"{next(moments)}</p><p>High water is at noon.")}
    host = Host(lambda path: layout.format(path, next(moments)), real)
    missing = ["/gone", "/a/b.html?c=d", "/old/12/"]
    assert host.flagged("/tides", *real, *missing) == missing


def test_an_echo_in_the_title_must_be_of_the_url():
    real = {"/forum/17": page("Module not found", "<p>It worked before the upgrade. Any ideas?</p>")}
    host = Host(lambda path: page(f"{path[1:]} not found", "<p>Try the menu.</p>"), real)
    assert host.flagged("/old-teapot", "/forum/17") == ["/old-teapot"]


@pytest.mark.parametrize(
    "quote", [str, unquote, lambda path: ORIGIN + path, lambda path: path.partition("?")[0]]
)
def test_an_only_sentence_that_quotes_the_url(quote):
    def sentence(path):
        return f"<p>Kāore i kitea “{quote(path)}” i konei.</p>"

    real = {"/listed": page("Aue", sentence("/listed") + "<li>Blue kettle</li>")}
    host = Host(lambda path: page("Aue", sentence(path)), real)
    missing = ["/gone", "/a/b.html?c=d", "/%E6%97%A7", "/old/12/"]
    assert host.flagged("/tides", *real, *missing) == missing
    assert len(host.probes) == 1


@pytest.mark.parametrize(
    "results", [": Blue kettle", "</p><li>Blue kettle", "<img src='/k.jpg' width='900'>"]
)
def test_a_site_that_searches_for_any_path_keeps_those_with_results(results):
    def search(path):
        return page("Shop", f"<p>What our catalogue has under {path}{results * ('kettle' in path)}")

    assert Host(search).flagged("/kettle", "/tags/kettle", "/find?q=kettle", "/unicorn") == ["/unicorn"]


def test_a_section_is_probed_only_when_a_page_there_gives_cause():
    error_page = page("Oups !", f"<p>{UNREADABLE}</p>")
    host = Host(
        lambda path: error_page if path.removeprefix("/shop/").isdigit() else 404,
        {"/shop/1": page("Kettle", "<p>Blue.</p>")},
    )
    assert (host.flagged("/shop/1"), len(host.probes)) == ([], 1)
    assert (host.flagged("/shop/2", "/shop/3", "/shop/1"), len(host.probes)) == (["/shop/2", "/shop/3"], 2)


def test_empty_results_are_missing_and_others_are_not():
    def search(path):
        word = path.partition("?q=")[2]
        hits = "<li>Blue kettle</li>" if word == "kettle" else ""
        return page(f"Results for {word}", f"<p>{int(bool(hits))} results</p>{hits}") if word else 404

    assert Host(search).flagged("/find?q=unicorn", "/find?q=kettle") == ["/find?q=unicorn"]


@pytest.mark.parametrize(
    ("title", "content"),
    [
        ("Product not found", ""),
        ("404 Not Found", "<p>nginx</p>"),
        ("Shop", "<p>Sorry, this product is no longer available.</p>"),
        ("Shop", "<p>We couldn't find the page you were looking for.</p>"),
        ("Teapots", "<p>No products were found matching your selection.</p>"),
        ("Search", "<p>Your search returned no results.</p>"),
        ("Search", '<p>No results found for "red teapot".</p>'),
        ("Fehler", "<p>Die angeforderte Seite konnte nicht gefunden werden.</p>"),
        ("Producto no encontrado", ""),
        ("Page introuvable", ""),
        ("Страница не найдена", ""),
        ("ページが見つかりません", ""),
        ("找不到该商品", ""),
        ("الصفحة غير موجودة", ""),
        ("Sivua ei löytynyt", ""),
    ],
)
def test_a_page_that_only_says_it_is_missing_needs_no_matching_probe(title, content):
    assert "little else" in Host(pages={"/item/5": page(title, content)}).verdict("/item/5")


REAL = {
    "/p/7": "<title>Page 7</title><p>page 7</p>",
    "/p/404": "<title>Page 404</title><p>page 404</p>",
    "/links": '<title>Links</title><a href="/a"></a><a href="/b"></a>',
    "/photos": '<title>Photos</title><img src="/a.jpg" width="900" height="600">',
    "/frames": '<title>Frames</title><frameset><frame src="/a"></frameset>',
    "/moved": '<meta http-equiv="refresh" content="0; url=/tides">',
    "/app": '<title>App</title><div id="root"></div><script src="/app.js"></script>',
    "/status/404": page("404 Not Found", "<p>Sent when nothing is at the address.</p>"),
    "/blog/12": page("404 Not Found", ARTICLE),
    "/blog/13": page("Page not found: how to fix it", "<p>Add a redirect.</p>"),
    "/blog/14": page("What is a 404?", "<p>A 404 means the page was not found.</p>"),
    "/tags/http": page("http", "<li>Page not found</li><li>Caching</li>"),
    "/poems/3": page(
        "Nothing here", "".join(f"<p>and the {n}th wave came over the wall</p>" for n in range(9))
    ),
    "/item/1": page("Kettle", "<p>No reviews found.</p>"),
}


@pytest.mark.parametrize("path", REAL)
@pytest.mark.parametrize("otherwise", [404, page("404 Not Found", "<p>Try the menu.</p>"), "", "-> /"])
def test_real_pages_that_look_missing(path, otherwise):
    assert Host(lambda path: otherwise, REAL).verdict(path) is None


def test_an_empty_page_and_the_error_page_itself():
    pages = {"/blank": "<html><body> </body></html>", "/404.html": page("404", f"<p>{UNREADABLE}</p>")}
    assert Host(pages=pages).flagged(*pages) == list(pages)


@pytest.mark.parametrize(
    "generate",
    [
        lambda path: page(f"Page {path}", f"<p>Sorry, a brief text.</p><a href='{path}/1'>next</a>"),
        lambda path: page(f"Page {sum(path.encode())}", "<p>The same brief text on every page.</p>"),
        lambda path: page("Site", f"{ARTICLE}<p>{path}</p>"),
        lambda path: page("Site", f"<p>This is the page at {path} with {sum(path.encode())} readers.</p>"),
        lambda path: page(
            "Site", f"<p>This is the page at {path}.</p><a href='/{sum(path.encode())}'>on</a>"
        ),
        lambda path: page("Site", f"<p>This is the picture at {path}.</p><img src='{path}.jpg' width='900'>"),
        lambda path: page("Site", f"<p>All that is filed under {path.rpartition('/')[2]}.</p>"),
        lambda path: page("404 Media", f"<p>Story {path}</p>"),
        lambda path: f"<title>Site</title><a href='/p/{sum(path.encode())}'>next</a>",
        lambda path: '<title>App</title><div id="app"></div><script src="/app.js"></script>',
        lambda path: page("App", "<p>Sorry, this needs JavaScript.</p>"),
        lambda path: page("App", "<p>Loading…</p>"),
    ],
)
def test_servers_that_give_a_real_page_for_any_path(generate):
    assert Host(generate).flagged("/p/1", "/p/2", "/p/word", "/other") == []


def test_a_handler_that_ignores_the_made_up_part_does_not_condemn_its_page():
    thread = page("Help", "<p>The installer says that a file was not found. What now?</p>")
    host = Host(lambda path: thread if path.startswith(("/t/5/", "/t/k5/", "/help?")) else 404)
    assert host.flagged("/t/5/help", "/t/k5/help", "/help?ref=menu") == []


@pytest.mark.parametrize("target", ["/", "/en/", "/404.html?from={}", "/problem"])
def test_redirects_to_the_home_page_or_an_error_page(target):
    def serve(path):
        is_error_page = path.startswith(("/404.html", "/problem"))
        return page("Page not found", "") if is_error_page else "-> " + target.format(path)

    pages = {"/en/": page("Harbour", ARTICLE), "/index.html": "-> /", "/en": "-> /en/", "/sea": "-> /tides"}
    assert Host(serve, pages).flagged("/gone", "/a/b", *pages) == ["/gone", "/a/b"]


def test_a_section_that_redirects_to_its_front_page():
    pages = {"/docs/": page("Docs", ARTICLE), "/docs/index.html": "-> /docs/", "/welcome": "-> /"}
    host = Host(lambda path: "-> /docs/" if path.startswith("/docs/") else 404, pages)
    assert host.flagged("/docs/old", *pages) == ["/docs/old"]


@pytest.mark.parametrize(
    "rule",
    [
        lambda path: f"-> https://site.test{path}",
        lambda path: f"-> http://www.site.test{path}",
        lambda path: "-> http://new-name.test/",
        lambda path: 404 if path.endswith("/") else f"-> {path}/",
        lambda path: 404 if path.startswith("/en/") else f"-> /en{path}",
        lambda path: page("Sign in", "") if path == "/login" else "-> /login",
        lambda path: page("Anmelden", "") if path == "/anmelden" else "-> /anmelden",
        lambda path: page("Welcome", "") if path.startswith("/?") else f"-> /?next={path}",
    ],
)
def test_redirects_that_every_url_gets_say_nothing(rule):
    assert Host(rule).flagged("/about", "/a/b") == []


def test_a_probe_goes_where_robots_txt_allows():
    host = Host(lambda path: page("Aue", UNREADABLE), allows=lambda path: path.startswith("/docs/"))
    assert host.flagged("/docs/gone", "/docs/a/lost") == ["/docs/gone", "/docs/a/lost"]
    assert len(host.probes) == 1


@pytest.mark.parametrize("status", [429, 503])
def test_a_failed_probe_teaches_nothing_and_is_tried_again_ever_later(status):
    error_page = page("Aue", UNREADABLE)
    host = Host(lambda path: status, {"/gone": error_page})
    counts = []
    for host.now in (0, FIRST_RETRY - 1, FIRST_RETRY, 2 * FIRST_RETRY):
        assert host.verdict("/gone") is None
        counts.append(len(host.probes))
    assert counts == [1, 1, 2, 2]
    host.now, host.otherwise = 3 * FIRST_RETRY, lambda path: error_page
    assert host.verdict("/gone")
    host.now, host.otherwise = 2 * LIFETIME, lambda path: status
    assert host.verdict("/gone")


@pytest.mark.parametrize("seed", range(25))
def test_probes_and_state_stay_bounded_whatever_the_host_does(seed):
    rng = random.Random(seed)
    parts = ["a", "shop", "12", "x-9.html", "%E6%97%A7", "zqabcdefghij", "981234567", "", "b" * 150]

    def serve(path):
        lines = "".join(f"<p>{''.join(rng.choices('abcdef', k=9))}</p>" for _ in range(rng.choice([1, 150])))
        error_page = page(rng.choice(["Oops", "Page not found"]), f"<p>{path} does not exist.</p>{lines}")
        return rng.choice([404, 503, "-> /", "", error_page, error_page, error_page])

    host = Host(serve, allows=lambda path: rng.random() < 0.9)
    for _ in range(4):
        host.probes.clear()
        for _ in range(25):
            host.verdict("/" + "/".join(rng.choices(parts, k=rng.randint(1, 4))) + rng.choice(["", "?q=1&b"]))
            assert len(msgspec.json.encode(host.known)) < 8000
        assert len(host.probes) <= MAX_PROBES
        host.now += rng.choice([FIRST_RETRY, LIFETIME])


def test_answers_without_a_page_or_a_web_address_are_left_alone():
    for answer in (ProbeAnswer(200), ProbeAnswer(302, location="mailto:a@site.test")):
        assert wanted(Probes(), ORIGIN + "/a", answer, 0, random.Random(0)) == []
        assert judge(Probes(), ORIGIN + "/a", answer) is None
    assert (
        judge(Probes(), ORIGIN + "/a", ProbeAnswer(200, Analysis(title="Not found", text="word " * 10**6)))
        is None
    )


@pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent")
def test_real_sites_in_every_way_of_saying_missing():
    wrong = []
    for site in sites(sorted(DATA.iterdir())[::6]):
        policy = Policy(site.serve)
        wrong += [
            (site.name, site.variation, path)
            for path, is_missing in site.is_missing.items()
            if bool(policy.verdict(path)) != is_missing
        ]
    assert wrong == []
