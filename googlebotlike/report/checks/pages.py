"""The findings that show in a URL's own record."""

from statistics import median_low

from googlebotlike.policy.urlshapes import shape_of
from googlebotlike.report.figures import MB, byte_size, milliseconds
from googlebotlike.report.findings import Findings
from googlebotlike.report.table import GOOD, Url
from googlebotlike.report.timeline import is_failure
from googlebotlike.store.listing import HostFacts
from googlebotlike.store.records import Page

SLOW = 1000  # milliseconds


class PageChecks:
    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._traps_seen: set[tuple[str, str]] = set()

    def add(self, number: int, url: Url, page: Page, host: HostFacts) -> None:
        state, found = url.state, self._findings.found
        if state in GOOD or state == "noindex":
            self._content(number, page)
        if state == "soft_404":
            found["soft_404s"][number] = page.reason
        elif state == "duplicate":
            if names := _parameters_between(page.url, page.target):
                found["duplicate_parameters"][number] = f"it differs from its canonical only in {names}"
            else:
                found["duplicates"][number] = page.reason
        elif state == "trap":
            self._trap(number, page, host)
        elif state == "server_error" or (page.failing_since and state in GOOD):
            found["server_errors"][number] = page.reason
            url.wasted = sum(is_failure(fetch.status) for fetch in page.fetches)

    def _content(self, number: int, page: Page) -> None:
        found = self._findings.found
        if page.shell and not page.rendering:
            found["needs_rendering"][number] = "its HTML is an empty shell"
        if page.size > 2 * MB:
            kind = "over_15_mb" if page.size >= 15 * MB else "over_2_mb"
            found[kind][number] = f"{'cut off at ' * page.truncated}{byte_size(page.size)}"
        if page.fetches and page.fetches[-1].milliseconds > SLOW:
            usual = median_low(fetch.milliseconds for fetch in page.fetches)
            if usual > SLOW:
                found["slow_pages"][number] = f"it answers after {milliseconds(usual)}"

    def _trap(self, number: int, page: Page, host: HostFacts) -> None:
        self._findings.found["traps"][number] = page.reason
        if (host.host, page.reason) not in self._traps_seen:
            self._traps_seen.add((host.host, page.reason))
            # These URLs were refused. The waste is what it took to learn that.
            traps = host.state.traps
            shape = shape_of(page.url, traps.sections)
            if record := traps.patterns.get(shape.family) or traps.patterns.get(shape.pattern):
                self._findings.waste["traps"][number] = max(
                    0, min(record.debt, record.fetched or record.debt)
                )


def _parameters_between(url: str, canonical: str) -> str:
    """The names of the parameters in which two URLs differ, if they differ in nothing else."""
    (path, _, query), (other_path, _, other_query) = url.partition("?"), canonical.partition("?")
    differing = set(query.split("&")) ^ set(other_query.split("&")) if path == other_path else set()
    return " and ".join(sorted({f"“{pair.partition('=')[0][:40]}”" for pair in differing if pair}))
