"""A request and its response as the archive gets them, and their secrets taken out."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from googlebotlike.cache.pending import RawHeaders, fields_of
from googlebotlike.policy.cache_headers import Fields
from googlebotlike.policy.secrets import without_secrets

_LINE_BREAK = re.compile(r"[\r\n\0]+")


@dataclass(slots=True)
class Capture:
    at: float
    url: str
    method: str
    request_headers: RawHeaders
    request_body: bytes
    status: int
    headers: RawHeaders
    body: bytes
    address: str
    truncated: str  # the reason, as WARC names it
    from_cache: bool


def clean_fields(headers: RawHeaders, is_plain: Callable[[str], bool], length: int | None) -> Fields:
    """With a length, the headers describe a payload of that many bytes."""
    fields = [
        (name, _LINE_BREAK.sub(" ", without_secrets(value)))
        for name, value in fields_of(headers)
        if is_plain(name) and (length is None or name.lower() != "content-length")
    ]
    return fields if length is None else [*fields, ("Content-Length", str(length))]
