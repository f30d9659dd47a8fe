"""Where Googlebot's own token is told something other than ours is."""

import time

from googlebotlike.inputs.robots import Rules
from googlebotlike.report.findings import Example, Tally
from googlebotlike.store.listing import HostFacts
from googlebotlike.store.records import Entry, RunSettings
from googlebotlike.urls import origin_of

GOOGLEBOT = "googlebot"
MATCHING_SECONDS = 8.0  # for robots.txt rules, over all URLs


class GooglebotAudit:
    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._seconds_left = MATCHING_SECONDS
        self._skipped = 0

    def start_host(self, crawler: str, settings: RunSettings, facts: HostFacts) -> None:
        self._crawler, self._settings, self._facts = crawler, settings, facts
        self._rules: dict[str, tuple[Rules, Rules]] = {}
        self._telling: dict[str, bool] = {}
        self._is_special = settings.crawler_class == "special"
        # A large host must leave time for those after it.
        self._seconds_kept = self._seconds_left / 2

    def add(self, entry: Entry) -> None:
        page = entry.page
        differences = self._robots_difference(page.url) if entry.host and not page.is_sitemap else ""
        if page.directives != page.googlebot_directives and page.state in ("indexed", "noindex", "duplicate"):
            theirs, ours = page.googlebot_directives or "nothing", page.directives or "nothing"
            differences += (
                "; " * bool(differences) + f"robots tags say {theirs} to Googlebot, and {ours} to us"
            )
        if differences:
            self._tally.add(Example(page.url, differences, self._crawler), entry.weight)

    def notes(self) -> list[str]:
        note = f"To save time, Googlebot's robots.txt rules were not compared with ours for {self._skipped:,} URLs."
        return [note] if self._skipped else []

    def _robots_difference(self, url: str) -> str:
        origin = origin_of(url + "/")
        if origin not in self._telling:
            self._telling[origin] = self._may_tell_apart(self._facts.robots(origin).text or "")
        if not self._telling[origin]:
            return ""
        if self._seconds_left < self._seconds_kept:
            self._skipped += 1
            return ""
        started, difference = time.perf_counter(), ""
        ours, theirs = self._both_rules(origin)
        if (we_may := ours.allows(url)) != theirs.allows(url):
            shut_out = "Googlebot but not us" if we_may else "us but not Googlebot"
            difference = f"robots.txt blocks {shut_out}, at {(theirs if we_may else ours).deciding_line(url)}"
        self._seconds_left -= time.perf_counter() - started
        return difference

    def _may_tell_apart(self, text: str) -> bool:
        tokens = (GOOGLEBOT, *self._settings.tokens)
        return self._is_special or any(token.lower() in text.lower() for token in tokens)

    def _both_rules(self, origin: str) -> tuple[Rules, Rules]:
        if origin not in self._rules:
            text = self._facts.robots(origin).text or ""
            ours = Rules(text, self._settings.tokens, ignore_star=self._is_special)
            self._rules[origin] = ours, Rules(text, [GOOGLEBOT])
        return self._rules[origin]
