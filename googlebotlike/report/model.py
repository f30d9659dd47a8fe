"""The facts of a report, as its JSON has them."""

from typing import Literal

from msgspec import Struct

from googlebotlike.report.health import Host
from googlebotlike.report.kinds import Severity
from googlebotlike.report.states import State
from googlebotlike.report.timeline import Traffic


class Example(Struct):
    url: str
    detail: str
    crawler: str
    urls: int = 1  # how many it stands for
    wasted_fetches: int = 0
    hops: list[str] = []
    referrers: list[str] = []
    referrer_count: int | None = None  # None where the link graph was not asked
    alike: list[str] = []  # a few of the others that it stands for
    is_new: bool = False


class Finding(Struct):
    kind: str
    title: str
    advice: str
    urls: int
    wasted_fetches: int
    examples: list[Example]
    examples_left_out: int
    severity: Severity
    remedy: str
    new: int | None  # of its URLs; None with nothing to compare


class CheckResult(Struct):
    kind: str
    title: str
    result: Literal["found", "clean", "partial", "not_run"]
    note: str


class PageChange(Struct):
    url: str
    event: str
    title: str
    reason: str
    removed: list[str] = []  # the lines of its last change
    added: list[str] = []
    more_lines: int = 0


class FindingChange(Struct):
    kind: str
    title: str
    new: int
    fixed: int


class Changes(Struct):
    since: int | None  # None with nothing to compare
    is_last_run: bool
    new: int
    changed: int
    gone: int
    pages: list[PageChange]  # the most important of each event
    findings_compared_at: int | None
    findings: list[FindingChange]
    notes: list[str]


class Tier(Struct):
    seconds: float
    urls: int


class GooglebotVisits(Struct):
    """What an access log shows of the real Googlebot."""

    origin: str
    first_day: str | None
    last_day: str | None
    hits: int
    fake_hits: int
    unverified_hits: int
    unreadable_lines: int
    pages_fetched: int = 0  # of the origin's indexed pages
    pages: int = 0
    hits_by_state: dict[str, int] = {}


class Facts(Struct):
    made_at: int
    crawlers: list[str]
    largest_host: str
    urls: int
    findings: list[Finding]
    notes: list[str]
    states: list[State]
    tiers: list[Tier]
    traffic: Traffic | None
    host_count: int
    host_conditions: dict[str, int]
    hosts: list[Host]
    checks: list[CheckResult]
    changes: Changes
    click_depths: dict[str, int]  # the indexed pages at each
    googlebot: GooglebotVisits | None
