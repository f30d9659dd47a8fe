"""The findings that show in one host's URLs, without a look at other hosts."""

from googlebotlike.policy.urlshapes import shape_of
from googlebotlike.report.figures import MB, byte_size
from googlebotlike.report.findings import Example, Findings
from googlebotlike.report.timeline import is_failure
from googlebotlike.store.records import Entry, HostState, Page

MOST_GROUPS = 1000  # on one host; a site can make up parameter names without end
KINDS_OF_MISSING = {"not_found": "broken_links", "soft_404": "soft_404s"}


class HostAudit:
    def __init__(self, findings: Findings, crawler: str, state: HostState) -> None:
        self._findings, self._crawler, self._traps = findings, crawler, state.traps
        self._groups: dict[tuple[str, str], Example] = {}

    def add(self, entry: Entry, state: str) -> None:
        page = entry.page
        if page.is_sitemap:
            return
        if state in KINDS_OF_MISSING:
            self._single(KINDS_OF_MISSING[state], entry, page.reason, fetches_that_gave(page, state))
        elif state == "duplicate":
            self._duplicate(entry)
        elif state == "trap":
            self._trap(page)
        elif state == "server_error" or (state == "indexed" and page.failing_since):
            failures = sum(is_failure(fetch.status) for fetch in page.fetches)
            self._single("server_errors", entry, page.reason, failures)
        if state in ("indexed", "noindex"):
            self._content(entry)

    def close(self) -> None:
        for (kind, _), example in self._groups.items():
            self._findings[kind].add(example, example.urls)

    def _content(self, entry: Entry) -> None:
        page = entry.page
        if page.shell and not page.rendering:
            self._grouped("needs_rendering", page, "its HTML is an empty shell")
        if page.size > 2 * MB:
            kind = "over_15_mb" if page.size >= 15 * MB else "over_2_mb"
            detail = f"cut off at {byte_size(page.size)}" if page.truncated else byte_size(page.size)
            self._findings[kind].add(Example(page.url, detail, self._crawler), page.size)

    def _duplicate(self, entry: Entry) -> None:
        page, wasted = entry.page, fetches_that_gave(entry.page, "duplicate")
        if names := _parameters_between(page.url, page.target):
            detail = f"it differs from its canonical only in {' and '.join(names)}"
            self._grouped("duplicate_parameters", page, detail).wasted_fetches += wasted
        else:
            self._single("duplicates", entry, page.reason, wasted)

    def _trap(self, page: Page) -> None:
        example = self._grouped("traps", page, page.reason)
        if example.urls == 1:
            # These URLs were refused. The waste is what it took to learn that.
            shape, patterns = shape_of(page.url, self._traps.sections), self._traps.patterns
            if record := patterns.get(shape.family) or patterns.get(shape.pattern):
                example.wasted_fetches = max(0, min(record.debt, record.fetched or record.debt))

    def _single(self, kind: str, entry: Entry, detail: str, wasted: int) -> None:
        example = Example(entry.page.url, detail, self._crawler, wasted_fetches=wasted)
        example.referrers = first_referrer(entry.page)
        self._findings[kind].add(example, entry.weight, entry.key)

    def _grouped(self, kind: str, page: Page, detail: str) -> Example:
        if (kind, detail) not in self._groups and len(self._groups) >= MOST_GROUPS:
            detail = "others"
        if (kind, detail) not in self._groups:
            self._groups[kind, detail] = Example(
                page.url, detail, self._crawler, urls=0, referrers=first_referrer(page)
            )
        self._groups[kind, detail].urls += 1
        return self._groups[kind, detail]


def fetches_that_gave(page: Page, state: str) -> int:
    return sum(fetch.result == state for fetch in page.fetches)


def first_referrer(page: Page) -> list[str]:
    return [page.referrer] if page.referrer else []


def _parameters_between(url: str, canonical: str) -> list[str]:
    """The names of the parameters in which two URLs differ, if they differ in nothing else."""
    (path, _, query), (other_path, _, other_query) = url.partition("?"), canonical.partition("?")
    differing = set(query.split("&")) ^ set(other_query.split("&")) if path == other_path else set()
    return sorted({f"“{pair.partition('=')[0][:40]}”" for pair in differing if pair})
