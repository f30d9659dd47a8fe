"""The outermost middleware: hands each scheduled request's outcome to the indexer, before the callback sees it."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from googlebotlike.exceptions import GivenUp, Pruned
from googlebotlike.frontier.in_flight import InFlight
from googlebotlike.frontier.job import Job, JobState
from googlebotlike.http.meta import RESULT
from googlebotlike.policy.verdict import PageState
from googlebotlike.politeness.throttle import Throttle
from googlebotlike.scheduler import scheduler_of
from googlebotlike.services import Services


class OutcomeMiddleware:
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        services = Services.of(crawler)
        return cls(crawler, services.in_flight, services.throttle)

    def __init__(self, crawler: Crawler, in_flight: InFlight, throttle: Throttle) -> None:
        self._crawler, self._in_flight, self._throttle = crawler, in_flight, throttle

    def process_request(self, request: Request) -> None:
        if (job := self._in_flight.job_of(request)) and job.given_up:
            raise GivenUp(job.given_up)

    async def process_response(self, request: Request, response: Response) -> Response:
        response.request = response.request or request  # the engine would do this only later
        job = await self._hand_over(request, response)
        result = request.meta.get(RESULT) if job and job.entry.page.request else None
        if result and result.state is PageState.DUPLICATE:
            raise Pruned(result.reason)
        return response

    async def process_exception(self, request: Request, exception: Exception) -> None:
        self._throttle.leave(request, None)
        await self._hand_over(request, exception)

    async def _hand_over(self, request: Request, outcome: Response | Exception) -> Job | None:
        job, scheduler = self._in_flight.job_of(request), scheduler_of(self._crawler)
        if scheduler:
            scheduler.losses.note(request, outcome)
        if not (scheduler and job and job.state is JobState.DOWNLOADING):
            return None
        await scheduler.crawl.handler.answered(job, request, outcome)
        return job
