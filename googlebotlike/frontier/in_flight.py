"""The jobs whose requests are in Scrapy's hands."""

from scrapy import Request

from googlebotlike.frontier.job import Job


class InFlight:
    def __init__(self) -> None:
        self._jobs: dict[int, Job] = {}  # by request id

    def __len__(self) -> int:
        return len(self._jobs)

    def add(self, request: Request, job: Job) -> None:
        self._jobs[request.id] = job

    def remove(self, request: Request) -> Job | None:
        return self._jobs.pop(request.id, None)

    def job_of(self, request: Request) -> Job | None:
        return self._jobs.get(request.id)

    def parent_of(self, request: Request) -> Job | None:
        """The job whose callback yielded the request, or whose request it replaces."""
        return self._jobs.get(request.id) or self._jobs.get(request.parent_id or 0)
