"""Sends alerts by SMTP, as Scrapy's MAIL_ settings say."""

import asyncio
import logging
import smtplib
import ssl
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from email.message import EmailMessage
from email.utils import formatdate

from scrapy.settings import BaseSettings

from googlebotlike.errors import UserError
from googlebotlike.extensions.alerts.incidents import Alert
from googlebotlike.extensions.alerts.words import WORDS, headline
from googlebotlike.urls import digest

logger = logging.getLogger(__name__)

TIMEOUT = 20.0


class Mailer:
    def __init__(self, settings: BaseSettings, recipients: Sequence[str]) -> None:
        self._settings, self._recipients = settings, recipients
        try:
            self._port = settings.getint("MAIL_PORT")
            self._ssl, self._tls = settings.getbool("MAIL_SSL"), settings.getbool("MAIL_TLS")
        except ValueError:
            raise UserError("MAIL_PORT must be a number, and MAIL_SSL and MAIL_TLS True or False.") from None

    async def send(self, alerts: Sequence[Alert], sent: list[Alert]) -> None:
        """Adds each alert to `sent` as the server accepts it."""
        outcome: Future[None] = Future()
        outcome.set_running_or_notify_cancel()

        def work() -> None:
            try:
                self._send(alerts, sent)
            except Exception as error:
                outcome.set_exception(error)
            else:
                outcome.set_result(None)

        # An executor's thread would keep the process alive for as long as a mail server hangs.
        threading.Thread(target=work, name="googlebotlike-mail", daemon=True).start()
        await asyncio.wrap_future(outcome)

    def _send(self, alerts: Sequence[Alert], sent: list[Alert]) -> None:
        host, user = self._settings["MAIL_HOST"], self._settings["MAIL_USER"]
        with (
            smtplib.SMTP_SSL(host, self._port, timeout=TIMEOUT, context=ssl.create_default_context())
            if self._ssl
            else smtplib.SMTP(host, self._port, timeout=TIMEOUT)
        ) as server:
            server.ehlo_or_helo_if_needed()
            if not self._ssl and (self._tls or (user and server.has_extn("starttls"))):
                server.starttls(context=ssl.create_default_context())
            if user:
                server.login(user, self._settings["MAIL_PASS"] or "")
            for alert in alerts:
                for recipient, (code, reason) in server.send_message(self._letter(alert)).items():
                    said = reason.decode(errors="replace")
                    logger.warning("The mail server refused an alert for %s: %d %r", recipient, code, said)
                sent.append(alert)

    def _letter(self, alert: Alert) -> EmailMessage:
        letter = EmailMessage()
        letter["From"], letter["To"] = self._settings["MAIL_FROM"], ", ".join(self._recipients)
        letter["Subject"] = f"[googlebotlike] {'' if alert.active else 'Recovered: '}{headline(alert)}"
        letter["Date"] = formatdate(alert.at, usegmt=True)
        # If a crash makes it go twice, mail programs can tell.
        letter["Message-ID"] = f"<{digest(repr(alert).encode()):x}@googlebotlike.invalid>"
        letter["Auto-Submitted"] = "auto-generated"
        advice = f"{WORDS[alert.kind].meanwhile}\n`googlebotlike status` shows how each host stands."
        paragraphs = (f"{headline(alert)}.", alert.detail, advice if alert.active else "")
        letter.set_content("\n\n".join(filter(None, paragraphs)), cte="quoted-printable")
        letter.policy = letter.policy.clone(max_line_length=998)  # a folded subject defeats mail filters
        return letter
