"""Which frontier a run works on, and what it keeps of earlier runs."""

import logging
import math
import secrets
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from googlebotlike.compat.spiders import is_trial, spider_arguments
from googlebotlike.config import PREFIX, Config, default_crawler_name
from googlebotlike.errors import UserError
from googlebotlike.store.base import Batch, Store, Want
from googlebotlike.store.bulk import STEP
from googlebotlike.store.records import RUN_SETTINGS, Entry, Lane, Spaces
from googlebotlike.urls import digest

logger = logging.getLogger(__name__)

PASSES = "passes"  # a record space; for each crawler that holds just one pass, when that may be forgotten
PASS_KEPT = 7 * 86400
LOGS_IN = "logs in"  # among a crawler's notes, if its spider has sent a password
_MARK = "googlebotlike.id"  # in a JOBDIR of release 0.1.0, which kept its state in the shared store


def store_in_job_folder(settings: BaseSettings, config: Config) -> str | None:
    """A named crawler may have other workers, so it stays in the shared store."""
    folder = settings["JOBDIR"]
    is_own = folder and not config.crawler and not Path(folder, _MARK).exists()
    return str(Path(folder, "googlebotlike").absolute()) if is_own else None


class Run:
    def __init__(self, crawler: Crawler, config: Config, *, is_site: bool) -> None:
        assert crawler.spider
        self._config, self._is_site = config, is_site
        settings, has_job = crawler.settings, not (is_site or is_trial(crawler))
        self.job_folder = Path(settings["JOBDIR"]) if settings["JOBDIR"] and has_job else None
        self._flushes = settings.getbool("SCHEDULER_FLUSH_ON_START")
        self.indexes = config.incremental or (config.prune and not is_site)  # the spider's own requests
        self.has_history = self.logs_in = False
        keeps_seen = self.job_folder or settings.getbool("SCHEDULER_PERSIST")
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
        if self.job_folder:
            mark = self.job_folder / _MARK
            return f"{name}-{mark.read_text().strip()}" if mark.exists() else name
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
        if self.job_folder and (self.job_folder / _MARK).exists() and not store.hosts(self.name):
            logger.warning(
                "%s has its queue in another store than this, so it starts afresh.", self.job_folder
            )
        worker, alone, holds_a_pass = self._join_a_free_name(store, status)
        if self._is_one_pass:
            resumes = self.resumable and alone and self._unfinished(store)
            expires: bytes | None = b"inf" if self.resumable else b"%d" % (store.now() + PASS_KEPT)
        else:
            resumes, expires = not holds_a_pass, None
        if self._flushes and (self._is_site or self._config.incremental or not alone):
            cause = "it would empty an index; use `forget`" if alone else "other workers are using the queue"
            logger.warning("SCHEDULER_FLUSH_ON_START is ignored, since %s.", cause)
        elif alone and (self._flushes or not resumes):
            self._start_afresh(store)
        self.has_history = not self._is_site and bool(store.hosts(self.name))
        self.logs_in = bool(store.get(Spaces(self.name).notes, [LOGS_IN]))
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
        """What `submit` has queued does not count: it belongs to the next pass as well."""
        taken = any(store.count(self.name, store.hosts(self.name), Lane.TAKEN))
        waiting = taken or any(
            entry.page.request and not entry.page.fetches for entry in self._waiting(store)
        )
        return waiting or any(store.scan(Spaces(self.name).undelivered))

    def _waiting(self, store: Store) -> Iterator[Entry]:
        hosts = store.hosts(self.name)
        for host, size in zip(hosts, store.count(self.name, hosts, Lane.DISCOVERY), strict=True):
            for offset in range(0, size, STEP):
                yield from store.peek(self.name, [Want(host, Lane.DISCOVERY, STEP, offset)])[0]

    def _start_afresh(self, store: Store) -> None:
        space = Spaces(self.name).hosts
        budgets = list(store.scan(space)) if self._config.daily_budget else []
        batch = Batch(records={(space, host): state for host, state in budgets})
        for entry in self._waiting(store):
            if entry.page.source in ("submitted", "views") and entry.page.request is None:
                # Under its own key, it would keep the spider's request for that URL out.
                entry.key = entry.key if self.indexes or self._is_site else secrets.randbits(63)
                batch.offers[entry.ref] = entry
        store.forget(self.name)
        store.commit(self.name, None, batch)


def _forget_old_passes(store: Store) -> None:
    """Each set of spider arguments leaves its last pass, for `export` and `report`. They must not pile up."""
    now = store.now()
    for name in [name for name, expires in store.scan(PASSES) if float(expires) < now]:
        worker, others = store.join(name, "")
        store.leave(name, worker)
        if not others:
            store.commit(name, None, Batch(records={(PASSES, name): None}))
            store.forget(name)
