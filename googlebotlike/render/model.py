"""What goes into a rendering, and what comes out."""

from dataclasses import dataclass, field

from msgspec import Struct
from scrapy.http import Response

from googlebotlike.page.model import Analysis
from googlebotlike.policy.rendering import Gap


class ResourceRequest(Struct, frozen=True):
    """A request that a page makes."""

    url: str
    kind: str  # script, stylesheet, xhr or fetch
    method: str
    headers: dict[str, str]
    body: bytes


class ResourceResponse(Struct, frozen=True):
    status: int
    headers: dict[str, str]  # by lower-case name; several cookies are a line each
    body: bytes


class ResourceUnavailable(Exception):
    """A resource cannot be had. The message says why."""


class Withheld(ResourceUnavailable):
    """By our own rules or limits, so that asking again would not help."""


class TryLater(Exception):
    """The page's own host is paused or has just failed, so its rendering has to wait."""


class NotRendered(Exception):
    """The message says why."""


@dataclass(slots=True)
class Snapshot:
    html: str = ""
    moved_to: str = ""  # where a script sent the visitor
    gaps: dict[int, Gap] = field(default_factory=dict)


@dataclass(slots=True)
class Rendering:
    response: Response  # with the rendered HTML as its body
    analysis: Analysis
    moved_to: str
    gaps: list[Gap]


def headers_of(response: Response) -> dict[str, str]:
    """Those that hold for the decoded body."""
    return {
        name: (b"\n" if name == "set-cookie" else b", ").join(values).decode("latin-1")
        for raw, values in response.headers.items()
        if (name := raw.decode("latin-1").lower()) not in _OF_THE_TRANSFER
    }


_OF_THE_TRANSFER = ("content-length", "content-encoding", "transfer-encoding", "connection", "alt-svc")
