"""A piece of an explanation, as sentences for people and as facts for programs."""

import textwrap
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from googlebotlike.wording import duration, printable

INDENT, WIDTH = 13, 110
LAST_DATE = datetime(9999, 12, 31, tzinfo=UTC).timestamp()


class Topic(NamedTuple):
    label: str
    sentences: list[str]
    facts: dict[str, Any]


def as_text(topics: Iterable[Topic]) -> str:
    lines = []
    for label, sentences, _ in topics:
        for number, sentence in enumerate(filter(None, sentences)):
            lines += textwrap.wrap(
                printable(sentence),
                WIDTH,
                initial_indent=("" if number else label).ljust(INDENT),
                subsequent_indent=" " * (INDENT + 2),
                break_long_words=False,
                break_on_hyphens=False,
            )
    return "\n".join(lines)


def as_facts(topics: Iterable[Topic]) -> dict[str, Any]:
    return {name: fact for topic in topics for name, fact in topic.facts.items()}


def relative(moment: float, now: float) -> str:
    return f"in {duration(moment - now)}" if moment > now else f"{duration(now - moment)} ago"


def when(moment: float, now: float) -> str:
    moment = min(max(moment, 0), LAST_DATE)  # pages and sitemaps can name any date
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%S} UTC ({relative(moment, now)})"
