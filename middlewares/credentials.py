"""Gives each request its own origin's headers and session, and logs in again when the session has ended."""

import time
from collections.abc import Callable
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from googlebotlike.frontier.in_flight import InFlight
from googlebotlike.http.meta import ANONYMOUS
from googlebotlike.http.requests import origin_and_host
from googlebotlike.politeness.host_rates import HostRates
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.services import Services
from googlebotlike.transport.sessions import LoginFailed, Sessions, SiteSession

_OWN_HEADERS = "googlebotlike_own_headers"  # in meta, so that a copy of the request can shed ours too
_SENT_AT = "googlebotlike_sent_at"
_RETRIES = "googlebotlike_login_retries"
MOST_RETRIES = 2  # of one page, on a site that shows its form whether or not we are logged in


class CredentialsMiddleware:
    """Belongs nearer the wire than redirects, retries and cookies, which then never see the credentials."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(Services.of(crawler).sessions)

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions

    def process_request(self, request: Request) -> None:
        self._restore(request)
        session = self._sessions.get(origin_and_host(request)[0])
        if session is None or request.meta.get(ANONYMOUS):
            return
        headers = dict(session.credentials.headers)
        if session.credentials.has_session:
            probe = Request(request.url)
            session.cookies.add_cookie_header(probe)
            own, kept = (
                b"; ".join(each.headers.getlist("Cookie")).decode("latin-1") for each in (request, probe)
            )
            pairs = (
                pair.strip().partition("=") for pair in f"{own};{headers.get('Cookie', '')};{kept}".split(";")
            )
            if cookies := {name: value for name, _, value in pairs if name}:
                headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items())
        request.meta[_OWN_HEADERS] = {name: request.headers.getlist(name) for name in headers}
        request.meta[_SENT_AT], request.meta["dont_cache"] = time.monotonic(), True
        request.headers.update(headers)

    def process_response(self, request: Request, response: Response) -> Response:
        session = self._sessions.get(origin_and_host(request)[0]) if self._restore(request) else None
        if session and session.credentials.has_session:
            # A late answer to the last session must not end the new one.
            if request.meta[_SENT_AT] >= session.started:
                session.cookies.extract_cookies(response, request)
            response.headers.pop(b"Set-Cookie", None)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._restore(request)

    def _restore(self, request: Request) -> bool:
        own = request.meta.pop(_OWN_HEADERS, None)
        for name, values in (own or {}).items():
            request.headers.pop(name, None)
            if values:
                request.headers.setlist(name, values)
        return own is not None


class LoginMiddleware:
    """Belongs where responses have been decompressed, and have not yet been judged."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        parts = Services.of(crawler)
        return cls(parts.sessions, parts.in_flight, parts.rates, parts.lifecycle, parts.store.now)

    def __init__(
        self,
        sessions: Sessions,
        in_flight: InFlight,
        rates: HostRates,
        lifecycle: Lifecycle,
        now: Callable[[], float],
    ) -> None:
        self._sessions, self._in_flight, self._rates = sessions, in_flight, rates
        self._lifecycle, self._now = lifecycle, now
        self._errors: dict[str, str] = {}  # by origin

    async def process_request(self, request: Request) -> Request | None:
        """Returning the request hands it back to the scheduler."""
        session = self._session_for(request)
        return request if session and not await self._ensure(session, request) else None

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        """A page that looks logged out is believed only if it was fetched in a session that is alive."""
        session, sent_at = self._session_for(request), request.meta.get(_SENT_AT)
        if not (session and sent_at and session.looks_logged_out(response)):
            return response
        if request.meta.get(_RETRIES, 0) >= MOST_RETRIES:
            session.note_futile_login(request.url)
            return response
        if not await self._ensure(session, request, doubted_at=sent_at):
            return request
        if session.started < sent_at:
            return response
        request.meta[_RETRIES] = request.meta.get(_RETRIES, 0) + 1
        request.meta["skip_dupefilter_once"] = True
        self._lifecycle.count("login/fetched_again")
        return request

    def _session_for(self, request: Request) -> SiteSession | None:
        session = self._sessions.get(origin_and_host(request)[0])
        return session if session and session.credentials.login and self._in_flight.job_of(request) else None

    async def _ensure(self, session: SiteSession, request: Request, *, doubted_at: float = 0.0) -> bool:
        origin, host = origin_and_host(request)
        try:
            await session.ensure(request, doubted_at=doubted_at)
        except LoginFailed as failure:
            until = self._now() + session.retry_at - time.monotonic()
            self._rates[host].hold(until, f"the login failed: {failure}")
            if not failure.passing and origin not in self._errors:
                self._errors[origin] = (
                    f"The login at {origin} failed: {failure}. Its pages are left as they were."
                )
                self._lifecycle.report_error(self._errors[origin])
            return False
        if mended := self._errors.pop(origin, None):
            self._lifecycle.errors.remove(mended)
        return True
