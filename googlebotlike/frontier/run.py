"""Which frontier a run works on, and what it keeps of earlier runs."""

import math
import secrets
from collections.abc import Callable
from itertools import count
from pathlib import Path

from scrapy.crawler import Crawler
from scrapy.utils.misc import load_object

from googlebotlike.compat.spiders import spider_arguments
from googlebotlike.config import PREFIX, Config, default_crawler_name
from googlebotlike.errors import UserError
from googlebotlike.store.base import Batch, Store
from googlebotlike.store.records import RUN_SETTINGS, Lane, Spaces
from googlebotlike.urls import digest

PASSES = "passes"  # a record space; for each crawler that holds just one pass, when that may be forgotten
PASS_KEPT = 7 * 86400


class Run:
    def __init__(self, crawler: Crawler, config: Config, *, is_site: bool) -> None:
        assert crawler.spider
        self._config, self._is_site = config, is_site
        self._job_folder = None if is_site else crawler.settings["JOBDIR"]
        keeps_seen = self._job_folder or crawler.settings.getbool("SCHEDULER_PERSIST")
        self._is_one_pass = not (is_site or config.incremental or keeps_seen)  # the next starts afresh
        self.resumable = bool(not self._is_one_pass or config.crawler or config.daily_budget)
        self.name = self.given_name = config.crawler or self._default_name(crawler)
        try:
            self._scorer: Callable[[str, str], float] | None = config.scorer and load_object(config.scorer)
        except (ImportError, NameError, ValueError) as error:
            raise UserError(f"{PREFIX}SCORER cannot be loaded: {error}") from None

    def _default_name(self, crawler: Crawler) -> str:
        assert crawler.spider
        name = default_crawler_name(crawler.settings, crawler.spider.name)
        # Scrapyd passes a new _job and _version each time.
        arguments = {
            key: value for key, value in spider_arguments(crawler.spider).items() if not key.startswith("_")
        }
        if self._job_folder:
            # The mark lives in the folder, so that deleting the folder starts afresh, as in plain Scrapy.
            mark = Path(self._job_folder, "googlebotlike.id")
            if not mark.exists():
                mark.parent.mkdir(parents=True, exist_ok=True)
                mark.write_text(secrets.token_hex(4))
            return f"{name}-{mark.read_text().strip()}"
        if arguments and not self._is_site:
            return f"{name}-{digest(repr(sorted(arguments.items())).encode()) >> 31:08x}"
        return name

    def score(self, url: str, referrer: str) -> float:
        score = float(self._scorer(url, referrer)) if self._scorer else 0.0
        if not math.isfinite(score):
            raise UserError(f"{PREFIX}SCORER gave {score} for {url}; it must give a finite number.")
        return score

    def join(self, store: Store, status: str) -> tuple[str, bool]:
        """Returns the worker's id, and whether it is alone."""
        worker, alone, holds_a_pass = self._join_a_free_name(store, status)
        if self._is_one_pass:
            resumes = self.resumable and alone and self._unfinished(store)
            expires: bytes | None = b"inf" if self.resumable else b"%d" % (store.now() + PASS_KEPT)
        else:
            resumes, expires = not holds_a_pass, None
        if alone and not resumes:
            self._start_afresh(store)
        store.commit(self.name, None, Batch(records={(PASSES, self.name): expires}))
        if not self.resumable:
            _forget_old_passes(store)
        return worker, alone

    def _join_a_free_name(self, store: Store, status: str) -> tuple[str, bool, bool]:
        """A single pass must not clear a lasting frontier, nor share a queue unless it was asked to."""
        copies = count(2)
        while True:
            holds_a_pass = bool(store.get(PASSES, [self.name]))
            is_lasting = not holds_a_pass and bool(store.get(Spaces(self.name).notes, [RUN_SETTINGS]))
            worker, others = store.join(self.name, status)
            is_taken = is_lasting or (others and not self.resumable)
            if not (self._is_one_pass and is_taken):
                return worker, not others, holds_a_pass
            store.leave(self.name, worker)
            self.name = f"{self.given_name}+{next(copies)}"

    def _unfinished(self, store: Store) -> bool:
        hosts = store.hosts(self.name)
        waiting = any(any(store.count(self.name, hosts, lane)) for lane in (Lane.DISCOVERY, Lane.TAKEN))
        return waiting or any(store.scan(Spaces(self.name).undelivered))

    def _start_afresh(self, store: Store) -> None:
        space = Spaces(self.name).hosts
        budgets = list(store.scan(space)) if self._config.daily_budget else []
        store.forget(self.name)
        store.commit(self.name, None, Batch(records={(space, host): state for host, state in budgets}))


def _forget_old_passes(store: Store) -> None:
    """Each set of spider arguments leaves its last pass, for `export` and `report`. They must not pile up."""
    now = store.now()
    for name in [name for name, expires in store.scan(PASSES) if float(expires) < now]:
        worker, others = store.join(name, "")
        store.leave(name, worker)
        if not others:
            store.commit(name, None, Batch(records={(PASSES, name): None}))
            store.forget(name)
