"""What a live fetch found, and how that compares with the indexed version."""

from dataclasses import dataclass, field
from typing import NamedTuple

from googlebotlike.explain.rules import directives_topic
from googlebotlike.explain.topics import Topic
from googlebotlike.page.difference import Version, compare
from googlebotlike.page.model import Analysis
from googlebotlike.report.figures import byte_size
from googlebotlike.store.records import Document
from googlebotlike.urls import locate
from googlebotlike.wording import counted


class Hop(NamedTuple):
    url: str
    status: int
    milliseconds: int
    size: int


@dataclass
class LiveTest:
    state: str = ""  # one of the crawl's, or indexable, or not_fetched
    reason: str = ""
    hops: list[Hop] = field(default_factory=list)  # the answers, in order
    page: Analysis | None = None
    truncated: bool = False


def live_topic(outcome: LiveTest, indexed: Document | None, evidence: str, was_rendered: bool) -> Topic:
    page, hops = outcome.page, outcome.hops
    changed, comparison = _compare(outcome, indexed, evidence, was_rendered)
    sentences = [f"{outcome.state}: {outcome.reason}"]
    sentences += [
        f"HTTP {hop.status}, {byte_size(hop.size)}, {hop.milliseconds} ms: {hop.url}" for hop in hops
    ]
    facts = {
        "state": outcome.state,
        "reason": outcome.reason,
        "status": hops[-1].status if hops else None,
        "hops": [hop._asdict() for hop in hops],
        "truncated": outcome.truncated,
        "changed": changed,
        "comparison": comparison,
    }
    if outcome.truncated:
        sentences.append("Truncated at the size limit.")
    if page:
        directives = directives_topic(page.directives.words, page.googlebot_directives.words)
        sentences += [
            f"“{page.title[:200]}”, {counted(len(page.text), 'character')} of text, {counted(len(page.links), 'link')}.",
            *directives.sentences,
            f"Declared canonical: {page.canonical or 'none'}",
            "Its HTML has next to no content, and a live test runs no scripts." * page.shell,
        ]
        facts |= directives.facts | {
            "title": page.title,
            "declared_canonical": page.canonical,
            "shell": page.shell,
        }
    return Topic("Live test", [*sentences, comparison], {"live": facts})


def _compare(
    outcome: LiveTest, indexed: Document | None, evidence: str, was_rendered: bool
) -> tuple[bool | None, str]:
    if indexed is None or indexed.event == "gone":
        return None, "There is no indexed version to compare it with."
    page = outcome.page
    if outcome.state in ("not_fetched", "server_error"):
        return None, "It could not be compared with the indexed version."
    if page is None or outcome.state != "indexable":
        return True, "It is in the index, but could not be indexed as it is now."
    if locate(final_url := outcome.hops[-1].url).key != locate(indexed.final_url).key:
        return True, f"It differs from the indexed version: it now ends at {final_url}"
    difference = compare(
        Version(indexed.title, indexed.text, evidence), Version(page.title, page.text, page.evidence)
    )
    if difference.reason and was_rendered:
        return None, "It cannot be compared with the indexed version, which was rendered."
    if difference.change:
        return True, f"It differs from the indexed version: {difference.change}"
    if difference.doubts:
        return (
            None,
            f"It differs in a part that counts only if it holds still on the next fetch: {difference.reason}",
        )
    if (indexed.title, indexed.text) == (page.title, page.text):
        return False, "It is the same as the indexed version."
    return False, "It differs from the indexed version only cosmetically."
