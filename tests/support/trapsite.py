"""A made-up site of real pages inside an endless space: a calendar, facets, a loop and a link farm.

`TrapSite(seed).respond("/path?query")` gives `(status, html)`, and `.real` has the paths of the real
pages. The seed picks the site's layout and the style of each trap.
"""

import calendar
import random
import re
from datetime import date, timedelta
from html import escape
from urllib.parse import parse_qsl, urlencode

FACETS = {
    "color": ["red", "blue", "green", "black", "white", "grey"],
    "size": ["xs", "s", "m", "l", "xl"],
    "brand": ["acme", "globex", "initech", "umbrella", "hooli"],
    "material": ["wool", "silk", "linen", "cotton"],
    "sort": ["price", "name", "newest"],
    "view": ["grid", "rows"],
}
STYLES = {
    "layout": ["tree", "paginated", "wiki", "archive", "numbered"],
    "calendar": ["path", "query", "days", "offset"],
    "facets": ["sorted", "appended", "complete", "path"],
    "loop": ["relative", "forked", "everywhere"],
    "farm": ["hex", "words", "nested", "serial", "root", "query"],
    "vocabulary": [40, 5000, None],
    "entrances": ["home", "menu", "scattered"],
}


def gibberish(rng):
    return "".join(rng.choice("bcdfghklmnprstvz") + rng.choice("aeiou") for _ in range(rng.randint(2, 4)))


def document(title, text, links, menu=()):
    """Links are paths, or (path, label)."""

    def anchors(items):
        pairs = [(item, "more") if isinstance(item, str) else item for item in items]
        return "".join(f'<li><a href="{escape(href)}">{escape(label)}</a></li>' for href, label in pairs)

    return (
        f"<!doctype html><title>{escape(title)}</title><nav><ul>{anchors(menu)}</ul></nav>"
        f"<main><h1>{escape(title)}</h1><p>{escape(text)}</p><ul>{anchors(links)}</ul></main>"
    )


class TrapSite:
    def __init__(self, seed=0, pages=500, **styles):
        rng = random.Random(seed)
        self.seed = seed
        self.style = {name: rng.choice(options) for name, options in STYLES.items()} | styles
        self.words = [gibberish(rng) for _ in range(5000)]
        self.real = getattr(self, f"_{self.style['layout']}_layout")(rng, pages)
        self.stock = rng.sample(sorted(self.real), 60)
        self.entrances = [
            self._calendar_link(date(2026, 6, 1)),
            "/shop",
            "/files/",
            self._farm_link(rng, "", 1),
        ]
        self.menu = ["/", *self.entrances] if self.style["entrances"] == "menu" else ["/"]

    def respond(self, target):
        rng = random.Random(f"{self.seed} {target}")
        for part in (self._real_page, self._calendar, self._shop, self._loop, self._farm):
            if page := part(target, rng):
                return 200, document(*page, self.menu)
        return 404, document("Not found", "There is no such page.", [])

    def _slug(self, rng):
        return "-".join(rng.sample(self.words, 3))

    def _tree_layout(self, rng, pages):
        paths = ["/"] + [
            f"/{rng.choice(['guide', 'news', 'help'])}/{self._slug(rng)}" for _ in range(pages - 1)
        ]
        width = rng.randint(2, 6)
        return {path: paths[n * width + 1 : (n + 1) * width + 1] for n, path in enumerate(paths)}

    def _paginated_layout(self, rng, pages):
        lists = ["/"] + [f"/articles?page={n}" for n in range(2, pages // 4 + 1)]
        items = [f"/article/{rng.getrandbits(48):x}" for _ in range(pages - len(lists))]
        links = {path: items[n :: len(lists)] + lists[n + 1 : n + 2] for n, path in enumerate(lists)}
        return links | {item: [] for item in items}

    def _wiki_layout(self, rng, pages):
        paths = ["/"] + [f"/wiki/{self._slug(rng)}" for _ in range(pages - 1)]
        links = {path: rng.sample(paths, 3) for path in paths}
        for n in range(1, pages):
            links[paths[rng.randrange(n)]].append(paths[n])
        return links

    def _archive_layout(self, rng, pages):
        months = [f"/blog/{2025 - n // 12}/{12 - n % 12:02}/" for n in range(pages // 5)]
        links = {"/": months[:1]} | {month: months[n + 1 : n + 2] for n, month in enumerate(months)}
        while len(links) < pages:
            month = rng.choice(months)
            links[post := f"{month}{self._slug(rng)}"] = [month]
            links[month].append(post)
        return links

    def _numbered_layout(self, rng, pages):
        paths = ["/"] + [f"/p/{n}" for n in range(1, pages)]
        return {path: paths[n + 1 : n + 2] + rng.sample(paths, 2) for n, path in enumerate(paths)}

    def _real_page(self, target, rng):
        if target not in self.real:
            return None
        links = list(self.real[target])
        if target == "/":
            links += self.entrances
        elif self.style["entrances"] == "scattered":
            day = date(2026, 6, 1) + timedelta(rng.randint(-900, 900))
            links.append(
                rng.choice([self._calendar_link(day), self._farm_link(rng, "", rng.randint(1, 999))])
            )
        if self.style["loop"] == "everywhere" and "?" not in target and target != "/":
            links.append(f"{target.rstrip('/')}/print/")
        return " ".join(rng.sample(self.words, 3)), " ".join(rng.choices(self.words, k=60)), links

    def _calendar_link(self, day):
        return {
            "path": f"/events/{day.year}/{day.month:02}/",
            "query": f"/whats-on?year={day.year}&month={day.month}",
            "days": f"/rooms?date={day}",
            "offset": f"/calendar/{day.year * 12 + day.month - 1}",
        }[self.style["calendar"]]

    def _calendar(self, target, rng):
        if not target.startswith(("/events/", "/whats-on?", "/rooms?", "/calendar/")):
            return None
        numbers = [int(number) for number in re.findall(r"\d+", target)]
        if self.style["calendar"] == "offset":
            numbers = [numbers[0] // 12, numbers[0] % 12 + 1]
        day = date(*[*numbers, 15][:3])
        step = timedelta(1 if self.style["calendar"] == "days" else 30)
        links = [(self._calendar_link(day - step), "Previous"), (self._calendar_link(day + step), "Next")]
        if len(numbers) == 2 and self.style["calendar"] != "offset":
            glue = "&day=" if "?" in target else ""
            days = calendar.monthrange(day.year, day.month)[1]
            links += [(f"{target}{glue}{n}", str(n)) for n in range(1, days + 1)]
        return (
            f"Events for {day:%A %d %B %Y}",
            f"Nothing is planned for {day:%B %Y}. Try another date.",
            links,
        )

    def _shop(self, target, rng):
        if not target.startswith("/shop"):
            return None
        style = self.style["facets"]
        chosen = dict(re.findall(r"/(\w+)-(\w+)", target) or parse_qsl(target.partition("?")[2]))
        if style == "complete":
            chosen = {name: values[0] for name, values in FACETS.items()} | chosen
        links = []
        for name, values in FACETS.items():
            for value in values:
                pairs = list((chosen | {name: value}).items())
                query = urlencode(sorted(pairs) if style == "sorted" else pairs)
                path = "".join(f"/{name}-{value}" for name, value in pairs)
                links.append((f"/shop{path}" if style == "path" else f"/shop?{query}", value))
        links += [(path, f"Item {self.stock.index(path)}") for path in rng.sample(self.stock, 10)]
        return f"Shop: {' '.join(chosen.values())}", f"{rng.randint(10, 60)} items match.", links

    def _loop(self, target, rng):
        if target.endswith("/print/") and self.style["loop"] == "everywhere":
            original = re.sub(r"(/print)+/$", "", target)
            original = original if original in self.real else f"{original}/"
            title, text, links = self._real_page(original, random.Random(f"{self.seed} {original}"))
            return title, text, [*links[:-1], "print/"]
        if not target.startswith("/files/"):
            return None
        links = ["old/", "new/", "misc/"] if self.style["loop"] == "forked" else ["files/"]
        return f"Index of {target}", "This folder has no files of its own.", links

    def _farm_link(self, rng, parent, serial):
        return {
            "hex": f"/notes/{rng.getrandbits(64):016x}",
            "words": f"/topics/{self._slug(rng)}.html",
            "nested": f"{parent or '/maze/'}{gibberish(rng)}/",
            "serial": f"/node/{serial}",
            "root": f"/{gibberish(rng)}{gibberish(rng)}",
            "query": f"/read?key={rng.getrandbits(40)}",
        }[self.style["farm"]]

    def _farm(self, target, rng):
        if not re.fullmatch(r"/(notes|topics|maze|node)/.+|/read\?key=\d+|/[a-z]{8,}", target):
            return None
        size = self.style["vocabulary"]
        words = rng.choices(self.words[:size], k=80) if size else [gibberish(rng) for _ in range(80)]
        serial = int(target[6:]) if target.startswith("/node/") else 0
        links = [self._farm_link(rng, target, serial * 6 + n) for n in range(rng.randint(3, 6))]
        return " ".join(words[:3]), " ".join(words), [(link, rng.choice(words)) for link in links]
