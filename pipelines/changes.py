"""Lets through only the items that are new, or have changed materially since they were last delivered."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import msgspec
from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from googlebotlike.errors import UserError
from googlebotlike.indexing.spider_answers import TIME_FIELDS
from googlebotlike.page.difference import Difference, Version, compare
from googlebotlike.policy.noise import HostNoise, PageNoise, judge_change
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
        found = await self._store.get(self._space, [key, noise_key := f"{key}/noise"])
        last = self._recent.get(key) or found.get(key)
        if last and not self._differs(last, fields, noise_key, found.get(noise_key)):
            self._count("items/unchanged")
            raise DropItem("No material change since it was last delivered", log_level="DEBUG")
        self._count(f"items/{'changed' if last else 'new'}")
        self._passing[id(item)] = (key, zstd.compress(msgspec.json.encode(fields)))
        return item

    def _differs(self, last: bytes, fields: dict[str, Any], noise_key: str, noise: bytes | None) -> bool:
        """A doubtful part, such as a bare clock in a text, counts until it has differed in every run."""
        differences = list(_differences(msgspec.json.decode(zstd.decompress(last)), fields))
        change = next(filter(None, (each.change for each in differences)), None)
        doubts = (
            doubt._replace(shape=doubt.shape + number)
            for number, each in enumerate(differences)
            for doubt in each.doubts
        )
        history = msgspec.json.decode(noise, type=PageNoise) if noise else PageNoise()
        verdict = judge_change(Difference(change, tuple(doubts)), history, HostNoise(), 0, look=None)
        if noise or history.parts:
            kept = msgspec.json.encode(history) if history.parts else None
            self._scheduler.crawl.outbox.once_safe(self._space, noise_key, kept)
        return bool(verdict.change)

    def _delivered(self, item: Any) -> None:
        """A version counts only once its feed is safe, so a crash cannot hide a change."""
        if version := self._passing.pop(id(item), None):
            if len(self._recent) >= MAX_RECENT:
                del self._recent[next(iter(self._recent))]
            self._recent[version[0]] = version[1]
            self._scheduler.crawl.outbox.once_safe(self._space, *version)

    def _lost(self, item: Any) -> None:
        self._passing.pop(id(item), None)


def _differences(old: Any, new: Any) -> Iterator[Difference]:
    """One for each value, in order."""
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        for name in old:
            yield from _differences(old[name], new[name])
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for pair in zip(old, new, strict=True):
            yield from _differences(*pair)
    elif isinstance(old, str) and isinstance(new, str) and max(len(old), len(new)) >= PROSE_LENGTH:
        yield compare(Version("", old), Version("", new))
    else:
        yield Difference("a value differs" if old != new else None)
