"""The kinds of finding, and the tally of each."""

from msgspec import Struct

from googlebotlike.report.top import Top

EXAMPLES = 50

# Each has a title and advice. Among findings that waste equally little, the earlier comes first.
KINDS = {
    "broken_links": (
        "Broken links",
        "These URLs are linked or listed, but answer 404 or 410. Correct the links, or redirect the URL to its successor.",
    ),
    "server_errors": (
        "Server errors",
        "These URLs failed when last fetched. Crawlers slow down on a site that fails, and in time drop the pages.",
    ),
    "soft_404s": (
        "Soft 404s",
        "These pages say that nothing is there, but not with their status. Answer 404 or 410, so that crawlers stop asking.",
    ),
    "traps": (
        "Crawl traps",
        "These URL patterns have no end, and stopped giving anything new. Stop linking past the last real page, or disallow the pattern in robots.txt.",
    ),
    "duplicate_parameters": (
        "Duplicates by parameter",
        "These query parameters make a new URL for the same content. Link to the plain URL, and name it in rel=canonical.",
    ),
    "duplicates": (
        "Other duplicates",
        "These URLs have the content of another. Redirect them to it, or name it in rel=canonical.",
    ),
    "redirect_chains": (
        "Redirect chains",
        "Each hop costs a fetch, and crawlers give up after ten. Redirect in one step, and link to the last URL.",
    ),
    "googlebot_differences": (
        "Googlebot is told something else",
        "robots.txt or a robots tag treats Googlebot's token differently from this crawler's. For these URLs, Google's result will differ from ours.",
    ),
    "needs_rendering": (
        "Sites that need rendering",
        "These pages have next to no content until scripts run. Put the content in the HTML, or crawl with GOOGLEBOTLIKE_RENDER=auto to see it.",
    ),
    "device_differences": (
        "Mobile and desktop differ",
        "Google indexes the mobile version, so what only the desktop version has is lost to it.",
    ),
    "over_15_mb": (
        "Pages over 15 MB",
        "Google's crawlers stop reading at 15 MB. Move inline images, scripts and data to files of their own.",
    ),
    "over_2_mb": (
        "Pages over 2 MB",
        "Googlebot reads the first 2 MB of a page for Search. Text and links after that are not seen.",
    ),
    "sitemap_orphans": (
        "Sitemap URLs that nothing links to",
        "No crawled page has a followed link to these URLs, so they get little weight. Link to them, or drop them from the sitemap.",
    ),
}


class Example(Struct):
    url: str
    detail: str
    crawler: str
    urls: int = 1  # how many it stands for
    wasted_fetches: int = 0
    hops: list[str] = []
    referrers: list[str] = []
    referrer_count: int | None = None  # None where the link graph was not asked


class Finding(Struct):
    kind: str
    title: str
    advice: str
    urls: int
    wasted_fetches: int
    examples: list[Example]
    examples_left_out: int


class Tally:
    def __init__(self) -> None:
        self.urls = self.wasted = 0
        self.examples: Top[tuple[int, Example]] = Top(EXAMPLES)

    def add(self, example: Example, importance: float, key: int = 0) -> None:
        """With its page's key, the example gets its referrers from the link graph."""
        self.urls += example.urls
        self.wasted += example.wasted_fetches
        self.examples.offer((key, example), example.wasted_fetches, importance)

    def count_unseen(self, urls: int) -> None:
        """For those that were not even read as examples."""
        self.urls += urls
        self.examples.count += urls


class Findings(dict[str, Tally]):
    def __init__(self) -> None:
        super().__init__({kind: Tally() for kind in KINDS})

    def awaiting_referrers(self, crawler: str) -> dict[int, Example]:
        kept = (pair for tally in self.values() for pair in tally.examples.best_first())
        return {key: example for key, example in kept if key and example.crawler == crawler}

    def ranked(self) -> list[Finding]:
        findings = []
        for kind, tally in self.items():
            if examples := [example for _, example in tally.examples.best_first()]:
                left_out = tally.examples.count - len(examples)
                findings.append(Finding(kind, *KINDS[kind], tally.urls, tally.wasted, examples, left_out))
        return sorted(findings, key=lambda finding: -finding.wasted_fetches)
