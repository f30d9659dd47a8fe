"""A server on loopback that answers with exactly the bytes that a test gives it."""

import time

from web import Hit, _Handler

HANG_UP = b"<hang up>"  # at the end of a reply


class _RawHandler(_Handler):
    served = 0  # on this connection

    def do_GET(self):
        site = self.server.site
        if self.path not in site.raw:
            self.served += 1
            return self._answer()
        site.log.append(Hit(time.time(), self.command, self.path, self.headers, b""))
        reply = site.raw[self.path]
        reply = reply(self.served) if callable(reply) else reply
        self.served += 1
        self.wfile.write(reply.removesuffix(HANG_UP))
        self.close_connection = reply.endswith(HANG_UP)
        return None


def speak_raw(site, replies):
    """A reply is bytes, or a function of how many requests its connection has served."""
    site.raw, site._server.RequestHandlerClass = replies, _RawHandler
    return site


def reply(body, *lines, status=b"200 OK", sized=True):
    head = [b"HTTP/1.1 " + status, b"Content-Type: text/html", *lines]
    return b"\r\n".join([*head, *[b"Content-Length: %d" % len(body)] * sized, b"", body])
