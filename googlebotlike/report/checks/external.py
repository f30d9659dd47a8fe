"""The links to other sites and the images, which the crawl itself never fetches."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import chain
from typing import Literal, NamedTuple

from googlebotlike.page.audit import unpack_audit
from googlebotlike.report.survey import Survey
from googlebotlike.report.table import GOOD, WAITING
from googlebotlike.wording import counted

MOST_CHECKED = 10_000
LINKS, IMAGES = "broken_external_links", "broken_images"
_LIKE = "missing_titles"  # a check that needs the same records
_UNFETCHED = (*WAITING, "out_of_scope", "trap", "low_value", "blocked_by_robots", "unknown", "external")


class LinkResult(NamedTuple):
    verdict: Literal["sound", "broken", "silent", "unverified"]
    detail: str


# Takes URLs, each with the hosts of the pages that name it. It may leave some out.
Checker = Callable[[dict[str, set[str]]], dict[str, LinkResult]]


def check_external(surveys: list[Survey], check: Checker) -> None:
    named = [_named(survey) for survey in surveys]
    mentions: Counter[str] = Counter()
    hosts: defaultdict[str, set[str]] = defaultdict(set)
    for survey, by_kind in zip(surveys, named, strict=True):
        for url, pages in chain(by_kind[LINKS].items(), by_kind[IMAGES].items()):
            mentions[url] += len(pages)
            hosts[url].update(survey.table.urls[page].host for page in pages)
    results = check({url: hosts[url] for url, _ in mentions.most_common(MOST_CHECKED)})
    # With no word from any other site, the fault is more likely our own network's.
    ours = {host.host for survey in surveys for host in survey.hosts}
    is_online = any(
        result.detail.startswith("HTTP") and url.split("/")[2] not in ours for url, result in results.items()
    )
    for survey, by_kind in zip(surveys, named, strict=True):
        if why := survey.findings.not_run.get(_LIKE):
            survey.findings.not_run |= dict.fromkeys(by_kind, why)
        else:
            _apply(survey, by_kind, results, is_online=is_online)


def _apply(
    survey: Survey, named: dict[str, dict[str, list[int]]], results: dict[str, LinkResult], *, is_online: bool
) -> None:
    table, findings = survey.table, survey.findings
    for kind, by_url in named.items():
        del findings.not_run[kind]
        unverified: Counter[str] = Counter()
        for url, sources in by_url.items():
            verdict, detail = results.get(url) or LinkResult(
                "unverified", "past the limit of URLs or of time"
            )
            if url in results:
                number = table.adopt(url, "external", detail)
                survey.graph.unstored.setdefault(number, []).extend(sources)
                if verdict == "broken" or (verdict == "silent" and is_online):
                    findings.found[kind][number] = detail
                    continue
            if verdict != "sound":
                unverified[detail.partition(",")[0][:80]] += 1
        findings.rank[kind] = {number: survey.graph.inlinks(number) for number in findings.found[kind]}
        if unverified:
            gaps = findings.not_run if unverified.total() == len(by_url) else findings.partial
            why = "; ".join(f"{count:,} × {detail}" for detail, count in unverified.most_common(3))
            gaps[kind] = (
                f"{unverified.total():,} of {counted(len(by_url), 'URL')} could not be checked: {why}."
            )
        elif survey.unaudited:
            findings.partial[kind] = findings.partial.get(_LIKE, "")


def _named(survey: Survey) -> dict[str, dict[str, list[int]]]:
    """By kind, the URLs of indexed pages' links and images, with those pages."""
    table = survey.table
    named: dict[str, dict[str, list[int]]] = {LINKS: {}, IMAGES: {}}
    for page, record in table.records(survey.store, survey.spaces.audits):
        if table.urls[page].state in GOOD and survey.findings.ran(_LIKE):
            outlinks = unpack_audit(record).outlinks()
            for url in outlinks.external:
                if (known := table.number_of(url)) is None or table.urls[known].state in _UNFETCHED:
                    named[LINKS].setdefault(url, []).append(page)
            for url in dict.fromkeys(outlinks.image_urls()):
                named[IMAGES].setdefault(url, []).append(page)
    return named
