"""Sends each request through the gate, and tells the gate how the host answered."""

import errno

from scrapy import Request
from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadConnectionRefusedError,
    DownloadFailedError,
    DownloadTimeoutError,
    IgnoreRequest,
    ResponseDataLossError,
)
from scrapy.http import Response
from twisted.internet.error import ConnectError, NoRouteError

from googlebotlike.crawl.gate import NotYet
from googlebotlike.crawl.session import Session
from googlebotlike.http.dns import origin_and_host
from googlebotlike.http.meta import EXCUSED, MAX_BYTES, SIDE
from googlebotlike.http.responses import describe, header
from googlebotlike.policy.pace import FAILING_AFTER, Observation, Result, read_retry_after, result_of
from googlebotlike.urls import digest

from .base import SessionMiddleware

MAX_EXCUSES = 5
SILENCE = (
    CannotResolveHostError,
    ConnectError,
    DownloadConnectionRefusedError,
    DownloadFailedError,
    DownloadTimeoutError,
    OSError,
    ResponseDataLossError,
)


class BackoffMiddleware(SessionMiddleware):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        settings = session.crawler.settings
        self._retries = settings.getbool("RETRY_ENABLED")
        self._retry_priority = settings.getint("RETRY_PRIORITY_ADJUST")
        self._retried_statuses = {int(status) for status in settings.getlist("RETRY_HTTP_CODES")}

    async def process_request(self, request: Request) -> Request | None:
        """Returning the request hands it back to the scheduler."""
        gate = self.session.gate
        try:
            if gate.is_scheduled(request):
                await self._ask_home_page(request)
            await gate.enter(request, patient=not gate.is_scheduled(request))
        except NotYet:
            return request
        return None

    async def _ask_home_page(self, like: Request) -> None:
        """A run of failures may be a run of broken pages. If the home page answers, that ends it."""
        session, (origin, host) = self.session, origin_and_host(like)
        view = session.gate.paces[host]
        if not view.in_doubt or view.pace.streak < FAILING_AFTER:
            return
        view.in_doubt = False
        try:
            if await session.robots.allows(f"{origin}/", like):
                request = session.side_request(f"{origin}/", like)
                request.meta[MAX_BYTES] = 65536
                await session.fetch(request, patient=False)
        except NotYet:
            view.in_doubt = True
            raise
        except (*SILENCE, IgnoreRequest):
            pass  # the gate has heard of it

    def process_response(self, request: Request, response: Response) -> Request | Response:
        session = self.session
        if "cached" in response.flags:
            session.gate.leave(request, None)
            return response
        seen = Observation(result_of(response.status))
        if seen.result is Result.GOOD:
            # Time that the answer spent waiting for our own event loop is not the server's.
            if (latency := request.meta.get("download_latency")) is not None:
                seen.latency = max(0.0, latency - 3 * session.loop_lag)
            session.gate.leave(request, seen)
            return response
        seen.detail = f"HTTP {response.status}"
        seen.retry_after = read_retry_after(
            header(response, b"Retry-After"), header(response, b"Date"), session.now()
        )
        again = self._fail(request, seen)
        return again if again and response.status in self._retried_statuses else response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        if not isinstance(exception, SILENCE):
            self.session.gate.leave(request, None)
            return None
        result = Result.OFFLINE if _no_network(exception) else Result.SILENT
        return self._fail(request, Observation(result, detail=describe(exception)))

    def _fail(self, request: Request, seen: Observation) -> Request | None:
        """When the host is to blame, the request goes again without using up one of its retries."""
        seen.url = digest(request.url.encode())
        session, scheduler = self.session, self.session.scheduler
        host_to_blame = session.gate.leave(request, seen)
        asked_to_slow = seen.retry_after or seen.detail == "HTTP 429"
        if not (asked_to_slow or request.meta.get(SIDE)):
            session.gate.paces[origin_and_host(request)[1]].in_doubt = True
        session.count(f"backoff/{seen.result.name.lower()}")
        if not (host_to_blame or seen.retry_after) or not self._retries or request.meta.get("dont_retry"):
            return None
        excused = request.meta.get(EXCUSED, 0)
        # In the scheduler, growing pauses and MAX_WAIT bound the tries at a failing host.
        if excused >= MAX_EXCUSES and not (host_to_blame and scheduler and scheduler.job_of(request)):
            return None
        meta = {**request.meta, EXCUSED: excused + 1, "skip_dupefilter_once": True}
        return request.replace(meta=meta, priority=request.priority + self._retry_priority)


def _no_network(error: BaseException | None) -> bool:
    while error:
        if isinstance(error, NoRouteError) or getattr(error, "errno", 0) in (
            errno.ENETUNREACH,
            errno.ENETDOWN,
        ):
            return True
        error = error.__cause__
    return False
