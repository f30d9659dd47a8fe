"""The ceiling that hosts on one address share, and the booking of send times under both rates."""

from typing import NamedTuple

from msgspec import Struct

from googlebotlike.policy.pace import CUT_INTERVAL, Limits, Pace, Result, connections_of, gap_of

LOOKAHEAD = 0.1  # no send is booked further ahead, so that a pause soon reaches every process
HOLD_TIME = 3.0  # a claim on a host's only connection lapses unless it is renewed


class Server(Struct, omit_defaults=True):
    rate: float = 0.0  # 0 until learned
    next_send: float = 0.0
    last_send: float = 0.0
    mean_gap: float = 1.0
    trouble: float = 0.0  # the recent share of failures
    sufferers: dict[str, float] = {}  # when each of a few hosts last failed
    last_cut: float = 0.0


def ceiling_of(server: Server, start_rate: float, max_rate: float) -> float:
    return min(server.rate or max(4.0, 2 * start_rate), max_rate)


def observe_server(server: Server, host: str, result: Result, ceiling: float, now: float) -> None:
    if result is Result.GOOD:
        server.trouble *= 0.95
        # Only a ceiling that is being used has been shown to hold.
        if ceiling * server.mean_gap < 2 and now - server.last_cut >= CUT_INTERVAL:
            server.rate = ceiling + (0.1 if server.last_cut > now - 600 else 0.25)
    elif result is not Result.OFFLINE:
        server.trouble = 0.95 * server.trouble + 0.05
        others = [(name, at) for name, at in server.sufferers.items() if name != host and at > now - 10]
        server.sufferers = dict([*others[-3:], (host, now)])
        if others and server.trouble > 0.13 and now - server.last_cut >= CUT_INTERVAL:
            server.rate = min(ceiling, max(ceiling / 2, 1.0))
            server.last_cut = now


def shift_server(server: Server, seconds: float) -> None:
    server.next_send += seconds
    server.last_send += seconds
    server.last_cut += seconds
    server.sufferers = {host: at + seconds for host, at in server.sufferers.items()}


class Booking(NamedTuple):
    granted: bool
    at: float  # when to send, or else when to ask again


def book(
    pace: Pace, limits: Limits, server: Server | None, ceiling: float, asker: str, earliest: float, now: float
) -> Booking:
    """Reserve the host's next send time, if that is near."""
    at = max(now, earliest, pace.paused_until, pace.next_send, server.next_send if server else 0.0)
    if at > now + LOOKAHEAD:
        return Booking(False, at)
    if connections_of(pace, limits) == 1:
        if pace.holder != asker and pace.holder_until > now:
            return Booking(False, now + 3 * LOOKAHEAD)
        pace.holder, pace.holder_until = asker, at + HOLD_TIME
    pace.last_send, pace.next_send = at, at + gap_of(pace, limits)
    if server:
        server.mean_gap += 0.3 * (min(at - server.last_send, 1.0) - server.mean_gap)
        server.last_send, server.next_send = at, at + 1 / ceiling
    return Booking(True, at)
