import asyncio

import pytest
from rawweb import HANG_UP, reply, speak_raw
from scrapy import Request
from scrapy.exceptions import DownloadFailedError
from scrapy.settings import Settings

from googlebotlike.http.dns import Resolver
from googlebotlike.transport.connecting import IdleConnections
from googlebotlike.transport.http1 import Http1
from googlebotlike.transport.http1_head import head_length
from googlebotlike.transport.http1_pool import StaleConnection


class Sink:
    """In place of a Download."""

    def __init__(self, url):
        self.url, self.stop, self.body = url, None, b""

    def begin(self, status, headers, length):
        self.status, self.headers = status, dict(headers)

    def add(self, data):
        self.body += data


def fetch(*urls, idle=None):
    async def run():
        client, results = Http1(Settings(), Resolver(), IdleConnections(idle)), []
        for url in urls:
            try:
                await client.fetch(Request(url, meta={"download_timeout": 20}), sink := Sink(url))
                results.append(sink)
            except DownloadFailedError as error:
                results.append(error)
        await client.close()
        return results

    return asyncio.run(run())


SLOPPY = [
    reply(b"body", b"Content-Length: 4, 4"),
    reply(b"body", b"no colon", b": no name", b"Bad Name: x", b"Na\xefve: x", b"Nul: a\0b", b"Cr: a\rb"),
    reply(b"body", b"Folded: a", b"\tb", b"Spaced : c"),
    reply(b"body", *(b"X-%d: y" % number for number in range(500)), b"Long: " + b"x" * 100_000),
    reply(b"4\r\nbody\r\n0\r\n\r\n", b"Transfer-Encoding: chunked"),
    reply(b"4\r\nbody\r\n0\r\n\r\n", *[b"Transfer-Encoding: Chunked"] * 2, sized=False),
    reply(b"body", b"Transfer-Encoding: identity"),
    reply(b"body", b"Content-Length: none", sized=False) + HANG_UP,
    b"\r\nhttp/1.0  200\nContent-Length:4\n\nbody" + HANG_UP,
    b"HTTP/1.1 100 Continue\r\n\r\n" + reply(b"body"),
]


def test_heads_that_browsers_accept_are_read(serve):
    site = speak_raw(serve(), {f"/{number}": raw for number, raw in enumerate(SLOPPY)})
    answers = fetch(*(site.origin + path for path in site.raw))
    assert [(answer.status, answer.body) for answer in answers] == [(200, b"body")] * len(SLOPPY)
    assert (answers[2].headers[b"Folded"], answers[2].headers[b"Spaced"]) == (b"a b", b"c")


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (reply(b"body", b"Content-Length: 3"), "disagree"),
        (b"SSH-2.0\r\n\r\n", "not HTTP"),
        (b"HTTP/1.1 200 OK\r\n" + b"A: b\r\n" * 100_000, "longer than"),
        (b"HTTP/1.1 200 OK\r\nA" + HANG_UP, "hung up"),
    ],
)
def test_heads_that_browsers_refuse_are_failures(serve, raw, cause):
    assert cause in str(fetch(speak_raw(serve(), {"/": raw}).url)[0])


def test_the_end_of_a_head_is_found_wherever_packets_divide_it():
    head = b"HTTP/1.1 200 OK\r\nA: b\r\n\r\n"
    assert all(not head_length(head[:n]) and head_length(head, n - 2) == len(head) for n in range(len(head)))


def test_nothing_is_resent_and_only_a_used_connection_counts_as_stale(serve):
    site = speak_raw(serve({"/": "ok"}), {"/rude": HANG_UP})
    new, _, used = fetch(f"{site.origin}/rude", site.url, f"{site.origin}/rude")
    assert (type(new), type(used)) == (DownloadFailedError, StaleConnection)
    assert site.paths == ["/rude", "/", "/rude"]


def test_the_connection_that_is_idle_longest_makes_room(serve):
    a, b, c = (speak_raw(serve(), {"/": lambda served: reply(b"%d" % served)}).url for _ in range(3))
    assert b"".join(answer.body for answer in fetch(a, b, a, c, a, b, idle=2)) == b"001020"
