"""One atomic trip to the pace records that all processes share: report answers, book sends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec

from googlebotlike.config import Config
from googlebotlike.policy.pace import Limits, Observation, Pace, Result, connections_of, observe
from googlebotlike.policy.servers import HOLD_TIME, Booking, Server, book, ceiling_of, observe_server
from googlebotlike.store.base import Store
from googlebotlike.store.records import PACE

_PACE = msgspec.json.Decoder(Pace)
_SERVER = msgspec.json.Decoder(Server)


@dataclass(slots=True)
class Report:
    host: str
    address: str  # empty where no ceiling applies
    limits: Limits
    seen: list[tuple[Observation, float]]
    connected: bool
    book_from: float | None  # the earliest time for a send, if one is wanted
    is_first: bool  # the last send may have been made before its Crawl-delay was known


Receipt = tuple[Pace, Server | None, Booking | None]


def settle(store: Store, config: Config, asker: str, reports: Sequence[Report]) -> list[Receipt]:
    receipts: list[Receipt] = []
    addresses = {f"@{report.address}" for report in reports if report.address}

    def change(found: Mapping[str, bytes], now: float) -> dict[str, bytes]:
        servers = {name: _SERVER.decode(found.get(name, b"{}")) for name in addresses}
        receipts[:] = [
            _apply(
                r, _PACE.decode(found.get(r.host, b"{}")), servers.get(f"@{r.address}"), config, asker, now
            )
            for r in reports
        ]
        records = servers | {
            report.host: receipt[0] for report, receipt in zip(reports, receipts, strict=True)
        }
        encoded = {name: msgspec.json.encode(record) for name, record in records.items()}
        return {name: value for name, value in encoded.items() if value != found.get(name)}

    store.update(PACE, [*addresses, *(report.host for report in reports)], change)
    return receipts


def _apply(
    report: Report, pace: Pace, server: Server | None, config: Config, asker: str, now: float
) -> Receipt:
    def ceiling() -> float:
        return ceiling_of(server, config.start_rate, config.max_server_rate) if server else 0.0

    for seen, at in report.seen:
        # A host that has been down for a while says nothing about the server's load.
        if server and (seen.result is Result.GOOD or pace.streak < 3):
            observe_server(server, report.host, seen.result, ceiling(), at)
        observe(pace, seen, report.limits, at)
    if pace.holder == asker:
        if report.connected and connections_of(pace, report.limits) == 1:
            pace.holder_until = now + HOLD_TIME
        else:
            pace.holder, pace.holder_until = "", 0.0
    if report.book_from is None:
        return pace, server, None
    earliest = max(report.book_from, pace.last_send + report.limits.min_gap if report.is_first else 0.0)
    return pace, server, book(pace, report.limits, server, ceiling(), asker, earliest, now)
