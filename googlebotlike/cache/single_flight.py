"""Who else is using the cache, and who is fetching which page. All of it runs on the store's thread.

A crawler that is alone claims nothing. One that joins it waits until it has claimed what it has under way.
"""

import secrets
from collections.abc import Collection, Mapping
from typing import NamedTuple

import msgspec
from msgspec import Struct

from googlebotlike.store.base import Store

MEMBERS, ROSTER = "cache members", "roster"
CLAIMS = "cache claims"  # page: its holder's id and crawler
LAPSE = 6.0  # a process that is silent for this long is taken for dead
RENEW_AFTER = 1.5


class Member(Struct):
    crawler: str = ""
    reuses: bool = False  # it would rather wait for another's fetch than make its own
    claiming: bool = False
    seen_at: float = 0.0


class Peers(NamedTuple):
    present: bool = False  # other crawlers are at work
    needs_claims: bool = False
    ready: bool = True  # all that they are fetching is claimed


class Claims:
    def __init__(self, crawler: str, *, reuses: bool) -> None:
        self._id, self._crawler, self._reuses = secrets.token_hex(6), crawler, reuses
        self._mark = f"{self._id} {crawler}".encode()
        self._held: set[str] = set()

    def take(self, store: Store, keys: Collection[str]) -> set[str]:
        """Returns the keys that other crawlers hold."""
        holders: dict[str, bytes] = {}

        def change(found: Mapping[str, bytes], now: float) -> dict[str, bytes]:
            nonlocal holders
            holders = dict.fromkeys(keys, self._mark) | dict(found)
            return {key: self._mark for key in keys if key not in found}

        if keys:
            store.update(CLAIMS, list(keys), change)
        self._held.update(key for key, mark in holders.items() if mark == self._mark)
        return {key for key, mark in holders.items() if mark.decode().partition(" ")[2] != self._crawler}

    def hold_only(self, store: Store, keys: set[str]) -> None:
        _release(store, dict.fromkeys(self._held - keys, self._mark))
        self._held &= keys
        self.take(store, keys - self._held)

    def heartbeat(self, store: Store, now: float, *, claiming: bool) -> Peers:
        """Show that this process lives, and see who else does."""
        roster = before = _roster_in(store.get(MEMBERS, [ROSTER]))

        def change(found: Mapping[str, bytes], now: float) -> dict[str, bytes]:
            nonlocal roster, before
            before = _roster_in(found)
            roster = {name: member for name, member in before.items() if now - member.seen_at < LAPSE}
            goes_on = claiming and self._peers(roster).needs_claims
            roster[self._id] = Member(self._crawler, self._reuses, goes_on, now)
            return {ROSTER: msgspec.json.encode(roster)}

        me = roster.get(self._id)
        goes_on = claiming and self._peers(roster).needs_claims
        if me is None or me.claiming != goes_on or now - me.seen_at > RENEW_AFTER:
            store.update(MEMBERS, [ROSTER], change)
            if before.keys() != roster.keys():
                _release_orphans(store)
        return self._peers(roster)

    def leave(self, store: Store) -> None:
        def change(found: Mapping[str, bytes], now: float) -> dict[str, bytes]:
            others = {name: member for name, member in _roster_in(found).items() if name != self._id}
            return {ROSTER: msgspec.json.encode(others)}

        self.hold_only(store, set())
        store.update(MEMBERS, [ROSTER], change)

    def _peers(self, roster: Mapping[str, Member]) -> Peers:
        others = [member for member in roster.values() if member.crawler != self._crawler]
        return Peers(
            present=bool(others),
            needs_claims=any(self._reuses or member.reuses for member in others),
            ready=not self._reuses or all(member.claiming for member in others),
        )


def _roster_in(found: Mapping[str, bytes]) -> dict[str, Member]:
    return msgspec.json.decode(found.get(ROSTER, b"{}"), type=dict[str, Member])


def _release_orphans(store: Store) -> None:
    if claims := dict(store.scan(CLAIMS)):
        living = _roster_in(store.get(MEMBERS, [ROSTER]))
        _release(store, {key: mark for key, mark in claims.items() if mark.split()[0].decode() not in living})


def _release(store: Store, claims: Mapping[str, bytes]) -> None:
    if claims:
        store.update(
            CLAIMS, list(claims), lambda found, _: {key: None for key in found if found[key] == claims[key]}
        )
