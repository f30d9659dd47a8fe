"""Runs the soft-404 policy against a function in place of a server."""

import random

from soft404_sites import Serve

from googlebotlike.page.analysis import analyse
from googlebotlike.policy.soft404 import ProbeAnswer, Probes, judge, learn, wanted
from googlebotlike.urls import locate

ORIGIN = "http://site.test"


class Policy:
    """Drives the policy as the middleware does."""

    def __init__(self, serve: Serve) -> None:
        self.serve, self.known, self.probes, self.rng = serve, Probes(), 0, random.Random(0)

    def verdict(self, path: str, answer: ProbeAnswer | None = None) -> str | None:
        url = ORIGIN + path
        answer = answer or fetch(self.serve, url)
        while made_up := wanted(self.known, url, answer, 0.0, self.rng):
            self.probes += 1
            self.known = learn(self.known, made_up[0], self._probe(made_up[0]), 0.0)
        return judge(self.known, url, answer)

    def _probe(self, url: str) -> ProbeAnswer:
        first = last = fetch(self.serve, url)
        while last.location:
            first.final_url = last.location
            last = fetch(self.serve, last.location)
        first.page = last.page
        return first


def fetch(serve: Serve, url: str) -> ProbeAnswer:
    status, headers, body = serve(url.removeprefix(ORIGIN))
    if status == 200:
        return ProbeAnswer(status, analyse(url, body, headers["Content-Type"], [], [], ()))
    return ProbeAnswer(
        status, location=locate(headers["Location"], url).url if "Location" in headers else None
    )
