"""A fetched document, as the store holds it until it has been rendered."""

from typing import Any, Self

import msgspec
from msgspec import Struct
from scrapy import Request
from scrapy.http import Headers, HtmlResponse, Response

from googlebotlike.http.meta import FROM_PUBLIC, SITE, SOFT_404_EVIDENCE
from googlebotlike.page.model import Link
from googlebotlike.zstandard import zstd

_KEPT_META = ("depth", "download_latency", FROM_PUBLIC, SITE, SOFT_404_EVIDENCE)


class PendingPage(Struct):
    url: str
    status: int
    headers: dict[bytes, list[bytes]]
    body: bytes
    flags: list[str]
    meta: dict[str, Any]
    hops: int  # of the redirects that led to it
    reason: str  # for rendering it
    on_trial: bool  # so that what is learned while it waits may let it off
    new_links: list[Link] = []  # those that its HTML was the first to show us

    @classmethod
    def of(cls, request: Request, response: Response, hops: int, reason: str, on_trial: bool) -> Self:
        headers = {name: list(values) for name, values in response.headers.items()}
        if request.meta.get("dont_cache"):  # as for a request with credentials
            headers.pop(b"Set-Cookie", None)  # it would be as good as the password
        meta = {name: request.meta[name] for name in _KEPT_META if name in request.meta}
        return cls(
            response.url,
            response.status,
            headers,
            response.body,
            response.flags,
            meta,
            hops,
            reason,
            on_trial,
        )

    def response(self) -> Response:
        request = Request(self.url, meta=self.meta | {"handle_httpstatus_all": True, "verbatim_url": True})
        return HtmlResponse(self.url, self.status, Headers(self.headers), self.body, self.flags, request)

    def pack(self) -> bytes:
        return zstd.compress(msgspec.msgpack.encode(self), level=1)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        return msgspec.msgpack.decode(zstd.decompress(packed), type=cls)
