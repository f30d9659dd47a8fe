"""Warns, as a project's spider closes, of what it did not get: requests given up or left, and pages cut."""

import logging
from collections import Counter

from scrapy import Request
from scrapy.http import Response

from googlebotlike.exceptions import GivenUp
from googlebotlike.http.meta import SIDE, TRUNCATED
from googlebotlike.http.requests import origin_and_host
from googlebotlike.wording import counted

logger = logging.getLogger(__name__)

MOST_LINES = 20  # of each kind


class Losses:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._given_up: Counter[str] = Counter()  # by host
        self._cut: Counter[str] = Counter()
        self._causes: dict[str, str] = {}

    @property
    def has_given_up(self) -> bool:
        return bool(self._given_up)

    def note(self, request: Request, outcome: Response | Exception) -> None:
        if request.meta.get(SIDE):
            return
        if isinstance(outcome, GivenUp):
            host = origin_and_host(request)[1]
            self._given_up[host] += 1
            self._causes[host] = str(outcome).removeprefix(f"{host} is paused: ")
        elif isinstance(outcome, Response) and TRUNCATED in outcome.flags:
            self._cut[origin_and_host(request)[1]] += 1

    def report(self, left: dict[str, tuple[float, str]]) -> None:
        """`left` has the hosts whose requests wait for the next run: until when, and why."""
        given_up = [
            f"Gave up {counted(count, 'request')} to {host}: {self._causes[host]}."
            for host, count in self._given_up.most_common()
        ]
        waiting = [f"Requests to {host} wait for the next run: {cause}." for host, (_, cause) in left.items()]
        cut = [
            f"{counted(count, 'page')} of {host} came cut short, by GOOGLEBOTLIKE_MAX_BYTES "
            f"({self._max_bytes:,}) or by a broken body."
            for host, count in self._cut.most_common()
        ]
        for lines in (given_up, waiting, cut):
            for line in lines[:MOST_LINES]:
                logger.warning("%s", line)
            if len(lines) > MOST_LINES:
                logger.warning("The same holds for %s more.", counted(len(lines) - MOST_LINES, "host"))
