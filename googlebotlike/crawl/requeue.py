"""Moves whole lanes back into the queue."""

from collections.abc import Iterable

from googlebotlike.store.base import Batch, Store, Want
from googlebotlike.store.records import Lane


def requeue(store: Store, crawler: str, hosts: Iterable[str], lane: Lane) -> None:
    """Put a whole lane of some hosts up for fetching, most important first."""
    wants = [Want(host, lane, 2000) for host in hosts]
    while wants:
        asked, wants = wants[:50], wants[50:]
        heads = store.peek(crawler, asked)
        moves = {
            (entry.host, entry.key): (Lane.DISCOVERY, -entry.priority) for head in heads for entry in head
        }
        if moves:
            store.commit(crawler, None, Batch(moves=moves))
        wants += [want for want, head in zip(asked, heads, strict=True) if len(head) == want.limit]
