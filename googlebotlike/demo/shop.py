"""The demo's site: a tea shop with most of the faults that real sites have."""

import random
import re
import time
from dataclasses import dataclass, field
from typing import NamedTuple

RETRY_AFTER = 2
TEAS = {
    "assam": "Malty and dark, from the low banks of the Brahmaputra. It stands up to milk at breakfast.",
    "ceylon": "Bright, brisk leaves grown high above Kandy, with a citrus edge that suits a jug of ice.",
    "chamomile": "Whole dried flowers that smell of apples and hay. There is no caffeine, so drink it late.",
    "darjeeling": "The first spring picking from Himalayan slopes: pale gold, with a muscatel finish.",
    "earl-grey": "Black leaf scented with cold-pressed Calabrian bergamot and a scatter of cornflowers.",
    "genmaicha": "Toasted brown rice mixed into green bancha makes a savoury, nutty, comforting cup.",
    "jasmine": "Hand-rolled pearls rest for five nights under fresh blossom, then unfurl in the pot.",
    "keemun": "A gentle Anhui classic that hints at cocoa and orchids, best taken plain in the afternoon.",
    "lapsang": "Dried over smouldering pine in the Wuyi mountains. People either adore it or leave the room.",
    "matcha": "Shade-grown tencha, ground between granite stones. Whisk it to a froth in a wide bowl.",
    "oolong": "Half oxidised and lightly roasted in Taiwan. The same leaves give six buttery infusions.",
    "rooibos": "Red needles from the Cederberg, sweet like honey and vanilla, and never bitter.",
    "sencha": "Steamed in Shizuoka for a grassy, marine taste. Let the kettle cool before you pour.",
}
PAGES = {
    "/about": ("About us", "Two sisters opened the shop in a former chemist's, and still blend by hand."),
    "/brewing": ("How to brew", "Warm the pot, allow one spoon for each cup, and steep for three minutes."),
    "/delivery": ("Delivery", "Parcels leave on weekdays and cost 4 euros, whatever they weigh."),
    "/tasting-notes": ("Tasting notes", "A glossary of the words that buyers use, from astringent to wiry."),
    "/wholesale": ("Wholesale", "Cafes and hotels can order by the kilo, with training for their staff."),
    "/thank-you": ("Thank you", "Your message has reached the counter, and somebody will answer soon."),
    "/press": ("Press room", "Journalists may use our logo and photographs with a credit."),
    "/gallery": ("Gallery", "Pictures of the gardens that supply us, all pasted into one heavy file."),
    "/catalogue": ("Full catalogue", "Every blend that we have ever sold, printed on one enormous page."),
}
DESKTOP_ONLY = "Visit our tasting room by the harbour on any Saturday, and try six kinds for free."
HEADS = {
    "/thank-you": '<meta name="robots" content="noindex">',
    "/press": '<meta name="googlebot" content="noindex">',
}
PADDING = {"/gallery": 3_000_000, "/catalogue": 17_000_000}
REDIRECTS = {"/shop": "/store", "/store": "/products", "/products": "/teas/"}
LINKS = {
    "/": "/shop /offers /events/2030/01/ /basket /admin/ /stock /gallery /catalogue /blend-builder /prices.pdf",
    "/about": "/press /thank-you /team /teas/yellow-buds",
    "/brewing": "/tasting-notes /teapots /team /teas/white-peony",
}
ROBOTS = """User-agent: *
Disallow: /admin/
Disallow: /basket

User-agent: Googlebot
Disallow: /admin/
Disallow: /tasting-notes

Sitemap: {origin}/sitemap.xml
"""
SHELL = """<!doctype html><html><head><title>Blend builder</title></head><body><div id="root"></div>
<script src="/app.js"></script></body></html>"""


class Reply(NamedTuple):
    status: int
    body: str = ""
    headers: tuple[tuple[str, str], ...] = ()
    kind: str = "text/html; charset=utf-8"


@dataclass
class Shop:
    origin: str = ""
    teas: dict[str, str] = field(default_factory=TEAS.copy)
    pages: dict[str, tuple[str, str]] = field(default_factory=PAGES.copy)
    footers: dict[str, str] = field(default_factory=lambda: {"/about": _rendering_note()})
    refused_at: float | None = None  # when it answered 429
    left_alone: float | None = None  # for how long no request came after that

    def change(self) -> str:
        """Returns what it did."""
        self.pages["/delivery"] = ("Delivery", "Parcels now go out daily, and are free above 30 euros.")
        self.footers["/about"] = _rendering_note()
        self.teas["pu-erh"] = "Pressed into cakes in Yunnan and aged for years: earthy, smooth and deep."
        del self.teas["lapsang"]
        return "new terms on /delivery, a new timestamp on /about, pu-erh added, lapsang withdrawn"

    def answer(self, target: str, *, mobile: bool) -> Reply:
        path = target.partition("?")[0]
        # Requests that were already under way say nothing about the pause.
        if self.refused_at and not self.left_alone and time.monotonic() - self.refused_at > 0.25:
            self.left_alone = time.monotonic() - self.refused_at
        if path == "/teas/matcha" and not self.refused_at:
            self.refused_at = time.monotonic()
            return Reply(429, "Slow down.", (("Retry-After", str(RETRY_AFTER)),))
        if path in REDIRECTS:
            return Reply(301, headers=(("Location", REDIRECTS[path]),))
        if path == "/":
            text = "Loose leaf tea from small gardens, packed to order."
            return self._page(path, "Fernhill Teas", text if mobile else f"{text} {DESKTOP_ONLY}")
        if path in self.pages:
            return self._page(path, *self.pages[path])
        if path.startswith("/teas/"):
            return self._tea(path)
        if month := re.fullmatch(r"/events/(\d{4})/(\d\d)/", path):
            year, number = divmod(int(month[1]) * 12 + int(month[2]), 12)
            following = f"/events/{year}/{number + 1:02}/"
            return self._page(path, f"Events in {month[1]}-{month[2]}", "Nothing is planned yet.", following)
        return self._other(path)

    def _tea(self, path: str) -> Reply:
        name = path.removeprefix("/teas/")
        if not name:
            return self._page(path, "Our teas", "Everything on our shelves today.", *self._tea_paths())
        if name in self.teas:
            return self._page(path, f"{name.replace('-', ' ').title()} tea", self.teas[name])
        return self._page(path, "Page not found", "Sorry, we could not find the tea that you asked for.")

    def _other(self, path: str) -> Reply:
        match path:
            case "/offers":
                offers = [f"/teas/{name}?from=offers" for name in TEAS if name not in ("matcha", "lapsang")]
                return self._page(path, "Offers", "These tins are a tenth cheaper all month.", *offers)
            case "/robots.txt":
                return Reply(200, ROBOTS.format(origin=self.origin), kind="text/plain")
            case "/sitemap.xml":
                listed = ("/", "/about", "/wholesale", *self._tea_paths())
                urls = "".join(f"<url><loc>{self.origin}{each}</loc></url>" for each in listed)
                return Reply(200, f"<urlset>{urls}</urlset>", kind="application/xml")
            case "/prices.pdf":
                return Reply(200, "%PDF-1.4", kind="application/pdf")
            case "/blend-builder":
                return Reply(200, SHELL)
            case "/stock":
                return Reply(500, "The stock database is down.")
        return Reply(404, "No such page.")

    def _tea_paths(self) -> list[str]:
        return [f"/teas/{name}" for name in self.teas]

    def _page(self, path: str, title: str, text: str, *links: str) -> Reply:
        items = "".join(f"<li>{_anchor(link)}</li>" for link in (*links, *LINKS.get(path, "").split()))
        menu = " ".join(map(_anchor, ("/", "/teas/", "/brewing", "/delivery", "/about")))
        return Reply(
            200,
            f"<!doctype html><html><head><title>{title}</title>{HEADS.get(path, '')}</head><body>"
            f"<nav>{menu}</nav><main><h1>{title}</h1><p>{text}</p><ul>{items}</ul></main>"
            f"<footer>Fernhill Teas. {self.footers.get(path, '')}</footer>"
            f"<!--{'.' * PADDING.get(path, 0)}--></body></html>",
        )


def _anchor(link: str) -> str:
    label = "Next month" if link.startswith("/events/") else link.partition("?")[0].strip("/") or "Home"
    return f'<a href="{link}">{label}</a>'


def _rendering_note() -> str:
    return f"Page generated at {time.strftime('%H:%M:%S')} in {random.random():.4f} seconds."
