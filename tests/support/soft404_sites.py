"""Real sites from ../shared/data/soft404, each served in every way that sites say "missing".

A `Site` is a function from a path to (status, headers, body), with the paths to try and their labels.
"""

import html
import itertools
import json
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from selectolax.lexbor import LexborHTMLParser

Response = tuple[int, dict[str, str], bytes]
Serve = Callable[[str], Response]

DATA = Path(__file__).resolve().parents[3] / "shared/data/soft404"
MISSING = ["/gone", "/page", "/old/report.html", "/blog/2019/05/spring-sale/", "/a/b/c?id=7", "/%E6%97%A7"]
PRODUCT_ERRORS = [
    ("Product not found", "We could not find this product. It may have been discontinued."),
    ("Produkt nicht gefunden", "Dieser Artikel ist leider nicht mehr in unserem Sortiment."),
    ("Oups !", "Ce produit n’existe pas ou a été retiré de la vente."),
    ("商品が見つかりません", "お探しの商品は削除された可能性があります。"),
    ("Товар не найден", "Возможно, он снят с продажи."),
]
# In a language that the policy has no words for (Maori), so only a probe can find it.
UNREADABLE = ("Aue!", "Kāore i kitea te whārangi e kimihia ana e koe.")
SUGGESTIONS = [
    f"{first} {second}"
    for first in ("Getting started with", "What is new in", "Ten questions about", "A closer look at")
    for second in ("plugins", "the command line", "themes", "backups", "translations")
]
# Real pages that a careless detector calls missing: path, title, content.
LOOKALIKES = [
    (
        "/blog/fixing-404-errors",
        "Fixing 404 Not Found errors",
        "<p>A 404 means that the page was not found. Check the link, then add a redirect.</p>",
    ),
    (
        "/glossary/http-404",
        "404 Not Found",
        "<p>The status that a server sends when it has nothing at the address asked for. It does not say "
        "whether the absence is temporary. A server that knows that a page is gone for good sends 410.</p>"
        "<p>Links that lead to one are called broken or dead links, and are best found with a crawler.</p>",
    ),
    ("/tags/http/", "http", '<ul><li><a href="/blog/fixing-404-errors">Page not found</a><li>Caching</ul>'),
    ("/forum/404", "Module not found after upgrade", "<p>Any ideas? It worked last week.</p>"),
    ("/contact", "Contact", "<p>Write to us.</p>"),
    ("/gallery", "Gallery", '<img src="/one.jpg" width="800"><img src="/two.jpg" width="800">'),
    ("/product/1", "Blue kettle", "<p>1.7 litres. No reviews found.</p>"),
    ("/search?q=kettle", "Search", '<p>1 result for “kettle”</p><p><a href="/product/1">Blue kettle</a></p>'),
]


class Site(NamedTuple):
    name: str
    variation: str
    serve: Serve
    is_missing: dict[str, bool]  # by path


class Source:
    """One real site: its pages, its not-found page, and the template around that page's message."""

    def __init__(self, directory: Path) -> None:
        entries = json.loads((directory / "manifest.json").read_text())["pages"]
        texts = {entry["path"]: (directory / entry["file"]).read_text() for entry in entries}
        self.pages = {entry["path"]: texts[entry["path"]] for entry in entries if entry["label"] == "ok"}
        [self.not_found] = [texts[entry["path"]] for entry in entries if entry["label"] != "ok"]
        home = LexborHTMLParser(self.pages["/"])
        home.strip_tags(["script", "style", "noscript", "nav", "header", "footer"])
        self.has_home_text = bool(home.body.text(strip=True))
        self._with_slot, self._only_slot = self._cut(keep_message=True), self._cut(keep_message=False)
        self.pages |= {path: self.dressed(title, content) for path, title, content in LOOKALIKES}

    def not_found_with(self, extra: str) -> str:
        return self._with_slot.replace("@CONTENT@", extra)

    def dressed(self, title: str, content: str) -> str:
        return self._only_slot.replace("@TITLE@", title).replace("@CONTENT@", f"<h1>{title}</h1>{content}")

    def _cut(self, keep_message: bool) -> str:
        """Mark the place of the message, which is the heading and the text that no real page has."""
        elsewhere = {
            node.text().strip()
            for page in self.pages.values()
            for node in LexborHTMLParser(page).root.traverse(include_text=True)
            if node.is_text_node
        }
        tree = LexborHTMLParser(self.not_found)
        message = [
            node
            for node in (tree.css_first("main") or tree.body).traverse(include_text=True)
            if node.is_text_node
            and node.parent.tag not in ("script", "style")
            and (node.text().strip() not in elsewhere or node.parent.tag == "h1")
        ]
        block = max(message, key=lambda node: len(node.text().strip()))
        while block.parent.tag in ("a", "span", "strong", "em", "b", "p", "h1", "h2", "h3"):
            block = block.parent
        block.insert_after("@CONTENT@")
        if not keep_message:
            for node in message:
                node.replace_with("")
            for node in tree.css("title"):
                node.inner_html = "@TITLE@"
        return tree.html


def ok(page: str) -> Response:
    return 200, {"Content-Type": "text/html; charset=utf-8"}, page.encode()


def moved(location: str) -> Response:
    return 302, {"Location": location}, b""


def honest(path: str) -> Response:
    return 404, {"Content-Type": "text/plain"}, b"Not found"


def sites(directories: list[Path]) -> Iterator[Site]:
    for directory in directories:
        for variation, serve, labels in _variations(Source(directory), random.Random(directory.name)):
            yield Site(directory.name, variation, serve, labels)


def _variations(source: Source, rng: random.Random) -> Iterator[tuple[str, Serve, dict[str, bool]]]:
    real = dict.fromkeys(source.pages, False)
    labels = real | dict.fromkeys(MISSING, True)
    gone_products = dict.fromkeys(["/product/77", "/product/1234", "/product/old-teapot"], True)
    empty_searches = dict.fromkeys(["/search?q=unicorn", "/search?q=two+words"], True)
    seconds = itertools.count(1_700_000_000, 40_000)
    heading, message = rng.choice(PRODUCT_ERRORS)

    def site(otherwise: Serve) -> Serve:
        return lambda path: ok(source.pages[path]) if path in source.pages else otherwise(path)

    def echo(path: str) -> str:
        return f"<p>URL: <code>{html.escape(unquote(path))}</code></p>"

    def clock(path: str) -> str:
        return f"<p>{time.asctime(time.gmtime(next(seconds)))}, request {rng.getrandbits(64):x}</p>"

    def suggestions(path: str) -> str:
        chosen = rng.sample(SUGGESTIONS, 5)
        return "<ul>" + "".join(f'<li><a href="/{quote(each)}">{each}</a></li>' for each in chosen) + "</ul>"

    def everything(path: str) -> str:
        return echo(path) + suggestions(path) + clock(path)

    def not_found(extra: Callable[[str], str]) -> Serve:
        return lambda path: ok(source.not_found_with(extra(path)))

    def unreadable(extra: Callable[[str], str]) -> Serve:
        return lambda path: ok(source.dressed(UNREADABLE[0], f"<p>{UNREADABLE[1]}</p>{extra(path)}"))

    def shop(otherwise: Serve) -> Serve:
        def serve(path: str) -> Response:
            if path.startswith("/product/"):
                return ok(source.dressed(heading, f"<p>{message}</p>{suggestions(path)}"))
            if path.startswith("/search?q="):
                return ok(source.dressed("Search", f"<p>No results for “{html.escape(path[10:])}”.</p>"))
            return otherwise(path)

        return serve

    def wiki(path: str) -> Response:
        return not_found(everything)(path) if path.startswith("/wiki/") else honest(path)

    def echo_in_title(path: str) -> Response:
        return ok(source.not_found_with(echo(path)).replace("</title>", f": {html.escape(path)}</title>", 1))

    def to_error_page(path: str) -> Response:
        is_there = path.startswith("/problem?")
        return ok(source.not_found) if is_there else moved(f"/problem?from={quote(path)}")

    def to_language(path: str) -> Response:
        return site(not_found(echo))(path[3:]) if path.startswith("/xx/") else moved(f"/xx{path}")

    def to_login(path: str) -> Response:
        form = source.dressed("Sign in", "<form>Name <input name=n> Password <input name=p></form>")
        return ok(form) if path.startswith("/login") else moved(f"/login?next={quote(path)}")

    def with_moves(otherwise: Serve) -> Serve:
        moves = {"/index.html": "/", "/about": "/contact", "/tags/http": "/tags/http/"}
        return lambda path: moved(moves[path]) if path in moves else otherwise(path)

    moves = dict.fromkeys(["/index.html", "/about", "/tags/http"], False)
    shell = '<title>App</title><div id="root"></div><script src="/app.js"></script>'
    shop_labels = gone_products | empty_searches
    prefixed = {f"/xx{path}": label for path, label in labels.items()} | real

    yield "true 404s", site(with_moves(honest)), real | moves
    yield "one error page", site(lambda path: ok(source.not_found)), labels
    yield "echoes the URL", site(not_found(echo)), labels
    yield "echoes it in the title", site(echo_in_title), labels
    yield "clock and request id", site(not_found(clock)), labels
    yield "rotating suggestions", site(not_found(suggestions)), labels
    yield "echo, clock and suggestions", site(not_found(everything)), labels
    yield "unknown language", site(unreadable(lambda path: "")), labels
    yield "unknown language, all three", site(unreadable(everything)), labels
    yield "sections with their own", site(shop(not_found(echo))), labels | shop_labels
    yield "true 404s but for the shop", site(shop(honest)), real | shop_labels
    yield "true 404s but for the wiki", site(wiki), real | {f"/wiki{path}": True for path in MISSING}
    if source.has_home_text:  # copies of a home page that scripts fill in are the last variation
        yield "copy of the home page", site(lambda path: ok(source.pages["/"])), labels
    yield "redirect to the home page", site(with_moves(lambda path: moved("/"))), labels | moves
    yield "redirect to an error page", site(with_moves(to_error_page)), labels | moves
    yield "empty page", site(lambda path: ok("<html><body> </body></html>")), labels
    yield "language prefix", to_language, prefixed
    yield "login for everything", to_login, real
    yield "JavaScript shell", lambda path: ok(shell), real
