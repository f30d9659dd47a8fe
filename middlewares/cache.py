"""Answers a plain GET with another crawler's copy, or asks the server whether a stored one still holds."""

import asyncio
from dataclasses import dataclass

from scrapy import Request, signals
from scrapy.exceptions import DownloadCancelledError, NotConfigured
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes

from googlebotlike.cache.asking import Asker
from googlebotlike.cache.desk import Desk
from googlebotlike.cache.lookup import Finding
from googlebotlike.cache.notes import Fetched, Served, fields_of
from googlebotlike.crawl.session import Session
from googlebotlike.http.meta import CACHED, NOT_MODIFIED, REVALIDATED, WAIT_UNTIL
from googlebotlike.policy.cache import KEPT_STATUSES, Ask, Use, validators
from googlebotlike.policy.cache_headers import Fields, after_not_modified
from googlebotlike.urls import hostname_of

from .base import SessionMiddleware

OUR_VALIDATORS = "googlebotlike_validators"  # in meta, so that a copy of the request can shed them too
VALIDATORS = (b"If-None-Match", b"If-Modified-Since")
PAUSES = (0.03, 0.06, 0.12)  # between looks at another crawler's fetch, before the slot is given up


@dataclass(slots=True)
class _Flight:
    ask: Ask
    finding: Finding | None = None
    header_count: int = 0


class CacheMiddleware(SessionMiddleware):
    """Belongs after cookies (700) and the proxy (750), and before BackoffMiddleware."""

    def __init__(self, session: Session) -> None:
        if session.crawler.settings.getbool("HTTPCACHE_ENABLED"):
            raise NotConfigured("HTTPCACHE_ENABLED takes the crawl cache's place")
        super().__init__(session)
        self._asker = Asker(session)
        self._desk: Desk | None = None
        self._flights: dict[Request, _Flight] = {}
        session.crawler.signals.connect(self._close, signals.spider_closed)

    async def process_request(self, request: Request) -> Request | Response | None:
        """Returning the request hands it back to the scheduler."""
        self._land(request)
        ask = self._asker.ask_for(request)
        if ask is None:
            return None
        desk = self._desk = self._desk or Desk(self.session, ask.crawler, self._under_way)
        flight, pauses = _Flight(ask), iter(PAUSES)
        while True:
            self._flights[request] = flight
            finding = await desk.find(ask)
            if not finding.must_wait:
                break
            self._flights.pop(request, None)
            pause = next(pauses, None)
            if pause is None and self.session.gate.is_scheduled(request):
                return self._hand_back(request)
            if self.session.gate.shut:
                raise DownloadCancelledError("The crawl is stopping")
            await asyncio.sleep(pause or PAUSES[-1])
        if finding.is_hit:
            self._flights.pop(request, None)
            desk.note(Served(ask, finding.choice.copy))
            return self._serve(request, finding)
        if finding.choice.use is Use.REVALIDATE:
            ask.etag, ask.modified = validators(finding.choice.copy)
            request.meta[OUR_VALIDATORS] = True
            for name, value in zip(VALIDATORS, (ask.etag, ask.modified), strict=True):
                if value:
                    request.headers[name] = value.encode("latin-1")
        flight.finding, flight.header_count = finding, len(request.headers)
        self.session.count(f"cache/miss/{finding.choice.reason.replace(' ', '_')}")
        return None

    def process_response(self, request: Request, response: Response) -> Response:
        header_count = len(request.headers)
        flight = self._land(request)
        if not (flight and flight.finding and self._desk):
            return response
        headers = list(dict.items(response.headers))
        # A later middleware that added a header may have added credentials.
        if header_count == flight.header_count:
            whole = response.status in KEPT_STATUSES and not response.flags
            body = response.body if whole and self._desk.has_room_for(response.body) else None
            addresses = self._addresses(request, response, flight.ask.host)
            note = Fetched(flight.ask, self.session.now(), response.status, headers, body, addresses)
            self._desk.note(note, len(body or b""))
        choice = flight.finding.choice
        if response.status != 304 or choice.use is not Use.REVALIDATE:
            return response
        self.session.count("cache/revalidated")
        fields = after_not_modified(choice.copy.fields, fields_of(headers))
        flag = NOT_MODIFIED if choice.familiar else REVALIDATED
        return _response(request, choice.copy.status, fields, flight.finding.body, flag, response)

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._land(request)

    def _land(self, request: Request) -> _Flight | None:
        if request.meta.pop(OUR_VALIDATORS, False):
            for name in VALIDATORS:
                request.headers.pop(name, None)
        return self._flights.pop(request, None)

    def _under_way(self) -> set[str]:
        # Nothing tells us of a request that a later middleware hands back.
        active = self.session.crawler.engine.downloader.active
        self._flights = {request: flight for request, flight in self._flights.items() if request in active}
        return {flight.ask.key for flight in self._flights.values()}

    def _hand_back(self, request: Request) -> Request:
        session = self.session
        session.count("cache/waited")
        # The host is being crawled, if not by us, so this is no pause to give up on.
        session.gate.last_good_answer = now = session.now()
        request.meta[WAIT_UNTIL] = (now, "another crawler is fetching it")
        return request

    def _serve(self, request: Request, finding: Finding) -> Response:
        scheduler, copy = self.session.scheduler, finding.choice.copy
        self.session.count("cache/hit")
        if scheduler and (job := scheduler.job_of(request)):
            scheduler.dispatcher.refund(job)
        request.meta.pop("download_latency", None)
        if finding.choice.use is Use.CONFIRM:
            return _response(request, 304, after_not_modified([], copy.fields), b"", CACHED)
        return _response(request, copy.status, copy.fields, finding.body, CACHED)

    def _addresses(self, request: Request, response: Response, host: str) -> list[str] | None:
        if request.meta.get("proxy"):
            return None
        served_by = response.ip_address
        return [str(served_by)] if served_by else self.session.resolver.known(hostname_of(host))

    async def _close(self) -> None:
        if self._desk:
            await self._desk.close()


def _response(
    request: Request, status: int, fields: Fields, body: bytes, flag: str, live: Response | None = None
) -> Response:
    headers = Headers([(name.encode("latin-1"), value.encode("latin-1")) for name, value in fields])
    kind = responsetypes.from_args(headers=headers, url=request.url, body=body)
    response = kind(request.url, status, headers, body, [flag])
    if live:
        response.certificate, response.ip_address = live.certificate, live.ip_address
        response.protocol = live.protocol
    return response
