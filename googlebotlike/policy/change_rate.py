"""How often a page changes, judged from its own visits, its directory's and its host's.

The rate is a blend of several guesses, from "like the host's average page" to "as in its own last few days".
Each host learns the blend by online expectation-maximisation: a change is credited to the guesses that
expected it. Where pages change alike, a page's own history is noise, earns little credit and counts little.

Times and rates here are in the caller's unit, which is about a day with the default tiers.
"""

from math import exp2
from operator import mul
from zlib import crc32

from msgspec import Struct, field

# Half-lives of evidence.
LASTING = 250.0
RECENT = 25.0
LATEST = 5.0

FIRST_CREDITS = (2.0, 1.0, 1.0, 1.0, 1.0, 1.0)  # in the order of PageEvidence.guesses
CREDIT_KEPT = 0.995  # at each change, so the blend follows about the last two hundred
LEAST_CREDIT = 0.05  # a guess that has been useless can still come back

MAX_DIRECTORIES = 300


class ChangeCount(Struct, array_like=True):
    """Changes seen, and the time watched for them. Both fade."""

    changes: float = 0.0
    watched: float = 0.0

    def add(self, changed: bool, watched: float, half_lives: float) -> None:
        kept = exp2(-half_lives)
        self.changes = self.changes * kept + changed
        self.watched = self.watched * kept + watched

    def rate(self, prior: float, strength: float) -> float:
        """The mean of a gamma posterior, in which the `prior` rate counts as `strength` changes."""
        return (strength + self.changes) / (strength / prior + self.watched)


class SharedCount(ChangeCount, array_like=True):
    """A tally that many pages add to."""

    updated: float = 0.0

    def add_at(self, now: float, changed: bool, watched: float) -> None:
        self.add(changed, watched, self.age(now))
        self.updated = now

    def age(self, now: float) -> float:
        return max(now - self.updated, 0.0) / LASTING


class PageEvidence(Struct, array_like=True):
    lasting: ChangeCount = field(default_factory=ChangeCount)
    recent: ChangeCount = field(default_factory=ChangeCount)
    latest: ChangeCount = field(default_factory=ChangeCount)
    # The directory's rate over the host's when the next visit was planned. A later figure would take credit
    # for bulk edits that it had already seen on other pages, which is no help in planning.
    directory_ratio: float = 1.0

    def guesses(self, average: float) -> tuple[float, ...]:
        """Rates that the page may have, if its host's average page has the rate `average`."""
        directory = average * self.directory_ratio
        usual = self.lasting.rate(directory, 0.3)
        return (
            average,
            directory,
            self.lasting.rate(directory, 1.0),
            self.lasting.rate(directory, 0.1),
            self.recent.rate(usual, 0.1),
            self.latest.rate(usual, 0.03),
        )


class HostEvidence(Struct):
    whole: SharedCount = field(default_factory=SharedCount)
    directories: dict[int, SharedCount] = {}
    # For each guess, the changes credited to it and the changes it expected. Their ratio is its weight.
    credited: list[float] = field(default_factory=lambda: list(FIRST_CREDITS))
    expected: list[float] = field(default_factory=lambda: [sum(FIRST_CREDITS)] * len(FIRST_CREDITS))

    def average_rate(self) -> float:
        return self.whole.rate(prior=1.0, strength=1.0)

    def forecast(self, page: PageEvidence, directory: str) -> float:
        """The page's rate until its next visit, which will put the forecast to the test."""
        average = self.average_rate()
        pool = self.directories.get(_key(directory))
        page.directory_ratio = 1.0 if pool is None else pool.rate(average, 1.0) / average
        weights = self._weights()
        rate: float = sum(map(mul, weights, page.guesses(average))) / sum(weights)
        return rate

    def learn(self, page: PageEvidence, directory: str, changed: bool, elapsed: float, now: float) -> None:
        # On average a change comes half way, and the rest of the interval could not show another.
        watched = elapsed / 2 if changed else elapsed
        guesses = page.guesses(self.average_rate())
        if changed:
            self._credit(guesses)
        self.expected = [old + rate * watched for old, rate in zip(self.expected, guesses, strict=True)]

        self.whole.add_at(now, changed, watched)
        self._pool(directory, now).add_at(now, changed, watched)
        page.lasting.add(changed, watched, elapsed / LASTING)
        page.recent.add(changed, watched, elapsed / RECENT)
        page.latest.add(changed, watched, elapsed / LATEST)

    def _weights(self) -> list[float]:
        return [credit / expected for credit, expected in zip(self.credited, self.expected, strict=True)]

    def _credit(self, guesses: tuple[float, ...]) -> None:
        shares = list(map(mul, self._weights(), guesses))
        total = sum(shares)
        self.credited = [
            max(old * CREDIT_KEPT + share / total, LEAST_CREDIT)
            for old, share in zip(self.credited, shares, strict=True)
        ]
        self.expected = [old * CREDIT_KEPT for old in self.expected]

    def _pool(self, directory: str, now: float) -> SharedCount:
        key = _key(directory)
        if key not in self.directories:
            if len(self.directories) >= MAX_DIRECTORIES:
                self._forget_small_directories(now)
            self.directories[key] = SharedCount()
        return self.directories[key]

    def _forget_small_directories(self, now: float) -> None:
        ranked = sorted(self.directories.items(), key=lambda item: item[1].watched * exp2(-item[1].age(now)))
        self.directories = dict(ranked[MAX_DIRECTORIES // 3 :])


def _key(directory: str) -> int:
    """Of a fixed size, however long the path."""
    return crc32(directory.encode(errors="replace"))
