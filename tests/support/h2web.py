"""A TLS server on loopback whose HTTP/2 misbehaves as a test tells it to, and whose HTTP/1.1 is sound."""

import select
import socket
import ssl
import time

from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import RequestReceived
from web import Hit, Site, _Handler

HTML = [(":status", "200"), ("content-type", "text/html")]


class HangUp(Exception):
    pass


class _EitherHandler(_Handler):
    def handle(self):
        if self.request.selected_alpn_protocol() != "h2":
            return super().handle()
        site = self.server.site
        site.h2_connections += 1
        self.machine = H2Connection(H2Configuration(client_side=False, header_encoding="utf-8"))
        self.machine.initiate_connection()
        while data := self.request.recv(65536):
            for event in self.machine.receive_data(data):
                if isinstance(event, RequestReceived):
                    self.stream, headers = event.stream_id, dict(event.headers)
                    site.h2_log.append(Hit(time.time(), "GET", headers[":path"], headers, b""))
                    site.behave(self, headers[":path"])
            self.flush()
        return None

    def flush(self):
        self.request.sendall(self.machine.data_to_send())

    def send(self, headers, body=b"", end=True):
        self.machine.send_headers(self.stream, headers, end_stream=end and not body)
        if body:
            self.machine.send_data(self.stream, body, end_stream=end)
        self.flush()

    def answer_well(self, path):
        body = self.server.site.routes.get(path)
        self.send(*((HTML, body.encode()) if body else ([(":status", "404")],)))


def tls_for(authority, address, *protocols):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(address).configure_cert(context)
    context.set_alpn_protocols(protocols)
    return context


def speak_h2(site: Site, behave):
    """`behave(handler, path)` answers each HTTP/2 request. `site.log` keeps to HTTP/1.1."""
    site.behave, site.h2_log, site.h2_connections = behave, [], 0
    site._server.RequestHandlerClass = _EitherHandler
    return site


class Tunnel(_Handler):
    """A proxy. Its site's log gets each host that it was asked for."""

    def do_CONNECT(self):
        self.server.site.log.append(self.path)
        address, port = self.path.split(":")
        assert address.startswith("127.")
        with socket.create_connection((address, int(port))) as far:
            self.send_response(200)
            self.end_headers()
            other = {far: self.request, self.request: far}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)
        self.close_connection = True
