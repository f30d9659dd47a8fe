"""The outermost middleware: notes how each scheduled request ended, for the frontier."""

from scrapy import Request
from scrapy.http import Response

from googlebotlike.exceptions import GivenUp

from .base import SessionMiddleware


class OutcomeMiddleware(SessionMiddleware):
    def process_request(self, request: Request) -> None:
        scheduler = self.session.scheduler
        if scheduler and (job := scheduler.job_of(request)) and job.given_up:
            raise GivenUp(job.given_up)

    async def process_response(self, request: Request, response: Response) -> Response:
        scheduler = self.session.scheduler
        if scheduler and (job := scheduler.job_of(request)):
            job.answered = True
            if not job.is_visit:
                await scheduler.outcomes.note_response(job, response)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self.session.gate.leave(request, None)
        scheduler = self.session.scheduler
        if scheduler and (job := scheduler.job_of(request)):
            job.answered = True
            if not job.is_visit:
                scheduler.outcomes.note_failure(job, exception)
