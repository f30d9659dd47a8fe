"""One atomic trip to the rate records that all processes share: report answers, and book sends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from googlebotlike.config import Config
from googlebotlike.policy.pace import Limits, Observation, Pace, Result, connections_of, observe, shift
from googlebotlike.policy.servers import (
    HOLD_TIME,
    Booking,
    Server,
    book,
    ceiling_of,
    observe_server,
    shift_server,
)
from googlebotlike.store.base import Store
from googlebotlike.store.records import PACE

_PACE = msgspec.json.Decoder(Pace)
_SERVER = msgspec.json.Decoder(Server)


@dataclass(slots=True)
class RateReport:
    host: str
    address: str  # empty where no ceiling applies
    limits: Limits
    seen: list[tuple[Observation, float]]
    connected: bool
    book_from: float | None  # the earliest time for a send, if one is wanted
    is_first: bool  # the last send may have been made before its Crawl-delay was known


class Receipt(NamedTuple):
    pace: Pace
    server: Server | None
    booking: Booking | None


def sync_rates(
    store: Store, config: Config, asker: str, reports: Sequence[RateReport], skew: float
) -> list[Receipt]:
    """The times in reports and receipts are by the asker's clock, which is `skew` ahead of the store's."""
    receipts: list[Receipt] = []
    addresses = {f"@{report.address}" for report in reports if report.address}

    def change(found: Mapping[str, bytes], now: float) -> dict[str, bytes]:
        rates = {report.host: _PACE.decode(found.get(report.host, b"{}")) for report in reports}
        servers = {name: _SERVER.decode(found.get(name, b"{}")) for name in addresses}
        records: dict[str, Pace | Server] = {**rates, **servers}
        for record in records.values():
            # A send in the future shows that the store's clock has been set back since.
            _shift(record, skew - (record.last_send - now if record.last_send > now + 2 else 0.0))
        receipts[:] = [
            _apply(report, rates[report.host], servers.get(f"@{report.address}"), config, asker, now + skew)
            for report in reports
        ]
        encoded = {}
        for name, record in records.items():
            stored = msgspec.structs.replace(record) if skew else record
            _shift(stored, -skew)
            encoded[name] = msgspec.json.encode(stored)
        return {name: value for name, value in encoded.items() if value != found.get(name)}

    store.update(PACE, [*addresses, *(report.host for report in reports)], change)
    return receipts


def _shift(record: Pace | Server, seconds: float) -> None:
    if seconds and isinstance(record, Pace):
        shift(record, seconds)
    elif seconds and isinstance(record, Server):
        shift_server(record, seconds)


def _apply(
    report: RateReport, pace: Pace, server: Server | None, config: Config, asker: str, now: float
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
        return Receipt(pace, server, None)
    earliest = max(report.book_from, pace.last_send + report.limits.min_gap if report.is_first else 0.0)
    return Receipt(pace, server, book(pace, report.limits, server, ceiling(), asker, earliest, now))
