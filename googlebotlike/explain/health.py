"""Whether a crawl needs its operator, for `status --check`."""

from collections.abc import Iterator, Sequence

import msgspec

from googlebotlike.explain.hosts import Hosts
from googlebotlike.store.base import Store
from googlebotlike.store.records import CLOCK, PROBLEMS, Spaces
from googlebotlike.wording import duration

CONTINUOUS_AGE, SCHEDULED_AGE = 300.0, 2 * 86400.0
# Slowing down, a server's pause and a spent budget all pass by themselves.
_LASTING = ("blocking", "dead", "robots_unreachable")


def problems(store: Store, crawler: str, names: Sequence[str], max_age: float | None) -> Iterator[str]:
    hosts, notes = Hosts(store, crawler), store.get(Spaces(crawler).notes, [CLOCK, PROBLEMS])
    if max_age is None:
        max_age = CONTINUOUS_AGE if hosts.settings.continuous else SCHEDULED_AGE
    if not (last_seen := float(notes.get(CLOCK, 0))):
        yield "No run has left a sign of life."
    elif hosts.now - last_seen > max_age:
        yield f"No crawl has been running for {duration(hosts.now - last_seen)}."
    yield from msgspec.json.decode(notes.get(PROBLEMS, b"[]"), type=list[str])
    for status in hosts.statuses(sorted(hosts.in_trouble(names))):
        if status.state in _LASTING:
            yield f"{status.host}: {status.pause_cause}."
