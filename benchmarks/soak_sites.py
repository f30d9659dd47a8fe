"""A site for the soak: its pages change, go and return, while it suffers outages, drips and resets."""

import random
import time

from tools import web

PAGES = 40


class UnrulySite(web.Site):
    def __init__(self, seed: int) -> None:
        self._draw, self._began = random.Random(seed), time.time()
        self._periods = [self._draw.choice([3, 10, 40, 200, 1e9]) for _ in range(PAGES)]
        self._seed, self._outage_ends, self._stopped_at = seed, 0.0, None
        self.pauses: list[tuple[web.Hit, float]] = []
        links = [*(f"/p{number}" for number in range(PAGES)), "/private/a", "/private/b"]
        routes = {f"/p{number}": self._page for number in range(PAGES)}
        super().__init__(
            routes | {"/": web.page("Home", *links), "/robots.txt": "User-agent: *\nDisallow: /private"}
        )
        self.before = self._misbehave

    def calm_down(self) -> None:
        self._stopped_at = self._stopped_at or time.time()

    def _title(self, number: int) -> str | None:
        """None while the page is gone."""
        edition = int(((self._stopped_at or time.time()) - self._began) / self._periods[number])
        return None if edition % 7 == 6 else f"Page {number}, edition {edition}"

    def _page(self, hit):
        number = int(hit.path[2:])
        if (title := self._title(number)) is None:
            return 404
        text = f"{web.prose((self._seed, number), 300)}</p><p>{web.prose(title)}"
        return 200, {"ETag": f'"{title}"'}, web.page(title, "/", "/private/c", text=text)

    def _misbehave(self, hit):
        luck = self._draw.random()
        if self._stopped_at:
            return None
        if luck < 0.001:
            self._outage_ends = hit.at + self._draw.uniform(3, 15)
        if hit.at < self._outage_ends:
            return 503
        if luck < 0.004:
            self.pauses.append((hit, 3))
            return 429, {"Retry-After": "3"}, ""
        if luck < 0.007:
            return 200, {}, (time.sleep(0.5) or b"<p>drip" for _ in range(60))
        if luck < 0.010:
            raise ConnectionResetError
        return None

    def final_titles(self) -> dict[str, str | None]:
        return {f"{self.url}p{number}": self._title(number) for number in range(PAGES)}

    def hits_in_pauses(self, allowance: float) -> list[web.Hit]:
        return [
            hit for cause, wait in self.pauses for hit in self.log if allowance < hit.at - cause.ended < wait
        ]
