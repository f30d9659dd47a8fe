"""Web servers on loopback that tests script, and whose logs they read."""

import random
import socket
import threading
import time
from collections import Counter
from dataclasses import dataclass
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

EVERY_LOOPBACK = "0.0.0.0"  # as a Site's address: all of 127.x.y.z, and no other interface (Linux)
WORDS = [
    a + b + c for a in ("ba", "ko", "mi", "su", "te", "lo", "ra") for b in "dgklmnprstv" for c in "aeiou"
]


def prose(seed, words=60):
    """Text that is the same for one seed, and unlike that of any other."""
    return " ".join(random.Random(str(seed)).choices(WORDS, k=words)).capitalize() + "."


def page(title, *links, text=None, head=""):
    anchors = "".join(f'<li><a href="{escape(link)}">{escape(link)}</a></li>' for link in links)
    body = prose(title) if text is None else text
    return (
        f"<!doctype html><html><head><title>{title}</title>{head}</head>"
        f"<body><main><h1>{title}</h1><p>{body}</p></main><nav><ul>{anchors}</ul></nav></body></html>"
    )


def flat_site(count, prefix="/p"):
    """A home page that links to `count` others."""
    paths = [f"{prefix}{number}" for number in range(count)]
    return {"/": page("Home", *paths)} | {path: page(f"Page {path}") for path in paths}


def redirect(location, status=301, **headers):
    return status, {"Location": location, **headers}, ""


@dataclass
class Hit:
    at: float
    method: str
    path: str
    headers: object
    body: bytes
    status: int = 0
    ended: float = 0.0


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _answer(self):
        site = self.server.site
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        hit = Hit(time.time(), self.command, self.path, self.headers, body)
        site.log.append(hit)
        reply = site.routes.get(self.path, site.routes.get(self.path.partition("?")[0], site.default))
        reply = site.before(hit) or (reply(hit) if callable(reply) else reply)
        if isinstance(reply, int):
            reply = (reply, {}, f"status {reply}")
        hit.status, headers, content = reply if isinstance(reply, tuple) else (200, {}, reply)
        content = content.encode() if isinstance(content, str) else content
        if "ETag" in headers and self.headers.get("If-None-Match") == headers["ETag"]:
            hit.status, content = 304, b""
        self.send_response(hit.status)
        for name, value in {"Content-Type": "text/html; charset=utf-8", **headers}.items():
            self.send_header(name, value)
        hit.ended = time.time()
        if isinstance(content, bytes):
            self.send_header("Content-Length", len(content))
            self.end_headers()
            self.wfile.write(content)
        else:
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            for chunk in filter(None, content):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_PUT = _answer

    def log_message(self, *args):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def server_bind(self):
        # HTTPServer would look its own name up.
        if self.server_address[0] == EVERY_LOOPBACK:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        self.socket.bind(self.server_address)

    def handle_error(self, request, client_address):
        pass  # crawlers hang up, and are killed


class Site:
    """`routes` maps a path to a reply, or to a function of the Hit that gives one.

    A reply is HTML, a status, or (status, headers, body), where the body may be an iterator of bytes.
    `before` sees every Hit first, and may answer it. A matching If-None-Match gets a 304.
    """

    def __init__(self, routes=None, *, default=404, address=None, port=0, tls=None):
        self.routes, self.default, self.log = dict(routes or {}), default, []
        self.before = lambda hit: None
        self.address = address or "127." + ".".join(
            str(random.SystemRandom().randint(1, 250)) for _ in range(3)
        )
        self._server = _Server((self.address, port), _Handler)
        self._server.site = self
        self.port = self._server.socket.getsockname()[1]
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.host = f"{self.address}:{self.port}"
        self.origin = f"{'https' if tls else 'http'}://{self.host}"
        self.url = f"{self.origin}/"
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def paths(self):
        return [hit.path for hit in self.log]

    @property
    def pages(self):
        """How often each routed path was fetched: no probes, robots.txt or sitemap."""
        counted = (
            path for path in self.paths if path.partition("?")[0] in self.routes or path in self.routes
        )
        return Counter(path for path in counted if path not in ("/robots.txt", "/sitemap.xml"))

    @property
    def gaps(self):
        return [later - earlier for earlier, later in pairwise(sorted(hit.at for hit in self.log))]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result
