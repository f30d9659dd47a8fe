"""How often a page changes, judged from its own visits, its directory's and its host's.

A page's rate is its own count of changes over the time watched, drawn towards its directory's rate, which is
drawn towards the host's. How hard to draw is learned: each candidate strength forecasts every visit, and the
one with the best record on this host is used. Where pages change alike, that is the one that ignores them.

Times and rates here are in the caller's unit, which is about a day with the default tiers.
"""

from math import expm1, log
from zlib import crc32

from msgspec import Struct, field

# Half-lives of evidence.
RECENT = 20.0
LASTING = 250.0

# A strength is the number of changes that a page or directory must show to count as much as its prior.
DIRECTORY_STRENGTHS = (10.0, 1.0, 100.0, 1000.0, 1e6)
PAGE_STRENGTHS = (1.0, 0.03, 0.1, 0.3, 3.0, 10.0, 1e6)

MAX_DIRECTORIES = 300


class Tally(Struct, array_like=True):
    """Changes seen, and the time watched for them. Both fade."""

    changes: float = 0.0
    watched: float = 0.0

    def add(self, changed: bool, elapsed: float, kept: float) -> None:
        # On average a change comes half way, and the rest of the interval could not show another.
        self.changes = self.changes * kept + changed
        self.watched = self.watched * kept + (elapsed / 2 if changed else elapsed)

    def rate(self, prior: float, strength: float) -> float:
        return (strength + self.changes) / (strength / prior + self.watched)


class Pool(Tally, array_like=True):
    """A tally that many pages add to."""

    updated: float = 0.0

    def pool(self, changed: bool, elapsed: float, now: float) -> float:
        """Adds a visit, and returns the share of the older evidence that was kept."""
        kept = _kept(max(now - self.updated, 0.0), LASTING)
        self.add(changed, elapsed, kept)
        self.updated = now
        return kept


class PageEvidence(Struct, array_like=True):
    lasting: Tally = field(default_factory=Tally)
    recent: Tally = field(default_factory=Tally)
    # The directory's tally when the next visit was planned, with time in changes of the host's average page.
    # Forecasts made from later news of the same bulk edit would look good, yet be of no use for planning.
    neighbours: Tally = field(default_factory=Tally)

    def rates(self, prior: float) -> list[float]:
        """The page's rate according to each candidate."""
        return [
            (strength + tally.changes) / (strength / prior + tally.watched)
            for tally in (self.lasting, self.recent)
            for strength in PAGE_STRENGTHS
        ]


class HostEvidence(Struct):
    whole: Pool = field(default_factory=Pool)
    directories: dict[int, Pool] = {}
    # How badly each candidate has forecast this host's visits, as a fading log loss.
    directory_losses: list[float] = field(default_factory=lambda: [0.0] * len(DIRECTORY_STRENGTHS))
    page_losses: list[float] = field(default_factory=lambda: [0.0] * 2 * len(PAGE_STRENGTHS))

    def average_rate(self) -> float:
        return self.whole.rate(prior=1.0, strength=1.0)

    def forecast(self, page: PageEvidence, directory: str) -> float:
        """The page's rate until its next visit, which will put the forecast to the test."""
        average = self.average_rate()
        pool = self.directories.get(_key(directory)) or Pool()
        page.neighbours = Tally(pool.changes, pool.watched * average)
        prior = average * page.neighbours.rate(1.0, DIRECTORY_STRENGTHS[_best(self.directory_losses)])
        is_recent, strength = divmod(_best(self.page_losses), len(PAGE_STRENGTHS))
        return (page.recent if is_recent else page.lasting).rate(prior, PAGE_STRENGTHS[strength])

    def learn(self, page: PageEvidence, directory: str, changed: bool, elapsed: float, now: float) -> None:
        pool = self._pool(directory)
        average = self.average_rate()
        directory_rates = [average * page.neighbours.rate(1.0, strength) for strength in DIRECTORY_STRENGTHS]
        page_rates = page.rates(directory_rates[_best(self.directory_losses)])

        kept = self.whole.pool(changed, elapsed, now)
        pool.pool(changed, elapsed, now)
        page.lasting.add(changed, elapsed, _kept(elapsed, LASTING))
        page.recent.add(changed, elapsed, _kept(elapsed, RECENT))
        self.directory_losses = _scored(self.directory_losses, kept, directory_rates, changed, elapsed)
        self.page_losses = _scored(self.page_losses, kept, page_rates, changed, elapsed)

    def _pool(self, directory: str) -> Pool:
        key = _key(directory)
        if key not in self.directories:
            if len(self.directories) >= MAX_DIRECTORIES:
                self._forget_small_directories()
            self.directories[key] = Pool()
        return self.directories[key]

    def _forget_small_directories(self) -> None:
        now = self.whole.updated
        by_evidence = sorted(
            self.directories.items(),
            key=lambda item: item[1].watched * _kept(abs(now - item[1].updated), LASTING),
        )
        self.directories = dict(by_evidence[MAX_DIRECTORIES // 3 :])


def _key(directory: str) -> int:
    """Of a fixed size, however long the path."""
    return crc32(directory.encode(errors="replace"))


def _kept(elapsed: float, half_life: float) -> float:
    return 0.5 ** (elapsed / half_life)  # type: ignore[no-any-return]


def _best(losses: list[float]) -> int:
    return losses.index(min(losses))


def _scored(
    losses: list[float], kept: float, rates: list[float], changed: bool, elapsed: float
) -> list[float]:
    forecasts = zip(losses, rates, strict=True)
    if changed:
        return [loss * kept - log(-expm1(-rate * elapsed)) for loss, rate in forecasts]
    return [loss * kept + rate * elapsed for loss, rate in forecasts]
