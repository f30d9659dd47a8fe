"""A request and its response as the archive gets them, and their secrets taken out."""

import re
from dataclasses import dataclass

from googlebotlike.cache.notes import RawHeaders, fields_of
from googlebotlike.policy.cache_headers import Fields
from googlebotlike.policy.secrets import NAMES_A_SECRET
from googlebotlike.urls import redact

_PARAMETER = re.compile(r"(?<=[?&;#])([^=?&;#]{1,100}=)[^&;#]*")
_LINE_BREAK = re.compile(r"[\r\n\0]+")
_HOLD_A_URL = ("referer", "location", "content-location", "link", "refresh")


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


def names_a_secret(text: str) -> bool:
    return bool(NAMES_A_SECRET.search(text.lower()))


def clean_url(url: str) -> str:
    return _PARAMETER.sub(
        lambda pair: f"{pair[1]}REDACTED" if names_a_secret(pair[1]) else pair[0], redact(url)
    )


def clean_fields(headers: RawHeaders, length: int | None) -> Fields:
    """With a length, the headers describe a payload of that many bytes."""
    dropped = ("transfer-encoding",) if length is None else ("transfer-encoding", "content-length")
    fields = [
        (name, _LINE_BREAK.sub(" ", clean_url(value) if name.lower() in _HOLD_A_URL else value))
        for name, value in fields_of(headers)
        if name.lower() not in dropped and not names_a_secret(f"{name}=")
    ]
    return fields if length is None else [*fields, ("Content-Length", str(length))]
