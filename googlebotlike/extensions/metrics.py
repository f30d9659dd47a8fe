"""Serves Prometheus metrics at GOOGLEBOTLIKE_METRICS."""

import asyncio
from collections.abc import Callable, Iterator, Mapping

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from scrapy import signals
from scrapy.crawler import Crawler

from googlebotlike.errors import UserError
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.outbox import Outbox
from googlebotlike.politeness.host_rates import HostRates

MOST_HOSTS = 200  # with series of their own
PATIENCE = 10.0  # then the scrape fails, which is how a stuck event loop shows
# name: (the stats that it counts, the label for the rest of their names, their values, help)
_COUNTERS = {
    "events": (
        "googlebotlike/event/",
        "event",
        ("new", "changed", "gone"),
        "Pages found new, changed or gone.",
    ),
    "visits": ("googlebotlike/result/", "result", (), "Visits to pages, by what came of them."),
    "responses": ("downloader/response_status_count/", "status", (), "HTTP answers, side requests included."),
    "backoffs": ("googlebotlike/backoff/", "cause", (), "Failures that slowed a host."),
    "log_messages": ("log_count/", "level", ("WARNING", "ERROR"), "Lines logged."),
}
_TOTALS = {
    "items_delivered": ("item_scraped_count", "Items that passed every pipeline."),
    "response_bytes": ("downloader/response_bytes", "Bytes received."),
}


class Metrics(Collector):
    def __init__(
        self,
        crawler: Crawler,
        address: str,
        frontier: Frontier,
        outbox: Outbox,
        rates: HostRates,
        now: Callable[[], float],
    ) -> None:
        self._stats, self._frontier, self._outbox, self._rates = crawler.stats, frontier, outbox, rates
        self._now, self._loop = now, asyncio.get_running_loop()
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        host, _, port = address.rpartition(":")
        try:
            self._server, _ = start_http_server(int(port), host.strip("[]") or "127.0.0.1", registry)
        except (OSError, OverflowError) as error:
            raise UserError(f"GOOGLEBOTLIKE_METRICS: cannot listen on {address}: {error}.") from None
        crawler.signals.connect(self._close, signals.engine_stopped)

    def collect(self) -> list[Metric]:
        """Called in the server's threads, while the figures belong to the event loop."""

        async def read() -> list[Metric]:
            return [*self._counters(), *self._gauges()]

        return asyncio.run_coroutine_threadsafe(read(), self._loop).result(PATIENCE)

    def _counters(self) -> Iterator[Metric]:
        stats = self._stats.get_stats()
        for name, (prefix, label, expected, text) in _COUNTERS.items():
            family = CounterMetricFamily(f"googlebotlike_{name}", text, labels=[label])
            counts = {
                key.removeprefix(prefix): count for key, count in stats.items() if key.startswith(prefix)
            }
            for value, count in (dict.fromkeys(expected, 0) | counts).items():
                family.add_metric([value], count)
            yield family
        for name, (key, text) in _TOTALS.items():
            yield CounterMetricFamily(f"googlebotlike_{name}", text, stats.get(key, 0))

    def _gauges(self) -> Iterator[Metric]:
        now, queues = self._now(), [queue for queue in self._frontier.queues if queue.host]
        backlogs = {queue.host: len(queue) + queue.state.budget.backlog for queue in queues}
        pauses = {
            queue.host: max(0.0, queue.sleep[0] - now, self._rates[queue.host].pause[0] - now)
            for queue in queues
        }
        totals = {
            "undelivered_pages": (len(self._outbox.failed), "Pages that a pipeline or feed has refused."),
            "backlog_urls": (sum(backlogs.values()), "URLs that wait on this worker's hosts."),
            "paused_hosts": (sum(map(bool, pauses.values())), "This worker's hosts that are paused."),
        }
        for name, (value, text) in totals.items():
            yield GaugeMetricFamily(f"googlebotlike_{name}", text, value)
        hosts = sorted(backlogs, key=lambda host: (not pauses[host], -backlogs[host]))[:MOST_HOSTS]
        by_host: dict[str, tuple[Mapping[str, float], str]] = {
            "backlog_urls": (backlogs, "URLs that wait."),
            "pause_seconds": (pauses, "What is left of its pause."),
            "gap_seconds": (
                {host: self._rates[host].gap for host in hosts},
                "The least time between requests.",
            ),
        }
        for name, (values, text) in by_host.items():
            family = GaugeMetricFamily(f"googlebotlike_host_{name}", text, labels=["host"])
            for host in hosts:
                family.add_metric([host], values[host])
            yield family

    async def _close(self) -> None:
        await asyncio.to_thread(self._server.shutdown)
        self._server.server_close()
