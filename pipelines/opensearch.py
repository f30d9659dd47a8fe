"""Keeps the index at GOOGLEBOTLIKE_OPENSEARCH in step with the crawl: one document for each page."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, ClassVar

import msgspec
from itemadapter import ItemAdapter

from googlebotlike.errors import UserError
from googlebotlike.extensions.exporters import as_json

from .batching import BatchingPipeline, Rejected, SinkError, Unavailable

_KEYWORDS = ("url", "final_url", "event", "content_type", "language", "kind")
_DATES = ("fetched_at", "published", "modified")


class _Result(msgspec.Struct):
    status: int
    error: dict[str, Any] | None = None


class _BulkAnswer(msgspec.Struct):
    items: list[dict[str, _Result]]


class OpenSearchPipeline(BatchingPipeline):
    service = "OpenSearch"
    mappings: ClassVar[dict[str, Any]] = {  # for an index that does not exist yet
        "date_detection": False,  # or a first title of "2024-01-01" would make all titles dates
        "properties": {
            **{name: {"type": "keyword"} for name in _KEYWORDS},
            **{name: {"type": "date", "ignore_malformed": True} for name in _DATES},
            **{name: {"type": "text"} for name in ("title", "text", "description", "markdown", "reason")},
            # Kept but not indexed: sites give one name to text, objects and lists alike.
            "structured_data": {"type": "object", "enabled": False},
        },
    }
    _index_exists = False

    def address(self) -> str:
        if not self.config.opensearch:
            raise UserError("OpenSearchPipeline needs GOOGLEBOTLIKE_OPENSEARCH, the URL of an index.")
        return self.config.opensearch.rstrip("/")

    def document_id(self, item: Any) -> str:
        """An id may have 512 bytes, and a URL can be longer."""
        return hashlib.sha256(ItemAdapter(item)["url"].encode()).hexdigest()

    def encode(self, item: Any) -> bytes:
        target = {"_id": self.document_id(item)}
        if ItemAdapter(item).get("event") == "gone":
            return as_json({"delete": target}) + b"\n"
        return b"%b\n%b\n" % (as_json({"index": target}), as_json(item))

    async def send(self, records: list[bytes]) -> Mapping[int, str]:
        if not self._index_exists:
            await self._create_index()
        body = await self.request("POST", f"{self.url}/_bulk", b"".join(records), "application/x-ndjson")
        results = []
        with suppress(msgspec.DecodeError):
            actions = msgspec.json.decode(body, type=_BulkAnswer).items
            results = [result for action in actions for result in action.values()]
        if len(results) != len(records):
            raise SinkError("its answer is not that of the bulk API")
        refused = {
            position: f"{result.error.get('type')}: {str(result.error.get('reason'))[:300]}"
            for position, result in enumerate(results)
            if result.error
        }
        for position, problem in refused.items():
            if results[position].status == 429 or results[position].status >= 500:
                # The whole batch goes again, which keeps the order of one page's events.
                raise Unavailable(problem)
        return refused

    async def _create_index(self) -> None:
        try:
            await self.request("PUT", self.url, as_json({"mappings": self.mappings}))
        except Unavailable:
            raise
        except SinkError as refusal:
            # It exists already, or else this user may only write to it.
            try:
                await self.request("HEAD", self.url)
            except Unavailable:
                raise
            except SinkError:
                if isinstance(refusal, Rejected):
                    raise SinkError("the index cannot be created; its name must be in lower case") from None
        self._index_exists = True
