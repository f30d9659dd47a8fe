"""Turns a fetched document into the page that a visitor would see."""

import asyncio
import logging
from typing import Any

from playwright.async_api import Browser, BrowserContext
from scrapy.http import HtmlResponse, Response

from googlebotlike.config import Config
from googlebotlike.errors import UserError
from googlebotlike.http.dns import Resolver
from googlebotlike.page.model import PageTooComplex
from googlebotlike.render.browser import Chromium
from googlebotlike.render.model import (
    NotRendered,
    Rendering,
    ResourceResponse,
    Snapshot,
    TryLater,
    headers_of,
)
from googlebotlike.render.resources import PageSupplier, Resources
from googlebotlike.render.tab import Tab
from googlebotlike.runtime.analyser import Analyser
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.runtime.parser_pool import ParserFailed
from googlebotlike.urls import locate

logger = logging.getLogger(__name__)

BROWSER_PATIENCE = 20.0  # to open or close a context; a browser that takes longer is stuck

# Tall, so that content which waits to be scrolled into view is in view.
_PHONE = {"viewport": {"width": 412, "height": 4000}, "is_mobile": True, "has_touch": True}
_DESKTOP = {"viewport": {"width": 1280, "height": 4000}}


class Renderer:
    def __init__(
        self,
        config: Config,
        user_agent: str,
        resources: Resources,
        analyser: Analyser,
        resolver: Resolver,
        lifecycle: Lifecycle,
    ) -> None:
        self._max_bytes, self._resources, self._analyser = config.max_bytes, resources, analyser
        self._resolver, self._lifecycle = resolver, lifecycle
        self.chromium = Chromium(config.chromium)
        self._options: dict[str, Any] = {
            **(_DESKTOP if config.device == "desktop" else _PHONE),
            "user_agent": user_agent,
            "service_workers": "block",
            "accept_downloads": False,
        }

    async def render(self, served: Response) -> Rendering:
        """Raises NotRendered or TryLater."""
        # A browser that dies takes other pages with it, and they are not to blame.
        snapshot = await self._try(served) or await self._try(served)
        if snapshot is None:
            raise NotRendered("the browser died, twice")
        self._lifecycle.count("render/pages")
        headers = served.headers.copy()
        headers[b"Content-Type"] = b"text/html; charset=utf-8"
        body = snapshot.html.encode()[: self._max_bytes]
        response = HtmlResponse(served.url, served.status, headers, body, served.flags, served.request)
        try:
            analysis = await self._analyser.analyse(response)
        except (PageTooComplex, ParserFailed) as error:
            raise NotRendered(error) from None
        return Rendering(response, analysis, snapshot.moved_to, list(snapshot.gaps.values()))

    async def _try(self, served: Response) -> Snapshot | None:
        host, headers = locate(served.url).host, headers_of(served)
        headers.setdefault("content-type", "text/html")
        headers.pop("content-disposition", None)
        supplier = PageSupplier(self._resources, host, await self._resolver.is_public(host))
        tab = Tab(served.url, ResourceResponse(200, headers, served.body), supplier, self._max_bytes)
        browser, context = await self.chromium.running(), None
        try:
            context = await asyncio.wait_for(browser.new_context(**self._options), BROWSER_PATIENCE)
            return await tab.render(context)
        except (TryLater, UserError):
            raise
        except Exception as error:  # Playwright raises a plain one if its driver dies
            if context is None or not await self._answers(browser, context):
                logger.debug("The browser died over %s, and is started again", served.url)
                self.chromium.abandon(browser)
                return None
            raise NotRendered(str(error).partition("\n")[0][:200]) from None
        finally:
            supplier.close()
            if context and not self._lifecycle.stopping:
                await self._close(browser, context)

    @staticmethod
    async def _answers(browser: Browser, context: BrowserContext) -> bool:
        try:
            await asyncio.wait_for(context.cookies(), BROWSER_PATIENCE)
        except Exception:
            return False
        return browser.is_connected()

    async def _close(self, browser: Browser, context: BrowserContext) -> None:
        try:
            await asyncio.wait_for(context.close(), BROWSER_PATIENCE)
        except Exception:
            self.chromium.abandon(browser)
