"""Serves the demo's site on a free port of the loopback address."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from googlebotlike.demo.shop import Shop
from googlebotlike.urls import digest


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64
    shop: Shop


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        # The crawler hangs up on the oversized page.
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        reply = self.server.shop.answer(self.path, mobile="Mobile" in self.headers.get("User-Agent", ""))
        status, body = reply.status, reply.body.encode()
        etag = f'"{digest(body):x}"'
        if status == 200 and self.headers["If-None-Match"] == etag:
            status, body = 304, b""
        self.send_response(status)
        for name, value in (("Content-Type", reply.kind), ("ETag", etag), *reply.headers):
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def open_shop() -> Iterator[Shop]:
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.shop = Shop(f"http://127.0.0.1:{server.server_address[1]}")
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.shop
        finally:
            server.shutdown()
