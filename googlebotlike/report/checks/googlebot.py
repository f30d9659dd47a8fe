"""Where Googlebot's own token is told something other than ours is."""

import time
from functools import lru_cache

from googlebotlike.inputs.robots import Rules
from googlebotlike.report.findings import Findings
from googlebotlike.report.table import Url
from googlebotlike.store.listing import HostFacts
from googlebotlike.store.records import Page, RunSettings
from googlebotlike.urls import origin_of
from googlebotlike.wording import counted

GOOGLEBOT = "googlebot"
MATCHING_SECONDS = 2.0  # for robots.txt rules, over all URLs
START_SECONDS = 0.5  # more, for start URLs alone

_parse = lru_cache(maxsize=64)(Rules)


def both_rules(text: str, settings: RunSettings) -> tuple[Rules, Rules]:
    """Ours, and Googlebot's."""
    ours = _parse(text, settings.tokens, ignore_star=settings.crawler_class == "special")
    return ours, _parse(text, (GOOGLEBOT,))


class GooglebotChecks:
    def __init__(self, findings: Findings, settings: RunSettings, hosts: int) -> None:
        self._findings, self._settings = findings, settings
        self._seconds_left = MATCHING_SECONDS
        self._hosts_left = hosts
        self._skipped = self._starts_skipped = 0

    def start_host(self, facts: HostFacts) -> None:
        texts = {
            origin: facts.robots(origin).text or ""
            for origin in (f"https://{facts.host}", f"http://{facts.host}")
        }
        self._telling = {origin: text for origin, text in texts.items() if self._may_tell_apart(text)}
        # A large host must leave time for those after it.
        self._hosts_left -= 1
        self._seconds_kept = max(0.0, self._seconds_left / 2) if self._hosts_left > 0 else 0.0

    def add(self, number: int, url: Url, page: Page) -> None:
        if self._telling and self._seconds_left > (-START_SECONDS if url.is_start else self._seconds_kept):
            self._compare_rules(number, url)
        elif self._telling:
            self._skipped += 1
            self._starts_skipped += url.is_start
        if page.directives != page.googlebot_directives and url.state in (
            "indexed",
            "fetched",
            "noindex",
            "duplicate",
        ):
            theirs, ours = page.googlebot_directives or "nothing", page.directives or "nothing"
            detail = f"robots tags say {theirs} to Googlebot, and {ours} to us"
            self._add(number, url, detail, shuts_out="noindex" in theirs and "noindex" not in ours)

    def close(self) -> None:
        for kind, skipped in (
            ("googlebot_differences", self._skipped),
            ("googlebot_shut_out", self._starts_skipped),
        ):
            if skipped:
                self._findings.partial[kind] = (
                    f"To save time, Googlebot's robots.txt rules were not compared with ours for {counted(skipped, 'URL')}."
                )

    def _add(self, number: int, url: Url, detail: str, *, shuts_out: bool) -> None:
        self._findings.add("googlebot_differences", number, detail)
        # Among the seeds of a list of URLs, one that is shut out does not speak for the site.
        if shuts_out and url.is_start and self._speaks_for_site(url):
            self._findings.add("googlebot_shut_out", number, detail)

    def _speaks_for_site(self, url: Url) -> bool:
        origin = origin_of(url.url)
        text = self._telling.get(origin)
        return url.url == f"{origin}/" or bool(
            text and not both_rules(text, self._settings)[1].allows(f"{origin}/")
        )

    def _compare_rules(self, number: int, url: Url) -> None:
        if text := self._telling.get(origin := origin_of(url.url + "/")):
            started = time.thread_time()
            ours, theirs = both_rules(text, self._settings)
            if ours.patterns == theirs.patterns:
                del self._telling[origin]  # it names only Googlebot-Image, say
            elif (we_may := ours.allows(url.url)) != theirs.allows(url.url):
                whom = "Googlebot but not us" if we_may else "us but not Googlebot"
                line = (theirs if we_may else ours).deciding_line(url.url)
                self._add(number, url, f"robots.txt blocks {whom}, at {line}", shuts_out=we_may)
            self._seconds_left -= time.thread_time() - started

    def _may_tell_apart(self, text: str) -> bool:
        settings, text = self._settings, text.lower()
        named = any(token.lower() in text for token in (GOOGLEBOT, *settings.tokens))
        return bool(text) and (named or settings.crawler_class == "special")
