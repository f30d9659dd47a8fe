"""Live progress on a terminal, and a closing summary in plain words."""

import asyncio
import logging
import shutil
import sys
import time
from collections.abc import Callable

from scrapy import signals
from scrapy.crawler import Crawler

from googlebotlike.config import Config
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.leases import Leases
from googlebotlike.frontier.termination import Termination
from googlebotlike.politeness.host_rates import HostRates
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.wording import counted, duration, printable

logger = logging.getLogger(__name__)

CLEAR_LINE = "\r\x1b[K"
LEFT_AS_THEY_WERE = {
    "kept": "could not be fetched, and will be tried again",
    "held_back": "held back, since much of the host has turned at once and it seems to block us. "
    "`googlebotlike status` says how, and `googlebotlike resume HOST --accept` releases them",
}
LEFT_OUT = {
    "blocked_by_robots": "blocked by robots.txt",
    "not_found": "not found",
    "soft_404": "soft 404",
    "noindex": "marked noindex",
    "follow_only": "read only for links",
    "unsupported_type": "of a type that is not read",
    "server_error": "failed, to be tried again",
    "not_rendered": "left as last rendered",
    "trap": "in traps",
    "low_value": "like others that gave nothing",
    "error": "failed on our side, to be tried again",
}


class Summary:
    def __init__(
        self,
        crawler: Crawler,
        config: Config,
        frontier: Frontier,
        leases: Leases,
        termination: Termination,
        rates: HostRates,
        lifecycle: Lifecycle,
        now: Callable[[], float],
    ) -> None:
        self._crawler, self._config, self._frontier, self._leases = crawler, config, frontier, leases
        self._termination, self._rates, self._lifecycle, self._now = termination, rates, lifecycle, now
        self._started = time.monotonic()
        self._live = sys.stderr.isatty() and crawler.settings.getbool("LOG_ENABLED")
        crawler.signals.connect(self._start, signals.spider_opened)
        crawler.signals.connect(self._end, signals.engine_stopped)

    def _start(self) -> None:
        if self._live:
            for handler in logging.root.handlers:
                handler.addFilter(self._clear)
            self._lifecycle.spawn(self._keep_showing())

    def _clear(self, record: object = None) -> bool:
        if self._live:
            sys.stderr.write(CLEAR_LINE)
        return True

    def _counts(self, group: str) -> dict[str, int]:
        prefix = f"googlebotlike/{group}/"
        stats = self._crawler.stats.get_stats()
        return {name.removeprefix(prefix): count for name, count in stats.items() if name.startswith(prefix)}

    async def _keep_showing(self) -> None:
        while self._live:
            done, events, elapsed = (
                sum(self._counts("result").values()),
                self._counts("event"),
                time.monotonic() - self._started,
            )
            parts = [
                f"{counted(done, 'URL')} done ({done / max(elapsed, 1):.1f}/s)",
                *(f"{count:,} {event}" for event, count in events.items()),
                f"about {sum(len(q) + q.state.budget.backlog for q in self._frontier.queues):,} queued",
            ]
            pauses = ((queue.host, self._rates[queue.host].pause) for queue in self._frontier.queues)
            if paused := next(
                (f"{host} is paused: {cause}" for host, (until, cause) in pauses if until > self._now()),
                None,
            ):
                parts.append(paused)
            sys.stderr.write(
                CLEAR_LINE + printable(", ".join(parts))[: shutil.get_terminal_size().columns - 1]
            )
            sys.stderr.flush()
            await asyncio.sleep(0.25)

    def _end(self) -> None:
        self._clear()
        self._live = False
        text = "\n".join(map(printable, self._lines()))
        if self._crawler.settings["LOG_FILE"] or not self._crawler.settings.getbool("LOG_ENABLED"):
            logger.info("%s", text)
        if self._crawler.settings.getbool("LOG_ENABLED"):
            print(text, file=sys.stderr)

    def _lines(self) -> list[str]:
        stats, now = self._crawler.stats, self._now()
        results, events = self._counts("result"), self._counts("event")
        done, reason = sum(results.values()), stats.get_value("finish_reason")
        lines = []
        if done:
            found = ", ".join(f"{events.get(event, 0):,} {event}" for event in ("new", "changed", "gone"))
            continuous = self._config.continuous
            work = f"Made {counted(done, 'visit')}" if continuous else f"Crawled {counted(done, 'URL')}"
            elapsed = duration(time.monotonic() - self._started)
            lines.append(f"{work} in {elapsed}: {found}, {results.get('unchanged', 0):,} unchanged.")
        for state, count in self._counts("refused").items():
            results[state] = results.get(state, 0) + count
        left_out = [
            f"{count:,} {LEFT_OUT.get(state, state.replace('_', ' '))}"
            for state, count in sorted(results.items())
            if state not in ("new", "changed", "unchanged", "indexed", *LEFT_AS_THEY_WERE)
        ]
        if left_out:
            lines.append(
                f"Not indexed: {', '.join(left_out)}. `googlebotlike export --all` gives each reason."
            )
        for result, words in LEFT_AS_THEY_WERE.items():
            if results.get(result):
                lines.append(f"Left as they were: {results[result]:,} {words}.")
        if replayed := stats.get_value("googlebotlike/replayed"):
            lines.append(f"Delivered {counted(replayed, 'page')} left by an earlier run, or by `forget`.")
        lines += self._lifecycle.remarks
        left = self._termination.left if reason in ("hosts_paused", "budget_spent") else {}
        for host, (until, cause) in sorted(left.items())[:5]:
            lines.append(f"{host} is paused for another {duration(max(0, until - now))}: {cause}.")
        if len(left) > 5:
            lines.append(f"{len(left) - 5:,} more hosts are paused.")
        lines += self._lifecycle.errors
        if self._lifecycle.failure:
            lines.append(f"The crawl failed: {self._lifecycle.failure}")
        elif reason != "finished":
            lines.append(
                f"The run ended early ({reason}). The remaining URLs wait in the store for the next run."
            )
        elif self._config.incremental and not self._lifecycle.errors:
            lines.append(self._what_next(done, self._leases.next_wake))
        return lines

    def _what_next(self, done: int, next_wake: float | None) -> str:
        when = f" The next page is due in {duration(max(0, next_wake - self._now()))}." if next_wake else ""
        if done:
            return f"A run fetches only what is new or due.{when}"
        return (
            f"Nothing was due, so no page was fetched.{when} `googlebotlike export` writes the stored pages, "
            "and -s GOOGLEBOTLIKE_INCREMENTAL=0 checks them all now."
        )
