"""What an alert says."""

from typing import NamedTuple

from googlebotlike.extensions.alerts.incidents import Alert
from googlebotlike.wording import printable


class Words(NamedTuple):
    start: str
    end: str
    meanwhile: str


WORDS = {
    "robots_unreachable": Words(
        "robots.txt is unreachable",
        "robots.txt can be read again",
        "The crawler keeps asking for it, and no URL is lost.",
    ),
    "robots_shut_out": Words(
        "robots.txt now shuts us out",
        "robots.txt lets us in again",
        "The crawler obeys it. Pages that it disallows leave the index if this goes on for days.",
    ),
    "errors": Words(
        "many requests are failing", "requests succeed again", "The crawler has slowed down, and tries again."
    ),
    "dead": Words("the host seems dead", "the host is back", "The crawler tries it a few times a day."),
    "blocked": Words(
        "the host seems to block us",
        "the host no longer blocks us",
        "Its events are held back unless this goes on for days. `googlebotlike resume HOST --accept` releases them.",
    ),
}


def one_line(text: str) -> str:
    return " ".join(printable(text).split())[:500]


def headline(alert: Alert) -> str:
    words = WORDS[alert.kind]
    return one_line(f"{alert.host}: {words.start if alert.active else words.end}")
