"""A generated site that changes at random, and knows what a faithful copy of it holds."""

from dataclasses import dataclass, field
from itertools import count
from urllib.parse import urlsplit
from zlib import crc32

from web import Site, page, prose, redirect

WALL_TEXT = "Sorry, you do not have enough rights to continue. Perhaps you forgot to log in?"
NOINDEX = '<meta name="robots" content="noindex">'
WALLS = ("401", "403", "redirect", "page", "noindex page")
OUTAGES = ("500", "503", "hang up")


@dataclass(eq=False)
class Article:
    title: str
    paragraphs: list[str]
    price: int
    links: list[str] = field(default_factory=list)
    noindex: bool = False

    @property
    def text(self):
        return f"{' '.join(self.paragraphs)} It costs {self.price} pounds."


class ChangingSite:
    """It has two origins: it lives at one, and once it has moved, the other redirects there."""

    def __init__(self, chance, on_request):
        self._chance, self._on_request, self._serial = chance, on_request, count()
        self.servers = [Site(), Site()]
        for server in self.servers:
            server.before = lambda hit, origin=server.origin: self._answer(origin, hit.path)
        self.seed, self.origin, self._moved_with = self.servers[0].url, self.servers[0].origin, 301
        self._has_etags, self._has_sitemap = chance.random() < 0.6, chance.random() < 0.3
        self._missing = chance.choice(
            [404, 404, 410, page("Page not found", "/", text="We cannot find that page.")]
        )
        self.home = self._article()
        self.articles = {"/": self.home}  # by path; one with two paths is served twice over
        self._redirects, self._deleted = {}, {}
        self.trouble, self._spared = None, 0
        for _ in range(chance.randint(10, 16)):
            self.add()

    def close(self):
        for server in self.servers:
            server.close()

    # What is true.

    def article_at(self, url):
        """The indexable article that is served at a URL, with no redirect."""
        path = url.removeprefix(self.origin)
        article = self.articles.get(path)
        return None if article is None or article.noindex else article

    def may_hold(self, url):
        """The article that a copy may hold under a URL, which a temporary redirect allows too."""
        hop = self._hop(url)
        if hop and hop[1] == 301:
            return None
        while hop:
            url, hop = hop[0], self._hop(hop[0])
        return self.article_at(url)

    def is_only_url(self, url):
        article = self.article_at(url)
        return article is not None and list(self.articles.values()).count(article) == 1

    def owns(self, url):
        return urlsplit(url).netloc in (server.host for server in self.servers)

    def _hop(self, url):
        path = urlsplit(url).path
        if not url.startswith(f"{self.origin}/"):
            return self.origin + path, self._moved_with
        if path in self._redirects:
            target, status = self._redirects[path]
            return self.origin + target, status
        return None

    # Changes. Each leaves every article linked from the home page, if only through redirects.

    def change(self):
        """Make one, and say what it was."""
        weights = {
            self.edit: 6, self.add: 3, self.delete: 3, self.restore: 2, self.move: 5, self.reverse: 4,
            self.flip_status: 2, self.alias: 2, self.copy: 1, self.toggle_noindex: 1, self.relink: 1,
            self.reorganise: 0.5, self.change_host: 0.5,
        }  # fmt: skip
        while True:
            change = self._chance.choices(list(weights), list(weights.values()))[0]
            if details := change():
                return f"{change.__name__} {details}"

    def edit(self):
        path = self._chance.choice(list(self.articles))
        article, extent = self.articles[path], self._chance.choice([0, 1, 3])
        article.price += 1
        article.paragraphs[:extent] = [prose(self._chance.random(), 30) for _ in range(extent)]
        return path

    def add(self):
        path, article = self._new_path(), self._article()
        article.links = ["/", *self._chance.choices(list(self.articles), k=2)]
        self.articles[path] = article
        self.home.links.append(path)
        return path

    def delete(self):
        path = self._any_path()
        self._deleted[path] = self.articles.pop(path)
        if self._chance.random() < 0.5:
            self.home.links = [link for link in self.home.links if link != path]
        return path

    def restore(self):
        if not self._deleted:
            return None
        path, self.articles[path] = self._deleted.popitem()
        self.home.links.append(path)
        return path

    def move(self, path=None, status=None):
        path, status = path or self._any_path(), status or self._chance.choice([301, 301, 302, 302, 404])
        new = f"{path}/"
        if new.endswith("//") or self._is_used(new) or self._chance.random() < 0.7:
            new = self._new_path()
        self.articles[new] = self.articles.pop(path)
        if status != 404:
            self._redirects[path] = (new, status)
        if status == 404 or self._chance.random() < 0.5:
            self.home.links = [*(link for link in self.home.links if link != path), new]
        return f"{path} to {new}, {status}"

    def reverse(self):
        direct = [(old, new) for old, (new, _) in self._redirects.items() if new in self.articles]
        if not direct:
            return None
        old, new = self._chance.choice(direct)
        del self._redirects[old]
        self.articles[old], self._redirects[new] = (
            self.articles.pop(new),
            (old, self._chance.choice([301, 302])),
        )
        return f"{new} to {old}, {self._redirects[new][1]}"

    def flip_status(self):
        if not self._redirects:
            return None
        path, (target, status) = self._chance.choice(list(self._redirects.items()))
        self._redirects[path] = (target, 301 if status == 302 else 302)
        return f"{path} from {status}"

    def alias(self):
        """A link such as "random page", which leads somewhere else each time this is called."""
        path = next((link for link in self.home.links if link.startswith("/random")), None)
        if path not in self._redirects or any(target == path for target, _ in self._redirects.values()):
            path = f"/random{next(self._serial)}"
            self.home.links.insert(0, path)
        target = self._any_path()
        self._redirects[path] = (target, 302)
        self.home.links += self.articles.keys() & self._linked_only_by(path)
        return f"{path} to {target}"

    def copy(self):
        path, new = self._any_path(), self._new_path()
        self.articles[new] = self.articles[path]
        self.home.links.append(new)
        return f"{path} to {new}"

    def toggle_noindex(self):
        path = self._any_path()
        self.articles[path].noindex ^= True
        return path

    def relink(self):
        self.home.links = list(self.articles)
        return "the home page"

    def reorganise(self):
        status = self._chance.choice([301, 302, 404])
        return "; ".join(self.move(path, status) for path in list(self.articles) if path != "/")

    def change_host(self):
        self.origin = next(server.origin for server in self.servers if server.origin != self.origin)
        self._moved_with = self._chance.choice([301, 302])
        return f"to {self.origin}, {self._moved_with}"

    def _linked_only_by(self, path):
        reached = set()
        for link in self.home.links:
            while link != path and link in self._redirects:
                link = self._redirects[link][0]
            reached.add(link)
        return self.articles.keys() - reached - {"/"}

    def _article(self):
        name = f"{prose(self._chance.random(), 3)[:-1]} {next(self._serial)}"
        return Article(
            name, [prose(self._chance.random(), 30) for _ in range(3)], self._chance.randint(5, 90)
        )

    def _new_path(self):
        return f"/{self._chance.choice(['news', 'guide', 'shop'])}/{prose(self._chance.random(), 1)[:-1].lower()}-{next(self._serial)}"

    def _any_path(self):
        return self._chance.choice([path for path in self.articles if path != "/"])

    def _is_used(self, path):
        return path in self.articles or path in self._redirects or path in self._deleted

    # Serving.

    def suffer(self, trouble, after=0):
        """One of WALLS or OUTAGES, or None, from that many requests on."""
        self.trouble, self._spared = trouble, after

    def _answer(self, origin, path):
        self._on_request()
        self._spared -= 1
        trouble = self.trouble if self._spared < 0 else None
        if trouble == "hang up":
            raise ConnectionError
        if trouble in OUTAGES:
            return int(trouble)
        if path == "/robots.txt":
            return 404
        if hop := origin != self.origin and self._hop(origin + path):
            return redirect(*hop)
        if trouble:
            return self._wall(trouble, path)
        if hop := self._hop(origin + path):
            return redirect(*hop)
        if path == "/sitemap.xml" and self._has_sitemap:
            listed = "".join(f"<url><loc>{self.origin}{path}</loc></url>" for path in self.articles)
            return 200, {"Content-Type": "application/xml"}, f"<urlset>{listed}</urlset>"
        if not (article := self.articles.get(path)):
            return self._missing
        html = page(article.title, *article.links, text=article.text, head=NOINDEX * article.noindex)
        return 200, {"ETag": f'"{crc32(html.encode())}"'} if self._has_etags else {}, html

    def _wall(self, kind, path):
        if kind.isdigit():
            return int(kind)
        if kind == "redirect" and not path.startswith("/login?"):
            return redirect(f"/login?next={path}", 302)
        name = self.articles[path].title if path in self.articles else "Log in"
        html = page("Permission Denied", "/", text=WALL_TEXT, head=NOINDEX * (kind == "noindex page"))
        return html.replace("<title>Permission Denied", f"<title>{name}")
