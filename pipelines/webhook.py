"""Posts items to GOOGLEBOTLIKE_WEBHOOK, as JSON arrays."""

from collections.abc import Mapping
from typing import Any

from googlebotlike.errors import UserError
from googlebotlike.extensions.exporters import as_json

from .batching import BatchingPipeline


class WebhookPipeline(BatchingPipeline):
    service = "The webhook"

    def address(self) -> str:
        if not self.config.webhook:
            raise UserError("WebhookPipeline needs GOOGLEBOTLIKE_WEBHOOK, the URL to post to.")
        return self.config.webhook

    def encode(self, item: Any) -> bytes:
        return as_json(item)

    async def send(self, records: list[bytes]) -> Mapping[int, str]:
        await self.request("POST", self.url, b"[%b]" % b",".join(records))
        return {}
