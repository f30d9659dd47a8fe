"""Streams the hits that may be Google's out of an access log."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

from googlebotlike.errors import UserError
from googlebotlike.verification.verdict import Claim, claim_of, parse_address

MAX_LINE = 64 * 1024
MAX_PAGE = 500

_QUOTED = r'"([^"\\]*+(?:\\.[^"\\]*+)*+)"'
# Apache's vhost_combined puts "host:port" first. The user name may have spaces in it.
_LINE = re.compile(
    r"(?:([\w.-]+):\d+ (?!- ))?(\S{1,255}) \S+ [^\[]*+\[([^\]]{0,11}+)[^\]]*+\] "
    rf"{_QUOTED} (\d+|-) \S+(?: {_QUOTED} {_QUOTED})?"
)

# Address, claim, page and status. An address given on its own has neither of the last two.
Hit = tuple[str, Claim, str, str]


@dataclass
class LineCounts:
    read: int = 0
    unreadable: int = 0
    without_user_agent: int = 0


def read_hits(
    path: str, counts: LineCounts, hostname: str | None = None, days: set[str] | None = None
) -> Iterator[Hit]:
    """Hits whose user agent is Google's or was not logged. A line with only an address counts too.

    Lines that name a virtual host other than `hostname` are passed over. `days` collects the hits' dates.
    """
    read = unreadable = 0
    for line in _lines(path):
        if entry := _LINE.match(line):
            site, client, day, request, status, _, agent = entry.groups()
            counts.without_user_agent += agent is None
            claim: Claim | None = "unstated" if agent is None else claim_of(agent)
            if claim and not (
                site and hostname and site.lower().removeprefix("www.") != hostname.removeprefix("www.")
            ):
                if days is not None:
                    days.add(day)
                yield _spelled_once(client), claim, _page(request), status
        elif address := parse_address(line.strip()):
            yield str(address), "google", "", ""
        elif line.isspace() or line.startswith("#"):
            continue
        else:
            unreadable += 1
        read += 1
    if read and read == unreadable:
        raise UserError(f"{path} is not an access log in common or combined format, nor a list of addresses")
    counts.read += read
    counts.unreadable += unreadable


@lru_cache(maxsize=4096)
def _spelled_once(client: str) -> str:
    return str(parse_address(client) or client)


def _page(request: str) -> str:
    words = request.split(" ", 2)
    return (words[1] if len(words) > 1 else request)[:MAX_PAGE] or "-"


def _lines(path: str) -> Iterator[str]:
    """An overlong line comes out empty, so that no part of it can pass for a line."""
    try:
        with sys.stdin.buffer if path == "-" else open(path, "rb") as source:
            assert isinstance(source, io.BufferedReader)
            stream = gzip.GzipFile(fileobj=source) if source.peek(1).startswith(b"\x1f") else source
            text = io.TextIOWrapper(stream, "utf-8-sig", "backslashreplace", newline="\n")
            pieces = iter(partial(text.readline, MAX_LINE), "")
            for line in pieces:
                if len(line) == MAX_LINE and not line.endswith("\n"):
                    next((piece for piece in pieces if piece.endswith("\n")), None)
                    line = ""
                yield line
    except FileNotFoundError:
        raise UserError(f"{path!r} is neither an IP address nor a file") from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise UserError(f"{path}: the gzip data is cut short or damaged") from None
