"""Incidents and unsent mail in the store, so that each alert goes out once. It runs on the store's thread."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct, structs

from googlebotlike.extensions.alerts.incidents import (
    ERRORS,
    ROBOTS_UNREACHABLE,
    Alert,
    Incident,
    due_at,
    observe,
)
from googlebotlike.store.base import Store
from googlebotlike.urls import digest

OUTBOX = "outbox"
MOST_UNSENT = 2000
LETTERS_AT_ONCE = 20
SENDING_TIME = 120.0  # after which the sender is taken for dead
LOOK_AGAIN = 5.0


class Condition(NamedTuple):
    host: str
    kind: str

    @property
    def key(self) -> str:
        return f"{self.host} {self.kind}"


class Observation(NamedTuple):
    condition: Condition
    active: bool
    detail: str


class PendingMail(Struct):
    alerts: list[Alert] = []
    taken_until: float = 0.0


class AlertState:
    def __init__(self, recipients: Sequence[str], scale: float) -> None:
        # A crawler that tells other people, or nobody, must not use up these people's alert.
        self._space = f"alerts {digest(' '.join(sorted(recipients)).lower().encode()):x}"
        self._mails, self._scale = bool(recipients), scale

    def incidents(self, store: Store) -> dict[Condition, Incident]:
        return {
            Condition(*key.rsplit(" ", 1)): msgspec.json.decode(value, type=Incident)
            for key, value in store.scan(self._space)
            if key != OUTBOX
        }

    def update(
        self,
        store: Store,
        reports: Sequence[Observation],
        due: Collection[Condition],
        forced: Collection[Condition],
    ) -> tuple[list[Alert], dict[Condition, float]]:
        """Returns the alerts that this call raised, and when to look at each condition again."""
        conditions = dict.fromkeys([*(report.condition for report in reports), *due, *forced])
        causes = [Condition(host, ROBOTS_UNREACHABLE) for host, kind in conditions if kind == ERRORS]
        alerts: list[Alert] = []
        next_looks: dict[Condition, float] = {}

        def change(found: Mapping[str, bytes], now: float) -> dict[str, bytes | None]:
            alerts.clear()
            known = {
                condition: msgspec.json.decode(found.get(condition.key, b"null"), type=Incident | None)
                for condition in (*conditions, *causes)
            }
            for condition, active, detail in reports:
                known[condition] = observe(known[condition], active, detail, now)
            writes: dict[str, bytes | None] = {}
            for condition in conditions:
                host, kind = condition
                incident, cause = known[condition], known.get(Condition(host, ROBOTS_UNREACHABLE))
                # Failures to fetch robots.txt are one incident, not two.
                explained = kind == ERRORS and cause and cause.active
                if incident and (condition in forced or due_at(incident, kind, self._scale) <= now):
                    if incident.active != incident.announced and not (explained and incident.active):
                        alerts.append(Alert(host, kind, incident.active, incident.detail, now))
                        incident = structs.replace(incident, announced=incident.active)
                    incident = incident if incident.active else None
                at = due_at(incident, kind, self._scale) if incident else math.inf
                next_looks[condition] = at if at > now else now + LOOK_AGAIN
                writes[condition.key] = msgspec.json.encode(incident) if incident else None
            if alerts and self._mails:
                outbox = _outbox_in(found)
                outbox.alerts = [*outbox.alerts, *alerts][-MOST_UNSENT:]
                writes[OUTBOX] = msgspec.json.encode(outbox)
            return writes

        store.update(self._space, [OUTBOX, *{condition.key for condition in (*conditions, *causes)}], change)
        return alerts, next_looks

    def take_mail(self, store: Store) -> list[Alert]:
        """The next alerts to send, unless another process is sending."""
        taken: list[Alert] = []

        def change(found: Mapping[str, bytes], now: float) -> dict[str, bytes]:
            outbox = _outbox_in(found)
            taken[:] = outbox.alerts[:LETTERS_AT_ONCE] if outbox.taken_until <= now else []
            return (
                {OUTBOX: msgspec.json.encode(PendingMail(outbox.alerts, now + SENDING_TIME))} if taken else {}
            )

        store.update(self._space, [OUTBOX], change)
        return taken

    def return_mail(self, store: Store, sent: Sequence[Alert]) -> None:
        def change(found: Mapping[str, bytes], now: float) -> dict[str, bytes | None]:
            left = [alert for alert in _outbox_in(found).alerts if alert not in sent]
            return {OUTBOX: msgspec.json.encode(PendingMail(left)) if left else None}

        store.update(self._space, [OUTBOX], change)


def _outbox_in(found: Mapping[str, bytes]) -> PendingMail:
    return msgspec.json.decode(found.get(OUTBOX, b"{}"), type=PendingMail)
