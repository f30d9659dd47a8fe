"""How pages and record keys are spelled in Redis, where every byte is memory."""

import struct
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from googlebotlike.store.base import Ref
from googlebotlike.store.records import Entry, Lane, Page

_HEAD = struct.Struct(">Bdd")
_PAGE = msgspec.json.Decoder(Page)
_LANES = list(Lane)
# JSON has no raw control characters, so each can stand for a phrase. This list is part of the format,
# and cannot grow: the next code is the carriage return, which marks a patch in redis.lua.
_HOST = b"\x01"
_PHRASES = [
    (phrase, bytes([code]))
    for code, phrase in enumerate(
        (
            b'{"url":"http',
            b'","referrer":"http',
            b'","depth":',
            b',"from_public":true',
            b'","state":"indexed"',
            b',"fetches":[[',
            b',"content_type":"text/html',
            b',"last_modified":"',
            b',"links_digest":',
            b',"fingerprints":["',
            b',"in_sitemap":true',
        ),
        2,
    )
]


def pack_key(key: int) -> bytes:
    """Big-endian, so that pages of equal rank are in the order of their keys."""
    return key.to_bytes(8)


def entry_fields(entry: Entry) -> tuple[int, float, float, bytes]:
    body = msgspec.json.encode(entry.page).replace(f"://{entry.host}/".encode(), _HOST)
    for phrase, code in _PHRASES:
        body = body.replace(phrase, code)
    return entry.lane.value, entry.rank, entry.weight, body


def unpack_entry(host: str, key: bytes, stored: bytes) -> Entry:
    lane, rank, weight = _HEAD.unpack_from(stored)
    body = stored[_HEAD.size :].replace(_HOST, f"://{host}/".encode())
    for phrase, code in _PHRASES:
        body = body.replace(code, phrase)
    return Entry(host, int.from_bytes(key), _LANES[lane], rank, weight, _PAGE.decode(body))


def by_host(revision: str, edits: Iterable[tuple[Ref, Sequence[Any]]]) -> list[Any]:
    """Edits of one kind, in the groups that redis.lua takes."""
    groups: dict[str, list[Any]] = {}
    for (host, key), fields in edits:
        groups.setdefault(host, []).append((pack_key(key), *fields))
    return [(revision, host, group) for host, group in groups.items()]


def place_of(key: str) -> tuple[str, str]:
    """A record's shard and field, which joined are its key. A page's records go with its host."""
    first, space, rest = key.partition(" ")
    return (first, space + rest) if space else ("", key)
