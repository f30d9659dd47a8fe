"""What the store keeps about each URL and each host."""

from enum import IntEnum
from typing import Any

import msgspec
from msgspec import Struct, field

from googlebotlike.page.model import Options
from googlebotlike.policy.blocks import SuspectedBlock
from googlebotlike.policy.budget import Budget
from googlebotlike.policy.host_template import HostTemplate
from googlebotlike.policy.lastmod import Honesty
from googlebotlike.policy.noise import HostNoise, PageNoise
from googlebotlike.policy.parameters import Parameters
from googlebotlike.policy.recrawl import History, HostChanges
from googlebotlike.policy.rendering import Scripted, Templates
from googlebotlike.policy.traps import Traps
from googlebotlike.policy.validators import Trust
from googlebotlike.policy.verdict import Event, PageState
from googlebotlike.policy.waste import Waste
from googlebotlike.urls import hostname_of
from googlebotlike.wording import iso_time
from googlebotlike.zstandard import zstd


class Lane(IntEnum):
    """Which of its host's queues a URL is in. Each is ordered by rank, lowest first."""

    NONE = 0
    DISCOVERY = 1  # ranked by falling priority
    REFRESH = 2  # ranked by the time it falls due
    TAKEN = 3  # in a worker's hands; whoever leases the host next takes these over
    OUT_OF_SCOPE = 4  # back in when a run's scope changes
    GUESSED = 5  # a trap, a redundant variant or waste; back in if the guess proves wrong
    RENDER = 6  # fetched, and waiting for the browser; ranked by arrival


FIRST = -1e9  # a rank ahead of all others
RECURRING, ONE_OFF = "request", "one-off request"  # the sources of a project's own requests
ANNOUNCED = "feed"  # the source of an RSS or Atom feed that a page names
TOO_MANY_REDIRECTS = "too many redirects"  # starts the reason of such a page


class Fetch(Struct, array_like=True):
    at: float
    status: int  # 0 when no answer came
    milliseconds: int
    size: int
    result: str


class Page(Struct, omit_defaults=True):
    url: str
    state: PageState = PageState.QUEUED
    reason: str = ""

    source: str = "link"  # or seed, submitted, sitemap, redirect, canonical, views, request
    referrer: str = ""
    depth: int = 0
    via: list[str] = []  # the permanent redirects, or sitemap indexes, that led here
    from_public: bool = False  # so it may not lead to a private address
    is_sitemap: bool = False
    request: str | None = None  # a project's own request, encoded
    request_priority: int = 0
    repeats_start: bool = False  # a start URL again, for another callback; the index has the other entry
    bias: float = 0.0  # what Request.priority or a scorer adds to its priority

    fetches: list[Fetch] = []  # the last few
    failing_since: float | None = None
    content_type: str = ""
    size: int = 0  # uncompressed bytes of its last full answer
    truncated: bool = False
    shell: bool = False  # its HTML has next to no content until scripts run
    rendering: str = ""  # why it was rendered or not, or why that failed
    scripted: Scripted | None = None  # None unless it was last read with rendering on
    etag: str = ""
    last_modified: str = ""
    not_modified: int = 0  # 304s in a row
    digest: int = 0
    noise: PageNoise | None = None  # its parts that differ from fetch to fetch
    cluster: int = 0  # equal for a page and its duplicates
    extractor: int = 0  # the version that read it
    version: int = 0  # a digest of what the spider itself counts as the page's content
    links_digest: int = 0
    audit_digest: int = 0  # of its audit record, or for a sitemap of its list
    fingerprints: list[str] = []  # by which its duplicates find it
    through_redirect: bool = False  # its content came by a temporary redirect
    final_url: str = ""  # where that led
    directives: str = ""
    googlebot_directives: str = ""
    unavailable_after: float | None = None
    declared_canonical: str = ""
    target: str = ""  # where it redirects, or the canonical chosen in its place

    redirected_to: bool = False  # a permanent redirect leads here
    in_sitemap: bool = False
    listed_at: float = 0.0  # when a sitemap last listed it, to within a week
    lastmod: float | None = None
    lastmod_moved: bool = False  # since the last fetch

    held: str = ""  # the turn whose event the brake holds back
    recheck: bool = False  # another page may be its canonical now
    redeliver: bool = False  # the next visit delivers it, changed or not

    history: History | None = None
    tier: float | None = None
    due: float | None = None
    why_due: str = ""

    @property
    def is_indexed(self) -> bool:
        # Release 0.1.0 called a project's indexed pages "fetched".
        return self.state is PageState.INDEXED or (self.state is PageState.FETCHED and self.digest != 0)

    @property
    def is_start(self) -> bool:
        """A seed, or a project's start request."""
        return self.depth == 0 if self.request is None else not self.referrer


class Entry(Struct, array_like=True):
    host: str
    key: int
    lane: Lane
    rank: float
    weight: float  # importance; 1 is an average page
    page: Page

    @property
    def priority(self) -> float:
        return self.weight + self.page.bias

    @property
    def ref(self) -> tuple[str, int]:
        return self.host, self.key

    @property
    def site(self) -> str:
        return site_of(self.host)

    @property
    def fingerprint_keys(self) -> list[str]:
        """A page's fingerprints name their site only where its content came from another."""
        return [key if " " in key else f"{self.site} {key}" for key in self.page.fingerprints]

    @property
    def name(self) -> str:
        """Its key in the record spaces that hold something for each page."""
        return name_of(self.host, self.key)


def site_of(host: str) -> str:
    """Duplicates are looked for within this."""
    return hostname_of(host).removeprefix("www.")


def name_of(host: str, key: int) -> str:
    return f"{host} {key}"


def split_name(name: str) -> tuple[str, int]:
    host, _, key = name.rpartition(" ")
    return host, int(key)


class HostState(Struct):
    """One crawler's knowledge of a host. Only the holder of the host's lease writes it."""

    budget: Budget = field(default_factory=Budget)
    changes: HostChanges = field(default_factory=HostChanges)
    traps: Traps = field(default_factory=Traps)
    parameters: Parameters = field(default_factory=Parameters)
    waste: Waste = field(default_factory=Waste)
    honesty: Honesty = field(default_factory=Honesty)
    noise: HostNoise = field(default_factory=HostNoise)
    templates: Templates = {}
    block: SuspectedBlock | None = None
    repeated: HostTemplate = field(default_factory=HostTemplate)
    validators: Trust = Trust.UNPROVEN
    canaries: dict[int, str] = field(
        default={}, name="witnesses"
    )  # a fair sample of its indexed pages, by key
    newest: list[tuple[float, str]] = []  # the last few pages that were new, and when
    cookie_sources: dict[int, dict[int, int]] = {}  # by digests of a jar and a cookie's name: the page's key
    mean_weight: float = 1.0
    last_good: float = 0.0


class RunSettings(Struct):
    """What the crawler's last run was set to, for the commands that explain it."""

    tokens: tuple[str, ...] = ("gblike",)
    user_agent: str = ""
    crawler_class: str = "common"
    start_rate: float = 1.0
    max_rate: float = 5.0
    max_bytes: int = 15 * 1024 * 1024
    robots_ttl: float = 86400.0
    tiers: tuple[float, ...] = ()
    obeys_robots: bool = True
    host_rates: dict[str, float] = {}
    site_rates: dict[str, float] = {}  # in the place of max_rate, by host
    download_delay: float = 0.0
    min_priority: float | None = None
    continuous: bool = False
    follows_links: bool | None = None  # the crawl finds pages itself, as `site` does; None if not known
    markdown: bool = False
    page_options: dict[str, Options] = {}  # by the URL of a site's folder; "" has those for all other pages
    own_requests: bool = False  # the spider makes requests, which are keyed by fingerprint


# Keys among a crawler's notes.
RUN_SETTINGS = "settings"
COMMANDS = "commands"
PROBLEMS = "problems"  # what is wrong with the present run, or made the last one fail
CLOCK = "clock"  # the latest time at which a worker was running

FORGOTTEN = b"forget"  # in the place of a worker, on the mark of an undelivered page


class Commands(Struct):
    """What users have asked for lately, for the workers that were running at the time."""

    resumed: dict[str, tuple[float, bool]] = {}  # by host: when, and whether held events were accepted
    forgotten_at: float = 0.0


class Document(Struct, omit_defaults=True):
    """An item of the site spider: one event in a page's life."""

    url: str
    event: str
    status: int
    title: str
    text: str
    truncated: bool
    fetched_at: str
    reason: str
    final_url: str
    content_type: str | None = None
    language: str | None = None
    description: str | None = None
    published: str | None = None
    modified: str | None = None
    structured_data: list[dict[str, Any]] = []
    kind: str | None = None
    markdown: str = ""
    template_lines: list[int] = []  # of the text, which the item lacks
    kinds: str = ""  # of the text's lines, from which an export can make Markdown


def gone(url: str, status: int, reason: str, successor: str, now: float) -> Document:
    return Document(url, Event.GONE.value, status, "", "", False, iso_time(now), reason, successor or url)


def pack(document: Document) -> bytes:
    return zstd.compress(msgspec.json.encode(document), level=1)


def unpack(packed: bytes) -> Document:
    return msgspec.json.decode(zstd.decompress(packed), type=Document)


def pack_evidence(evidence: str) -> bytes:
    return zstd.compress(evidence.encode(), level=1)


def unpack_evidence(packed: bytes | None) -> str:
    return zstd.decompress(packed).decode() if packed else ""


# Record spaces that all crawlers share.
ROBOTS = "robots"  # origin: RobotsFile
PACE = "pace"  # host: Pace, and "@" + address: Server
PROBES = "probes"  # origin: Probes


class Spaces:
    """The names of one crawler's record spaces."""

    def __init__(self, crawler: str) -> None:
        self.hosts = f"{crawler}/hosts"  # host: HostState
        self.documents = f"{crawler}/documents"  # page: the last Document delivered, packed
        self.evidence = f"{crawler}/evidence"  # page: what change detection needs beside that Document's text
        self.undelivered = f"{crawler}/undelivered"  # page: the worker whose feed is not yet safe
        self.unrendered = f"{crawler}/held"  # page: its fetched document, until it has been rendered
        self.links = f"{crawler}/links"  # page: its outlinks, packed
        self.content = f"{crawler}/content"  # fingerprint: the canonical page with that content
        self.alternates = f"{crawler}/twins"  # page: some of its duplicates
        self.views = f"{crawler}/views"  # page: imported views
        self.popularity = f"{crawler}/popularity"  # host: its importance beside other hosts
        self.devices = f"{crawler}/devices"  # page: how its desktop version differs
        self.audits = f"{crawler}/audits"  # page: its Audit, packed
        self.edits = f"{crawler}/edits"  # page: the lines of its last change, packed
        self.listed = f"{crawler}/listed"  # sitemap: the keys of the pages that it lists
        self.findings = f"{crawler}/findings"  # time: the report's findings then
        self.of_a_page = (
            self.evidence,
            self.unrendered,
            self.links,
            self.alternates,
            self.views,
            self.devices,
            self.audits,
            self.edits,
            self.listed,
        )
        self.scopes = f"{crawler}/scopes"  # host: the scope in which it was last crawled
        self.notes = f"{crawler}/notes"  # single facts, such as when pages were last ranked
