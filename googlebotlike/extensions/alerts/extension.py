"""Turns hosts' conditions into alerts: one when an incident starts, and one when it is over."""

import asyncio
import logging
import math
from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING

from scrapy import Request
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from googlebotlike import signals
from googlebotlike.config import DAY, Config
from googlebotlike.errors import StoreError
from googlebotlike.extensions.alerts.incidents import ERRORS, WINDOW, Alert, ErrorWatch
from googlebotlike.extensions.alerts.state import AlertState, Condition, Observation
from googlebotlike.extensions.alerts.words import headline, one_line
from googlebotlike.http.meta import EXCUSED
from googlebotlike.http.requests import origin_and_host
from googlebotlike.policy.pace import Result, result_of
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.runtime.waiting import wait_at_most
from googlebotlike.store.client import StoreClient
from googlebotlike.urls import redact

if TYPE_CHECKING:
    from googlebotlike.extensions.alerts.mail import Mailer

logger = logging.getLogger(__name__)

TICK = 0.5
MAIL_RETRY = 60.0
LAST_CALL = 6.0  # for mail, when the crawl ends
MOST_HOSTS_WATCHED = 50_000


class Alerts:
    def __init__(self, crawler: Crawler, config: Config, store: StoreClient, lifecycle: Lifecycle) -> None:
        self._store, self._lifecycle = store, lifecycle
        self._state = AlertState(config.alert_to, config.day / DAY)
        self._mailer: Mailer | None = None
        if config.alert_to:
            from googlebotlike.extensions.alerts import mail

            self._mailer = mail.Mailer(crawler.settings, config.alert_to)
        self._reports: list[Observation] = []
        self._next_looks: dict[Condition, float] = {}
        self._watches: dict[str, ErrorWatch] = {}
        self._updater: asyncio.Task[None] | None = None
        self._sender: asyncio.Task[None] | None = None
        self._has_mail, self._ended = asyncio.Event(), asyncio.Event()
        self._closing = False
        crawler.signals.connect(self._open, scrapy_signals.spider_opened)
        crawler.signals.connect(self._on_condition, signals.host_condition)
        crawler.signals.connect(self._on_response, scrapy_signals.response_downloaded)
        crawler.signals.connect(self._close, scrapy_signals.spider_closed)

    async def _open(self) -> None:
        for condition, incident in (await self._store.run(self._state.incidents)).items():
            if not incident.active:
                self._next_looks[condition] = 0.0
            elif condition.kind == ERRORS:
                self._watch(condition.host).in_a_row = True
        self._updater = self._lifecycle.spawn(self._keep_updating())
        self._sender = self._lifecycle.spawn(self._keep_mailing(self._mailer)) if self._mailer else None

    def _on_condition(self, host: str, kind: str, active: bool, detail: str) -> None:
        if kind == ERRORS:
            watch = self._watch(host)
            watch.in_a_row = active
            if watch.spiking:
                return
        self._report(host, kind, active, detail if active or kind not in (ERRORS, "dead") else "")

    def _on_response(self, response: Response, request: Request) -> None:
        failed = result_of(response.status) is not Result.GOOD
        if not (failed or self._watches):
            return
        host = origin_and_host(request)[1]
        if not (failed or host in self._watches):
            return
        if failed and request.meta.keys() & {"retry_times", EXCUSED}:
            return  # one broken page is one failure, however often it is tried
        watch = self._watch(host)
        was_troubled = watch.troubled
        watch.note(failed)
        if watch.troubled != was_troubled:
            count = watch.failures.bit_count()
            detail = f"{count} failures within {WINDOW} answers, last HTTP {response.status}"
            self._report(host, ERRORS, watch.troubled, detail if watch.troubled else "")
        if not (watch.failures or watch.troubled):
            del self._watches[host]

    def _watch(self, host: str) -> ErrorWatch:
        if host not in self._watches and len(self._watches) >= MOST_HOSTS_WATCHED:
            del self._watches[next(iter(self._watches))]
        return self._watches.setdefault(host, ErrorWatch())

    def _report(self, host: str, kind: str, active: bool, detail: str) -> None:
        logger.debug("%s: %s is %s", host, kind, "seen" if active else "not seen")
        self._reports.append(Observation(Condition(host, kind), active, one_line(redact(detail))))

    async def _keep_updating(self) -> None:
        while not self._ended.is_set():
            await wait_at_most(self._ended, TICK)
            await self._update()

    async def _update(self, forced: Collection[Condition] = ()) -> None:
        now = self._store.now()
        reports, self._reports = self._reports, []
        due = [condition for condition, at in self._next_looks.items() if at <= now]
        if not (reports or due or forced):
            return
        alerts, looks = await self._store.run(lambda store: self._state.update(store, reports, due, forced))
        self._next_looks = {key: at for key, at in (self._next_looks | looks).items() if at < math.inf}
        for alert in alerts:
            level = logging.WARNING if alert.active else logging.INFO
            logger.log(level, "%s%s", headline(alert), f" ({alert.detail})" if alert.detail else "")
            self._lifecycle.count(f"alerts/{alert.kind if alert.active else 'recovered'}")
            self._lifecycle.announce(
                signals.alert, host=alert.host, kind=alert.kind, active=alert.active, detail=alert.detail
            )
            self._has_mail.set()

    async def _keep_mailing(self, mailer: "Mailer") -> None:
        while True:
            last_round = self._closing
            self._has_mail.clear()
            await self._mail(mailer)
            if last_round:
                return
            await wait_at_most(self._has_mail, MAIL_RETRY)

    async def _mail(self, mailer: "Mailer") -> None:
        store = self._store
        while alerts := await store.run(self._state.take_mail):
            sent: list[Alert] = []
            try:
                await mailer.send(alerts, sent)
            except Exception as error:
                logger.error("An alert could not be mailed, and is kept for later: %s", one_line(repr(error)))
                return
            finally:
                await store.run(partial(self._state.return_mail, sent=sent))

    async def _close(self, reason: str) -> None:
        if self._lifecycle.failure or not self._updater:
            return
        self._ended.set()
        try:
            await self._updater
            await self._update()
            # Nobody may be back for days, so what is known now is said now.
            await self._update({key for key in self._next_looks if not self._may_be_a_hiccup(key, reason)})
            self._closing = True
            self._has_mail.set()
            if self._sender:
                await asyncio.wait_for(self._sender, LAST_CALL)
        except TimeoutError:
            logger.error(
                "The mail server did not answer in time. The next run sends the alerts that are left."
            )
        except StoreError as error:
            self._lifecycle.fail(error)

    def _may_be_a_hiccup(self, condition: Condition, reason: str) -> bool:
        watch = self._watches.get(condition.host) if condition.kind == ERRORS else None
        return bool(watch and watch.in_a_row and not watch.spiking and reason != "hosts_paused")
