"""When a host's condition is worth an alert, and when it is over. No I/O and no clock."""

import math
from dataclasses import dataclass

from msgspec import Struct, structs

ERRORS, ROBOTS_UNREACHABLE = "errors", "robots_unreachable"
PATIENCE = {ERRORS: 30.0, ROBOTS_UNREACHABLE: 30.0}  # the other kinds are confirmed before they are reported
CALM = 300.0  # trouble that returns sooner is the same incident
WINDOW, SPIKE, ALL_CLEAR = 50, 10, 20  # answers kept, failures among them, and good ones in a row


class Incident(Struct, omit_defaults=True):
    active: bool = False
    changed_at: float = 0.0
    lasted: float = 0.0  # in its earlier bouts
    announced: bool = False
    detail: str = ""


class Alert(Struct):
    host: str
    kind: str
    active: bool
    detail: str
    at: float


def observe(incident: Incident | None, active: bool, detail: str, now: float) -> Incident | None:
    if incident is None:
        return Incident(True, now, detail=detail) if active else None
    if active == incident.active:
        return structs.replace(incident, detail=detail)
    lasted = incident.lasted + (0 if active else now - incident.changed_at)
    return Incident(active, now, lasted, incident.announced, detail)


def due_at(incident: Incident, kind: str, scale: float) -> float:
    """When it is announced, or closed, if nothing changes. Short revisit tiers scale the waits down."""
    if not incident.active:
        return incident.changed_at + CALM * scale
    if incident.announced:
        return math.inf
    return incident.changed_at + PATIENCE.get(kind, 0.0) * scale - incident.lasted


@dataclass(slots=True)
class ErrorWatch:
    """One host's recent answers. It is in trouble while they fail in a row, or too many of them fail."""

    failures: int = 0  # a bit for each answer, the latest lowest
    in_a_row: bool = False
    spiking: bool = False

    @property
    def troubled(self) -> bool:
        return self.in_a_row or self.spiking

    def note(self, failed: bool) -> None:
        if failed and self.in_a_row:
            return  # an outage is over with its first good answer, so it must not fill the window
        self.failures = (self.failures << 1 | failed) % (1 << WINDOW)
        if self.failures % (1 << ALL_CLEAR) == 0:
            self.failures, self.spiking = 0, False
        self.spiking |= self.failures.bit_count() >= SPIKE
        self.in_a_row &= failed
