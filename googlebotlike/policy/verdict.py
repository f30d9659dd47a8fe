"""What one answer says about its URL, and what that does to the page's place in the index.

The crawl, for any spider, and `inspect --live` all judge by these functions.
"""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from googlebotlike.page.documents.formats import READABLE_TYPES
from googlebotlike.page.model import Analysis, Directives
from googlebotlike.policy.pace import is_passing_fault
from googlebotlike.urls import Target, locate

REDIRECTS = (301, 302, 303, 307, 308)
PERMANENT = (301, 308)
LONGEST_REFRESH = 30.0  # a page that moves on later than this is meant to be read


class PageState(StrEnum):
    QUEUED = auto()
    INDEXED = auto()
    FETCHED = auto()  # a project's request that is answered once, and not kept fresh
    SITEMAP = auto()
    BLOCKED_BY_ROBOTS = auto()
    NOINDEX = auto()
    FOLLOW_ONLY = auto()  # the user wants its links, but not its content
    NOT_FOUND = auto()
    SOFT_404 = auto()
    FORBIDDEN = auto()
    CLIENT_ERROR = auto()
    REDIRECT = auto()
    DUPLICATE = auto()
    UNSUPPORTED_TYPE = auto()
    UNREADABLE = auto()
    PRIVATE_ADDRESS = auto()
    TRAP = auto()
    LOW_VALUE = auto()  # URLs like it have given nothing
    OUT_OF_SCOPE = auto()
    SERVER_ERROR = auto()
    ERROR = auto()  # ours
    GIVEN_UP = auto()
    IGNORED = auto()  # by one of the project's middlewares


class Evidence(Enum):
    CONTENT = auto()  # the site gave a page to index
    ABSENCE = auto()  # the site showed that there is none
    NONE = auto()  # a fault, or a choice of ours, which says nothing about the page


class Event(StrEnum):
    NEW = auto()
    CHANGED = auto()
    GONE = auto()


_NO_EVIDENCE = ("trap", "low_value", "out_of_scope", "server_error", "error", "given_up", "ignored")
EVIDENCE = (
    dict.fromkeys(PageState, Evidence.ABSENCE)
    | {PageState(state): Evidence.NONE for state in _NO_EVIDENCE}
    | {PageState.INDEXED: Evidence.CONTENT}
)
# (the page is indexed, the evidence): (the page takes the verdict's state, the event).
# CHANGED stands only if the content differs.
TRANSITIONS: dict[tuple[bool, Evidence], tuple[bool, Event | None]] = {
    (False, Evidence.CONTENT): (True, Event.NEW),
    (False, Evidence.ABSENCE): (True, None),
    (False, Evidence.NONE): (True, None),
    (True, Evidence.CONTENT): (True, Event.CHANGED),
    (True, Evidence.ABSENCE): (True, Event.GONE),
    (True, Evidence.NONE): (False, None),
}


class Verdict(NamedTuple):
    state: PageState
    reason: str
    target: Target | None = None  # where it redirects, or the page that it is a duplicate of
    permanent: bool = False

    @property
    def evidence(self) -> Evidence:
        return EVIDENCE[self.state]


@dataclass(slots=True)
class FetchResult:
    """The facts about a response that its verdict rests on."""

    url: str
    status: int
    location: Target | None = None
    media_type: str = ""
    analysis: Analysis | None = None  # None unless it is a 2xx that was read
    unreadable: str = ""  # the limit that kept it from being read
    soft_404: str = ""  # the evidence
    challenge: str = ""  # how it shows itself to be a bot challenge


def judge(result: FetchResult, now: float, *, obey_noindex: bool = True) -> Verdict:
    status, analysis = result.status, result.analysis
    if result.challenge and not is_passing_fault(status):
        return Verdict(PageState.FORBIDDEN, f"HTTP {status}: {result.challenge}")
    if result.soft_404:
        return Verdict(PageState.SOFT_404, result.soft_404)
    if status in REDIRECTS:
        lacking = "" if result.location else " without a usable http or https Location"
        return Verdict(PageState.REDIRECT, f"HTTP {status}{lacking}", result.location, status in PERMANENT)
    if not 200 <= status < 300:
        return Verdict(state_of_status(status), f"HTTP {status}")
    if result.unreadable:
        return Verdict(PageState.UNREADABLE, result.unreadable)
    if analysis is None:
        # Under a type that we read, or a generic one, it is the bytes that decide.
        what = "the format of its bytes" if result.media_type in READABLE_TYPES else result.media_type
        return Verdict(PageState.UNSUPPORTED_TYPE, f"{what} is not indexed")
    if analysis.refresh and (target := refresh_target(result.url, analysis)):
        return Verdict(PageState.REDIRECT, "a meta refresh", target, analysis.refresh.delay == 0)
    return judge_directives(analysis.directives if obey_noindex else Directives(), status, now)


def judge_directives(directives: Directives, status: int, now: float) -> Verdict:
    """For content that could be indexed, or a 304 that stands for it."""
    if directives.noindex:
        return Verdict(PageState.NOINDEX, "a robots meta tag or X-Robots-Tag says noindex")
    if directives.unavailable_after is not None and directives.unavailable_after <= now:
        return Verdict(PageState.NOINDEX, "its unavailable_after date has passed")
    return Verdict(PageState.INDEXED, f"HTTP {status}")


def state_of_status(status: int) -> PageState:
    """For a status that brings no page."""
    if status in (404, 410):
        return PageState.NOT_FOUND
    if status in (401, 403):
        return PageState.FORBIDDEN
    if is_passing_fault(status):
        return PageState.SERVER_ERROR
    return PageState.REDIRECT if 300 <= status < 400 else PageState.CLIENT_ERROR


def refresh_target(url: str, analysis: Analysis) -> Target | None:
    if (refresh := analysis.refresh) and refresh.delay <= LONGEST_REFRESH:
        target = locate(refresh.url)
        if target.key != locate(url).key:
            return target
    return None
