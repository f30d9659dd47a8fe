"""Alerts, from real crawls to an SMTP server on loopback."""

import email
import email.policy
import socket
import time

import pytest
from aiosmtpd.controller import Controller
from web import flat_site, page, wait_for

from googlebotlike.extensions.alerts.incidents import CALM, ErrorWatch
from googlebotlike.extensions.alerts.state import SENDING_TIME, AlertState, Condition, Observation
from googlebotlike.store.sqlite import SqliteStore

ERRORS = Condition("a.test", "errors")


class Inbox:
    def __init__(self):
        self.letters, self.answer = [], "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.answer.startswith("250"):
            letter = email.message_from_bytes(envelope.content, policy=email.policy.default)
            self.letters.append((envelope.rcpt_tos, letter))
        return self.answer

    @property
    def subjects(self):
        return [letter["Subject"].removeprefix("[googlebotlike] ") for _, letter in self.letters]


@pytest.fixture
def inbox():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    inbox = Inbox()
    inbox.settings = {"alert_to": "ann@a.test,bo@a.test", "MAIL_HOST": "127.0.0.1", "MAIL_PORT": port}
    server = Controller(inbox, "127.0.0.1", port, server_hostname="mail.test", ready_timeout=60)
    server.start()
    yield inbox
    server.stop()


def test_one_mail_for_an_incident_and_one_for_its_end_despite_restarts_and_mail_faults(serve, work, inbox):
    site = serve({"/": page("Home"), "/robots.txt": 503})
    settings = {"max_wait": 0, **inbox.settings}
    inbox.answer = "451 Not now"
    log = work.start(site.url, **settings).wait(1).log
    assert "could not be mailed" in log and not inbox.letters
    inbox.answer = "250 OK"
    for run in [work.start(site.url, crawler=name, **settings) for name in "ab"]:
        run.wait(1)
    assert inbox.subjects == [f"{site.host}: robots.txt is unreachable"]
    recipients, letter = inbox.letters[0]
    assert recipients == ["ann@a.test", "bo@a.test"] and "503" in letter.get_content()
    site.routes["/robots.txt"] = 404
    work.crawl(site.url, **inbox.settings)
    assert inbox.subjects[1:] == [f"Recovered: {site.host}: robots.txt can be read again"]


def test_a_spike_is_mailed_and_signalled_but_a_hiccup_is_not(serve, work, inbox):
    spiky, steady = serve(flat_site(40)), serve(flat_site(10))
    spiky.routes |= {f"/p{number}": 500 for number in range(0, 40, 3)}
    steady.before = lambda hit: 503 if 5 <= len(steady.log) < 8 else None
    work.project("""
        from googlebotlike import signals

        class Shop(scrapy.Spider):
            name = "shop"

            async def start(self):
                self.crawler.signals.connect(self.told, signals.alert)
                self.crawler.signals.send_catch_log(
                    signals.host_condition, host="a.test\\r\\nBcc: x@b.test", kind="blocked", active=True,
                    detail="caf\\xe9\\r\\n.\\r\\nRCPT TO:<x@b.test>")
                for url in self.urls.split():
                    yield scrapy.Request(url)

            def parse(self, response):
                yield from response.follow_all(css="a")

            def told(self, host, kind, active):
                self.logger.info("told %s %s %s.", host, kind, active)
    """)
    quick = {"start_rate": 100, "RETRY_ENABLED": False, "CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    log = work.spider("shop", "-a", f"urls={spiky.url} {steady.url}", **quick, **inbox.settings).log
    assert inbox.subjects == [
        "a.test Bcc: x@b.test: the host seems to block us",
        f"{spiky.host}: many requests are failing",
    ]
    recipients, forged = inbox.letters[0]
    assert len(recipients) == 2 and "Bcc" not in forged and "café" in forged.get_content()
    assert log.count(f"told {spiky.host} errors True.") == 1 and f"told {steady.host}" not in log


def test_a_lasting_outage_is_mailed_while_the_crawl_runs(serve, work, inbox):
    site = serve(flat_site(30))
    site.before = lambda hit: 503 if len(site.log) > 8 and not inbox.letters else None
    run = work.start(site.url, tiers="30,9000", start_rate=100, **inbox.settings)
    wait_for(lambda: len(inbox.letters) == 2, 110)
    run.kill()
    assert inbox.subjects == [
        f"{site.host}: many requests are failing",
        f"Recovered: {site.host}: requests succeed again",
    ]


def test_a_mail_server_that_hangs_does_not_keep_the_process(serve, work):
    site = serve({"/robots.txt": 503})
    with socket.create_server(("127.0.0.1", 0)) as silent:
        mail = {"MAIL_HOST": "127.0.0.1", "MAIL_PORT": silent.getsockname()[1], "alert_to": "ann@a.test"}
        assert "did not answer in time" in work.start(site.url, max_wait=0, **mail).wait(1).log
    assert len(AlertState(["ann@a.test"], 1).take_mail(SqliteStore(work.folder / ".googlebotlike"))) == 1


@pytest.fixture
def at(monkeypatch):
    """Sets the clock, reports a state if one is given, and returns the alerts that follow."""
    store, state = SqliteStore(None), AlertState(["ann@a.test"], 1)

    def step(now, active=None):
        monkeypatch.setattr(time, "time", lambda: now)
        reports = [] if active is None else [Observation(ERRORS, active, "")]
        return [alert.active for alert in state.update(store, reports, [ERRORS], [])[0]]

    step.store, step.state = store, state
    return step


def test_hiccups_leave_no_trace(at):
    for start in (0, 1000, 2000):
        assert at(start, True) + at(start + 20, False) + at(start + 900) == []
    assert not at.state.incidents(at.store)


def test_flapping_is_one_incident(at):
    alerts = [alert for second in range(0, 3000, 10) for alert in at(second, second % 100 == 0)]
    assert alerts == [True]
    assert at(3000 + CALM) == [False] and at(9000) == []


def test_mail_is_with_one_sender_until_it_is_taken_for_dead(at):
    assert at(0, True) + at(30) == [True]
    assert len(at.state.take_mail(at.store)) == 1 and not at.state.take_mail(at.store)
    at(30 + SENDING_TIME)
    assert len(at.state.take_mail(at.store)) == 1


@pytest.mark.parametrize(("every", "troubled"), [(2, True), (5, True), (8, False)])
def test_errors_spike_without_being_consecutive(every, troubled):
    watch = ErrorWatch()
    for number in range(500):
        watch.note(number % every == 0)
    assert watch.troubled is troubled
    for _ in range(20):
        watch.note(False)
    assert not watch.troubled
