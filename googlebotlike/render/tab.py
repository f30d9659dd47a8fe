"""Runs one document in a browser context of its own, and answers every request that it makes."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any, Protocol
from urllib.parse import urlsplit

from playwright.async_api import BrowserContext, CDPSession, Error, Request, Route

from googlebotlike.policy.rendering import Gap
from googlebotlike.policy.secrets import without_secrets
from googlebotlike.render import scripts
from googlebotlike.render.model import (
    NotRendered,
    ResourceRequest,
    ResourceResponse,
    ResourceUnavailable,
    Snapshot,
    Withheld,
)
from googlebotlike.urls import BadUrl, digest, locate, redact

logger = logging.getLogger(__name__)

TIME_LIMIT = 30.0  # not counting waits for our own pacing
LAST_CHANCE = 5.0  # to read a page that is still busy at the time limit
MAX_REQUESTS = 200
REQUESTS_AT_ONCE = 8
MAX_BYTES = 50 * 1024 * 1024
# The page's clock runs ahead whenever it is idle, and stands still while it waits for an answer.
FIRST_ROUND, LATER_ROUND, ROUNDS = 5000, 1000, 4  # milliseconds on that clock
FRAMES = 0.05  # real time between rounds, for what waits for the page to be drawn
TICK = 0.05

_LOADED = ("script", "stylesheet", "xhr", "fetch")
_METHODS = ("GET", "HEAD", "POST")


class Supplier(Protocol):
    waiting: int  # requests that our pacing holds back

    async def get(self, ask: ResourceRequest) -> ResourceResponse: ...


class Tab:
    _devtools: CDPSession

    def __init__(self, url: str, document: ResourceResponse, supplier: Supplier, max_length: int) -> None:
        self._url, self._document, self._supplier, self._max_length = url, document, supplier, max_length
        self._snapshot = Snapshot()
        self._served = False
        self._requests = self._bytes = 0
        self._unanswered: list[ResourceRequest] = []
        self._connections = asyncio.Semaphore(REQUESTS_AT_ONCE)
        self._round_over = asyncio.Event()
        self._cut_short: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()

    async def render(self, context: BrowserContext) -> Snapshot:
        work = asyncio.create_task(self._run(context))
        try:
            spent = 0.0
            ends: list[asyncio.Future[Any]] = [work, self._cut_short]
            while spent < TIME_LIMIT:
                started = time.monotonic()
                await asyncio.wait(ends, timeout=TICK, return_when=asyncio.FIRST_COMPLETED)
                if self._cut_short.done() and (error := self._cut_short.result()):
                    raise error
                if self._cut_short.done() or (work.done() and work.result()):
                    return self._snapshot
                spent += 0 if self._supplier.waiting else time.monotonic() - started
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)
        return await self._salvage()

    async def _run(self, context: BrowserContext) -> bool:
        await context.add_init_script(scripts.PREPARE)
        await context.route("**/*", self._route)
        page = self._page = await context.new_page()
        page.on("crash", lambda _: self._stop(NotRendered("it crashed the browser's tab")))
        page.on("close", lambda _: self._stop(Error("the tab was closed")))
        devtools = await context.new_cdp_session(page)
        devtools.on("Emulation.virtualTimeBudgetExpired", lambda _: self._round_over.set())
        await page.goto(self._url, wait_until="commit", timeout=0)
        self._devtools = devtools
        for budget in (FIRST_ROUND, *[LATER_ROUND] * (ROUNDS - 1)):
            before = (self._snapshot.html, self._requests)
            await self._let_run(budget)
            await self._read()
            if before == (self._snapshot.html, self._requests):
                break
            await asyncio.sleep(FRAMES)
        return True

    async def _let_run(self, milliseconds: int) -> None:
        self._round_over.clear()
        policy = {"policy": "pauseIfNetworkFetchesPending", "budget": milliseconds}
        await self._devtools.send(
            "Emulation.setVirtualTimePolicy", policy | {"maxVirtualTimeTaskStarvationCount": 1000}
        )
        await self._round_over.wait()
        while self._unanswered:
            await asyncio.sleep(TICK)

    async def _read(self) -> None:
        send = self._devtools.send
        frame = (await send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        world = await send("Page.createIsolatedWorld", {"frameId": frame})
        call: dict[str, Any] = {"functionDeclaration": scripts.SNAPSHOT, "returnByValue": True}
        found = await send(
            "Runtime.callFunctionOn", call | world | {"arguments": [{"value": self._max_length}]}
        )
        if "exceptionDetails" in found:
            raise NotRendered("its elements are nested too deeply to be read")
        address, self._snapshot.html = found["result"]["value"]
        if not address.startswith("http"):
            raise NotRendered("it left for an address that is not on the web")
        # A router redirects by rewriting the address. A new query only notes the page's own state.
        if _place(address) != _place(self._url):
            self._leave_for(address)

    async def _salvage(self) -> Snapshot:
        """A page that never comes to rest is read as it stands, if it still answers."""
        if hasattr(self, "_devtools"):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._read(), LAST_CHANCE)
                for ask in self._unanswered:
                    self._note_gap(ask, "no answer in time", lasting=False)
                return self._snapshot
        raise NotRendered(f"it was still busy after {TIME_LIMIT:g} s")

    def _stop(self, error: Exception | None) -> None:
        if not self._cut_short.done():
            self._cut_short.set_result(error)

    def _leave_for(self, address: str) -> None:
        with suppress(BadUrl):
            if (target := locate(address)).key != locate(self._url).key and not self._cut_short.done():
                self._snapshot.moved_to = target.url
                self._stop(None)

    async def _route(self, route: Route) -> None:
        with suppress(Error):  # the page may be gone by now
            if reply := await self._answer(route.request):
                await route.fulfill(status=reply.status, headers=reply.headers, body=reply.body)
            else:
                await route.abort("aborted")

    async def _answer(self, request: Request) -> ResourceResponse | None:
        if request.is_navigation_request():
            return self._navigate(request)
        if request.resource_type not in _LOADED or request.method not in _METHODS:
            return None
        ask = ResourceRequest(
            request.url,
            request.resource_type,
            request.method,
            request.headers,
            request.post_data_buffer or b"",
        )
        self._requests += 1
        self._unanswered.append(ask)
        try:
            return await self._load(ask)
        except ResourceUnavailable as error:
            self._note_gap(ask, str(error), lasting=isinstance(error, Withheld))
        except Exception as error:
            self._stop(error)
        finally:
            self._unanswered.remove(ask)
        return None

    def _navigate(self, request: Request) -> ResourceResponse | None:
        """The document is given once. Frames and popups get nothing, and the tab stays where it is."""
        if not self._served:
            self._served = True
            return self._document
        with suppress(Error):  # a popup's first request has no frame
            if request.frame == self._page.main_frame and request.method == "GET":
                self._leave_for(request.url)
        return None

    async def _load(self, ask: ResourceRequest) -> ResourceResponse:
        if self._requests > MAX_REQUESTS:
            raise Withheld(f"the page made over {MAX_REQUESTS} requests")
        async with self._connections:
            self._spend(len(ask.body))
            reply = await self._supplier.get(ask)
            self._spend(len(reply.body))
        # Data that is not found is an answer: the item has gone.
        if reply.status >= 400 and (ask.kind == "script" or reply.status not in (400, 404, 410)):
            self._note_gap(ask, f"HTTP {reply.status}", lasting=reply.status < 500 and reply.status != 429)
        return reply

    def _spend(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MAX_BYTES:
            raise Withheld(f"the page loaded over {MAX_BYTES >> 20} MB")

    def _note_gap(self, ask: ResourceRequest, why: str, *, lasting: bool) -> None:
        logger.debug("%s does without %s: %s", self._url, without_secrets(ask.url), why)
        if ask.kind == "stylesheet" or len(self._snapshot.gaps) >= MAX_REQUESTS:
            return
        place, host = ask.url.partition("?")[0], urlsplit(ask.url).hostname or ""
        site = (urlsplit(self._url).hostname or "").removeprefix("www.")
        is_own = f".{host}".endswith(f".{site}")
        # Trackers put a new id in every path.
        key = digest((place if is_own else host).encode())
        self._snapshot.gaps[key] = Gap(key, f"{redact(place)[:200]} ({why})", is_own and not lasting)


def _place(url: str) -> str:
    with suppress(BadUrl):
        url = locate(url).url
    return url.partition("?")[0].rstrip("/")
