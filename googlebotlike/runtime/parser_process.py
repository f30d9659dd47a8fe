"""A process that parses for the crawler: length-prefixed MessagePack in on stdin, and out on stdout."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec

from googlebotlike.inputs.sitemaps import read_sitemap
from googlebotlike.page.analysis import analyse
from googlebotlike.page.documents.formats import format_of
from googlebotlike.page.documents.reading import binary_reader
from googlebotlike.page.model import Analysis, Options, PageTooComplex
from googlebotlike.runtime.confinement import confined
from googlebotlike.runtime.framing import DONE, FAILED, LENGTH, REFUSED


def _analyse(
    url: str,
    body: bytes,
    kind: str,
    robots: list[str],
    links: list[str],
    tokens: list[str],
    options: Any = (),
) -> Analysis | msgspec.Raw:
    read = partial(analyse, url, body, kind, robots, links, tuple(tokens), msgspec.convert(options, Options))
    found = format_of(url, kind, body)
    if not (found and found.is_binary):
        return read()
    binary_reader(found)  # loaded once here, and not in each child
    return msgspec.Raw(confined(lambda: msgspec.msgpack.encode(read())))


TASKS: dict[str, Callable[..., Any]] = {"analyse": _analyse, "read_sitemap": read_sitemap}


def main() -> None:
    # Ctrl-C reaches the whole process group, but the crawler still needs us while it winds down.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with suppress(AttributeError, OSError):  # on Linux, getting a page then does not interrupt the crawler
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    gc.freeze()
    gc.set_threshold(50_000)
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    while len(prefix := source.read(LENGTH.size)) == LENGTH.size:
        try:
            task, arguments = msgspec.msgpack.decode(source.read(*LENGTH.unpack(prefix)))
            reply = DONE + msgspec.msgpack.encode(TASKS[task](*arguments))
        except Exception as error:
            reply = REFUSED if isinstance(error, PageTooComplex) else FAILED
            reply += (str(error) or type(error).__name__).encode(errors="replace")
        sink.write(LENGTH.pack(len(reply)) + reply)
        sink.flush()


if __name__ == "__main__":
    try:
        main()
    except ConnectionError:
        os._exit(0)  # the crawler was killed; an ordinary exit would try again to flush the reply
