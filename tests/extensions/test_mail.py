import asyncio
import socket

from aiosmtpd.controller import Controller
from scrapy.settings import Settings

from googlebotlike.extensions.alerts.incidents import Alert
from googlebotlike.extensions.alerts.mail import Mailer


class Picky:
    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("left@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"


def test_a_refused_recipient_is_logged(caplog):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server, sent = Controller(Picky(), "127.0.0.1", port, server_hostname="mail.test", ready_timeout=60), []
    server.start()
    try:
        mailer = Mailer(
            Settings({"MAIL_HOST": "127.0.0.1", "MAIL_PORT": port}), ["ann@a.test", "left@a.test"]
        )
        asyncio.run(mailer.send([Alert("a.test", "errors", True, "HTTP 500", 0.0)], sent))
    finally:
        server.stop()
    assert len(sent) == 1 and "left@a.test: 550 'No such user'" in caplog.text
