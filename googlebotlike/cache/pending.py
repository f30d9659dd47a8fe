"""What the event loop jots down for the cache. A thread turns it into edits, which takes longer."""

from dataclasses import dataclass
from functools import partial

from googlebotlike.cache.keys import fingerprint
from googlebotlike.cache.storage import CacheWrite
from googlebotlike.policy.addresses import is_public
from googlebotlike.policy.cache import CachedAnswer, CacheRequest, Copy, after_answer, after_hit
from googlebotlike.policy.cache_headers import Fields
from googlebotlike.zstandard import zstd

RawHeaders = list[tuple[bytes, list[bytes]]]
MAX_HEADER_BYTES = 32 * 1024


def fields_of(headers: RawHeaders) -> Fields:
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, values in headers for value in values]


@dataclass(slots=True)
class Served:
    ask: CacheRequest
    copy: Copy

    def edit(self) -> CacheWrite:
        return CacheWrite(self.ask, partial(after_hit, ask=self.ask, served=self.copy))


@dataclass(slots=True)
class Fetched:
    ask: CacheRequest
    at: float
    status: int
    headers: RawHeaders
    body: bytes | None  # None unless it is fit to be stored
    addresses: list[str] | None  # that may have served it; None through a proxy, which is part of the key

    def edit(self) -> CacheWrite:
        public = self.addresses is None or (bool(self.addresses) and all(map(is_public, self.addresses)))
        answer, packed = CachedAnswer(self.at, self.status, fields_of(self.headers), public=public), b""
        if self.body is not None and sum(len(value) for _, value in answer.fields) <= MAX_HEADER_BYTES:
            answer.body, answer.size = fingerprint(self.body), len(self.body)
            packed = zstd.compress(self.body, level=1)
        return CacheWrite(self.ask, partial(after_answer, ask=self.ask, answer=answer), answer.body, packed)
