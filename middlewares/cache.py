"""Answers a plain GET with another crawler's copy, or asks the server whether a stored one still holds."""

import asyncio
import logging
from dataclasses import dataclass
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, NotConfigured
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes

from googlebotlike.cache.client import CacheClient
from googlebotlike.cache.keys import CacheKeys
from googlebotlike.cache.lookup import LookupResult
from googlebotlike.cache.pending import Fetched, Served, fields_of
from googlebotlike.compat.engine import is_downloading
from googlebotlike.config import Config
from googlebotlike.frontier.in_flight import InFlight
from googlebotlike.http.dns import Resolver
from googlebotlike.http.meta import CACHED, NOT_MODIFIED, REVALIDATED, SITE, WAIT_UNTIL
from googlebotlike.policy.cache import KEPT_STATUSES, CacheRequest, Use, validators
from googlebotlike.policy.cache_headers import Fields, after_not_modified
from googlebotlike.politeness.throttle import Throttle
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.scheduler import scheduler_of
from googlebotlike.services import Services
from googlebotlike.store.client import StoreClient
from googlebotlike.urls import hostname_of

logger = logging.getLogger(__name__)

OUR_VALIDATORS = "googlebotlike_validators"  # in meta, so that a copy of the request can shed them too
VALIDATORS = (b"If-None-Match", b"If-Modified-Since")
PAUSES = (0.03, 0.06, 0.12)  # between looks at another crawler's fetch, before the slot is given up


@dataclass(slots=True)
class _Flight:
    ask: CacheRequest
    finding: LookupResult | None = None
    header_count: int = 0


class CacheMiddleware:
    """Belongs after cookies (700) and the proxy (750), and before BackoffMiddleware."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if crawler.settings.getbool("HTTPCACHE_ENABLED"):
            raise NotConfigured("HTTPCACHE_ENABLED takes the crawl cache's place")
        parts = Services.of(crawler)
        return cls(
            crawler,
            parts.config,
            parts.store,
            parts.throttle,
            parts.in_flight,
            parts.resolver,
            parts.lifecycle,
        )

    def __init__(
        self,
        crawler: Crawler,
        config: Config,
        store: StoreClient,
        throttle: Throttle,
        in_flight: InFlight,
        resolver: Resolver,
        lifecycle: Lifecycle,
    ) -> None:
        self._crawler, self._config, self._store, self._throttle = crawler, config, store, throttle
        self._in_flight, self._resolver, self._lifecycle = in_flight, resolver, lifecycle
        self._keys = CacheKeys(config, crawler.settings)
        self._has_default_size = crawler.settings["GOOGLEBOTLIKE_CACHE_SIZE"] is None
        self._client: CacheClient | None = None
        self._flights: dict[Request, _Flight] = {}
        crawler.signals.connect(self._close, signals.spider_closed)

    async def process_request(self, request: Request) -> Request | Response | None:
        """Returning the request hands it back to the scheduler."""
        self._land(request)
        scheduler, job = scheduler_of(self._crawler), self._in_flight.job_of(request)
        last_visit = job.entry.page.fetches[-1].at if job and job.entry.page.fetches else 0.0
        ask = self._keys.cache_request(request, scheduler.run.name if scheduler else "", last_visit)
        if ask is None:
            return None
        client = self._client = self._client or CacheClient(
            self._config,
            self._store,
            self._lifecycle,
            ask.crawler,
            self._under_way,
            only_for_others=bool(request.meta.get(SITE)) and self._has_default_size,
        )
        flight, pauses = _Flight(ask), iter(PAUSES)
        while True:
            self._flights[request] = flight
            finding = await client.find(ask)
            if not finding.must_wait:
                break
            self._flights.pop(request, None)
            pause = next(pauses, None)
            if pause is None and self._throttle.is_expected(request):
                return self._hand_back(request)
            if self._lifecycle.aborted:
                raise DownloadCancelledError("The crawl is stopping")
            await asyncio.sleep(pause or PAUSES[-1])
        logger.debug("%s: %s (%s)", request.url, finding.choice.use.name.lower(), finding.choice.reason)
        if finding.is_hit:
            self._flights.pop(request, None)
            client.note(Served(ask, finding.choice.copy))
            return self._serve(request, finding)
        if finding.choice.use is Use.REVALIDATE:
            ask.etag, ask.modified = validators(finding.choice.copy)
            request.meta[OUR_VALIDATORS] = True
            for name, value in zip(VALIDATORS, (ask.etag, ask.modified), strict=True):
                if value:
                    request.headers[name] = value.encode("latin-1")
        flight.finding, flight.header_count = finding, len(request.headers)
        self._lifecycle.count(f"cache/miss/{finding.choice.reason.replace(' ', '_')}")
        return None

    def process_response(self, request: Request, response: Response) -> Response:
        header_count = len(request.headers)
        flight = self._land(request)
        if not (flight and flight.finding and self._client):
            return response
        headers = list(dict.items(response.headers))
        # A later middleware that added a header may have added credentials.
        if header_count == flight.header_count:
            whole = response.status in KEPT_STATUSES and not response.flags
            body = response.body if whole and self._client.has_room_for(response.body) else None
            addresses = self._addresses(request, response, flight.ask.host)
            note = Fetched(flight.ask, self._store.now(), response.status, headers, body, addresses)
            self._client.note(note, len(body or b""))
        choice = flight.finding.choice
        if response.status != 304 or choice.use is not Use.REVALIDATE:
            return response
        self._lifecycle.count("cache/revalidated")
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
        self._flights = {
            request: flight
            for request, flight in self._flights.items()
            if is_downloading(self._crawler, request)
        }
        return {flight.ask.key for flight in self._flights.values()}

    def _hand_back(self, request: Request) -> Request:
        self._lifecycle.count("cache/waited")
        # The host is being crawled, if not by us, so this is no pause to give up on.
        self._throttle.note_progress()
        request.meta[WAIT_UNTIL] = (self._store.now(), "another crawler is fetching it")
        return request

    def _serve(self, request: Request, finding: LookupResult) -> Response:
        copy = finding.choice.copy
        self._lifecycle.count("cache/hit")
        request.meta.pop("download_latency", None)
        if finding.choice.use is Use.CONFIRM:
            return _response(request, 304, after_not_modified([], copy.fields), b"", CACHED)
        return _response(request, copy.status, copy.fields, finding.body, CACHED)

    def _addresses(self, request: Request, response: Response, host: str) -> list[str] | None:
        if request.meta.get("proxy"):
            return None
        served_by = response.ip_address
        return [str(served_by)] if served_by else self._resolver.known(hostname_of(host))

    async def _close(self) -> None:
        if self._client:
            await self._client.close()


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
