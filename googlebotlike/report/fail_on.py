"""Whether a report passes `--fail-on`."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from googlebotlike.report.kinds import SEVERITIES
from googlebotlike.report.model import Facts
from googlebotlike.urls import redact
from googlebotlike.wording import counted, printable

# These depend on other people's sites, some of which never let themselves be checked.
_SELDOM_WHOLE = ("broken_external_links", "broken_images", "hreflang_errors")


class Objection(NamedTuple):
    message: str
    fails: bool = True


def objections(facts: Facts, conditions: Collection[str]) -> Iterator[Objection]:
    """A condition is a kind of finding, or a severity, which takes in the graver ones."""
    mildest = max((rank for rank, severity in enumerate(SEVERITIES) if severity in conditions), default=-1)
    for finding in facts.findings:
        if finding.kind in conditions or SEVERITIES.index(finding.severity) <= mildest:
            first = finding.examples[0]
            example = printable(redact(f"{first.url} ({first.detail})" if first.detail else first.url))
            yield Objection(
                f"{finding.kind}: {finding.title}, {counted(finding.urls, 'URL')}, such as {example}"
            )
    # A severity passes over the checks that need asking for, but not over a crawl that fetched nothing.
    required = {*conditions, "site_down"} if mildest >= 0 else conditions
    for check in facts.checks:
        if check.kind in required and check.result == "not_run":
            yield Objection(f"{check.kind}: not checked. {check.note}")
        elif check.kind in required and check.result == "partial":
            yield Objection(
                f"{check.kind}: not checked in full. {check.note}", check.kind not in _SELDOM_WHOLE
            )
