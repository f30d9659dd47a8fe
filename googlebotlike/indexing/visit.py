"""One answer to one job, on its way to a verdict."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from scrapy import Request
from scrapy.http import Response

from googlebotlike.frontier.job import Job
from googlebotlike.page.model import Analysis, Link
from googlebotlike.policy.verdict import Event, PageState, Verdict
from googlebotlike.store.records import Document, Entry, Page


class Comparison(NamedTuple):
    change: str | None = None  # why the content must be delivered, if it must
    replaced: bool = False  # it has become another page altogether
    by_site: bool = True  # False where only our reading of it differs
    repeats: Event | None = None  # the last event, if that is only being delivered again
    edit: bytes = b""  # the lines that differ, packed
    look_again: bool = False  # only another fetch can tell an edit from noise
    presumed_noise: bool = False  # on the word of the host's other pages


@dataclass(slots=True, eq=False)
class Visit:
    job: Job
    request: Request
    response: Response | None
    verdict: Verdict
    from_public: bool = True  # of the address that answered
    analysis: Analysis | None = None  # None unless the answer is the page's own content
    as_served: Analysis | None = None  # the page before its scripts ran, if they did
    rendered: Response | None = None
    is_challenge: bool = False
    is_borrowed: bool = False  # its content comes through a temporary redirect, or did last time
    comparison: Comparison = field(default_factory=Comparison)
    version: int = 0  # a digest of what the spider itself counts as the page's content
    links: list[Link] = field(default_factory=list)  # on our hosts
    new_links: list[Link] = field(default_factory=list)  # those that are news to us
    due_by: float = math.inf
    events: list[Document] = field(default_factory=list)
    is_first: bool = field(init=False)

    def __post_init__(self) -> None:
        self.is_first = self.page.history is None

    @property
    def entry(self) -> Entry:
        return self.job.entry

    @property
    def page(self) -> Page:
        return self.job.entry.page

    @property
    def status(self) -> int:
        return self.response.status if self.response else 0

    @property
    def is_link(self) -> bool:
        """The crawl follows the page's links and redirects itself. Otherwise a spider asked for it."""
        return self.page.request is None


@dataclass(slots=True)
class PageResult:
    """What a callback finds in `response.meta["googlebotlike"]`."""

    state: PageState
    reason: str
    event: Event | None
    analysis: Analysis | None
    events: list[Document]  # with the `gone` of any page that this one displaces
