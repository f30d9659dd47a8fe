"""Reads a response, once, whoever asks."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar
from weakref import WeakKeyDictionary

from scrapy.http import Response

from googlebotlike.http.meta import SITE, SOFT_404, SOFT_404_EVIDENCE, TRUNCATED
from googlebotlike.http.responses import body_format, header, header_lines, media_type, redirect_target
from googlebotlike.inputs.sites import Site
from googlebotlike.page.documents.formats import Format
from googlebotlike.page.model import Analysis, Options, PageTooComplex
from googlebotlike.policy.challenges import is_challenge
from googlebotlike.policy.verdict import FetchResult
from googlebotlike.runtime.parser_pool import ParserFailed, ParserPool

T = TypeVar("T")


class Analyser:
    def __init__(
        self,
        pool: ParserPool,
        tokens: tuple[str, ...],
        site_of: Callable[[str], Site],
        *,
        markdown: bool = False,
        template_of: Callable[[str], tuple[int, ...]] = lambda host: (),
    ) -> None:
        self._pool, self.tokens, self.site_of, self._markdown = pool, tokens, site_of, markdown
        self._template_of = template_of
        self._known: WeakKeyDictionary[Response, Analysis | tuple[type[Exception], str]] = WeakKeyDictionary()

    async def analyse(self, response: Response) -> Analysis:
        """May raise PageTooComplex or ParserFailed."""
        if response not in self._known:
            robots, links = header_lines(response, b"X-Robots-Tag"), header_lines(response, b"Link")
            site, template = self.site_of(response.url), self._template_of(response.url.split("/", 3)[2])
            options = Options(self._markdown, site.content, site.remove, site.ignore, template)
            try:
                self._known[response] = await self._pool.analyse(
                    response.url,
                    response.body,
                    header(response, b"Content-Type"),
                    robots,
                    links,
                    self.tokens,
                    options,
                )
            except (PageTooComplex, ParserFailed) as error:
                self._known[response] = type(error), str(error)  # its traceback would keep the response alive
        if isinstance(known := self._known[response], tuple):
            raise known[0](known[1])
        return known

    async def result_of(self, response: Response, meta: dict[str, str]) -> FetchResult:
        """What the verdict needs to know. `meta` is its request's. May raise ParserFailed."""
        kind = media_type(response.headers)[:80]
        result = FetchResult(response.url, response.status, redirect_target(response), kind)
        if SOFT_404 in response.flags:
            result.soft_404 = meta[SOFT_404_EVIDENCE]
        found = body_format(response) if 200 <= response.status < 300 else None
        if not meta.get(SITE) and found not in (Format.HTML, Format.TEXT):
            found = None  # a project's spider reads its own documents
        if found and found.is_binary and TRUNCATED in response.flags:
            result.unreadable = "the document is cut: it is over GOOGLEBOTLIKE_MAX_BYTES, or came incomplete"
        elif found:
            try:
                result.analysis = await self.analyse(response)
            except PageTooComplex as error:
                result.unreadable = str(error)
        fields = {
            name.decode("latin-1").lower(): values[-1].decode("latin-1")
            for name, values in dict.items(response.headers)
            if values
        }
        result.challenge = is_challenge(response.status, fields, result.analysis) or ""
        return result

    async def analysis_if_any(self, response: Response) -> Analysis | None:
        with suppress(PageTooComplex, ParserFailed):
            return await self.analyse(response)
        return None


async def off_loop_if_long(work: Callable[..., T], *texts: str) -> T:
    return await asyncio.to_thread(work, *texts) if sum(map(len, texts)) > 100_000 else work(*texts)
