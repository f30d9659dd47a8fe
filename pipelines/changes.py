"""Lets through only the items that are new, or have changed materially since they were last delivered."""

from typing import Any, ClassVar, Self

import msgspec
from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from googlebotlike.errors import UserError
from googlebotlike.indexing.spider_answers import TIME_FIELDS
from googlebotlike.page.change import material_change
from googlebotlike.scheduler import Scheduler, scheduler_of
from googlebotlike.services import Services
from googlebotlike.urls import digest, key_form
from googlebotlike.zstandard import zstd

PROSE_LENGTH = 80  # a shorter value, such as a price or a date, is a fact that must match exactly
MAX_RECENT = 10_000


class ChangeFilterPipeline:
    """Subclass it to name other fields."""

    identity_fields: ClassVar[tuple[str, ...]] = ("url", "id", "sku")
    ignored_fields: ClassVar[tuple[str, ...]] = TIME_FIELDS

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def __init__(self, crawler: Crawler) -> None:
        services = Services.of(crawler)
        self._crawler, self._store, self._count = crawler, services.store, services.lifecycle.count
        if not services.has_addon:
            raise UserError("ChangeFilterPipeline keeps its versions in the store, so it needs the add-on.")
        self._passing: dict[int, tuple[str, bytes]] = {}  # by the id of an item in later pipelines
        self._recent: dict[str, bytes] = {}  # delivered, but perhaps not yet in the store
        crawler.signals.connect(self._delivered, signals.item_scraped)
        for signal in (signals.item_dropped, signals.item_error):
            crawler.signals.connect(self._lost, signal)

    @property
    def _scheduler(self) -> Scheduler:
        scheduler = scheduler_of(self._crawler)
        assert scheduler
        return scheduler

    @property
    def _space(self) -> str:
        # Not among the crawler's own spaces, which a run without INCREMENTAL clears.
        return f"items:{self._scheduler.run.given_name}"

    async def process_item(self, item: Any) -> Any:
        fields = msgspec.to_builtins(
            ItemAdapter(item).asdict(), enc_hook=str, str_keys=True, order="deterministic"
        )
        fields = {name: value for name, value in fields.items() if name not in self.ignored_fields}
        identity = {name: fields.pop(name) for name in self.identity_fields if fields.get(name) is not None}
        if isinstance(identity.get("url"), str):
            identity["url"] = key_form(identity["url"])
        # An item that names nothing is known by all that it says.
        key = f"{digest(msgspec.json.encode([type(item).__name__, identity or fields])):x}"
        found = await self._store.get(self._space, [key])
        last = self._recent.get(key) or found.get(key)
        if last and not _differs(msgspec.json.decode(zstd.decompress(last)), fields):
            self._count("items/unchanged")
            raise DropItem("No material change since it was last delivered", log_level="DEBUG")
        self._count(f"items/{'changed' if last else 'new'}")
        self._passing[id(item)] = (key, zstd.compress(msgspec.json.encode(fields)))
        return item

    def _delivered(self, item: Any) -> None:
        """A version counts only once its feed is safe, so a crash cannot hide a change."""
        if version := self._passing.pop(id(item), None):
            if len(self._recent) >= MAX_RECENT:
                del self._recent[next(iter(self._recent))]
            self._recent[version[0]] = version[1]
            self._scheduler.crawl.outbox.once_safe(self._space, *version)

    def _lost(self, item: Any) -> None:
        self._passing.pop(id(item), None)


def _differs(old: Any, new: Any) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() != new.keys() or any(_differs(old[name], new[name]) for name in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) != len(new) or any(map(_differs, old, new))
    if isinstance(old, str) and isinstance(new, str) and max(len(old), len(new)) >= PROSE_LENGTH:
        return material_change("", old, "", new) is not None
    return bool(old != new)
