"""What is known of a document after its one parse."""

from typing import Any, Literal

from msgspec import Struct

# Raised whenever an unchanged page would be read differently. 0 stands for release 0.1.0.
EXTRACTOR_VERSION = 1


class Options(Struct, array_like=True, frozen=True):
    """What a user's settings, and the rest of the site, say about how to read a page."""

    markdown: bool = False
    content: str = ""  # a CSS selector for the main content; a page where it finds nothing is read as usual
    remove: tuple[str, ...] = ()  # CSS selectors for what is no part of the text
    ignore: tuple[str, ...] = ()  # "noindex" or "nofollow"
    template: tuple[int, ...] = ()  # hashes of the blocks that the host repeats on most of its pages


DEFAULT_OPTIONS = Options()


class Link(Struct, array_like=True, gc=False):
    url: str
    host: str
    key: int
    weight: float  # the chance that a reader follows this link; a page's weights sum to 1
    text: str = ""  # of the mention that weighs most, cut short


class Directives(Struct, array_like=True, frozen=True):
    """What robots meta tags and X-Robots-Tag headers add up to for one crawler."""

    noindex: bool = False
    nofollow: bool = False
    nosnippet: bool = False
    max_snippet: int | None = None
    unavailable_after: float | None = None

    @property
    def words(self) -> str:
        words = [name for name in ("noindex", "nofollow", "nosnippet") if getattr(self, name)]
        if self.max_snippet is not None:
            words.append(f"max-snippet:{self.max_snippet}")
        return ", ".join(words)


class Refresh(Struct, array_like=True):
    delay: float
    url: str


class Analysis(Struct, array_like=True):
    title: str = ""
    heading: str = ""  # the first heading of the main content
    text: str = ""  # the main content, one block to a line
    links: list[Link] = []  # those that may be followed, once each, without the page itself
    bad_links: int = 0
    directives: Directives = Directives()
    googlebot_directives: Directives = Directives()  # what Googlebot's own token would get
    canonical: str | None = None
    refresh: Refresh | None = None
    digest: int = 0  # of the exact title, text and evidence
    sketch: bytes = b""  # for estimating how much two texts overlap
    bands: list[int] = []  # keys of which near-duplicates very likely share one
    media: bool = False  # the main content is short, and has images, videos, frames or the like
    shell: bool = False  # next to no content, and scripts that would supply it
    evidence: str = ""  # what change detection needs beside the text: see `evidence.blocks_of`
    text_digest: int = 0  # of the title and text alone: copies of a page at other URLs link elsewhere
    audit: bytes = b""  # for the report: see `audit.Audit`; empty unless the document is HTML
    kinds: str = ""  # an `evidence.BlockKind` for each line of the text
    markdown: str = ""  # only if the options ask for it
    content_type: str = ""  # without its parameters
    language: str | None = None
    description: str | None = None
    published: str | None = None  # in ISO 8601
    modified: str | None = None
    structured_data: list[dict[str, Any]] = []  # the page's JSON-LD
    kind: Literal["content", "listing"] = "content"
    feeds: list[str] = []  # the RSS and Atom feeds that the page announces
    outskirts: list[int] = []  # hashes of the blocks from which the host's template is learned
    # The lines of the text that are in that template. Only items lack them, so no verdict depends on it.
    template_lines: list[int] = []


class PageTooComplex(ValueError):
    """The page is past a stated limit, which the message names."""
