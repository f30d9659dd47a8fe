"""Reads what matters out of Scrapy's responses and download errors."""

from pathlib import Path

from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadConnectionRefusedError,
    DownloadTimeoutError,
    IgnoreRequest,
)
from scrapy.http import BodyFileResponse, Headers, Response

from googlebotlike.exceptions import BadCertificate
from googlebotlike.page.documents.formats import Format, format_of
from googlebotlike.policy.verdict import REDIRECTS
from googlebotlike.urls import BadUrl, Target, digest, locate, redact

HTML_TYPES = ("text/html", "application/xhtml+xml")

_PLAIN_WORDS: dict[type[BaseException], str] = {
    DownloadTimeoutError: "timed out",
    CannotResolveHostError: "its name does not resolve",
    DownloadConnectionRefusedError: "no connection",
}


def header(response: Response, name: bytes) -> str:
    return (response.headers.get(name) or b"").decode("latin-1")


def header_lines(response: Response, name: bytes) -> list[str]:
    return [value.decode("latin-1") for value in response.headers.getlist(name)]


def media_type(headers: Headers) -> str:
    return (headers.get(b"Content-Type") or b"").decode("latin-1").partition(";")[0].strip().lower()


def body_format(response: Response) -> Format | None:
    if isinstance(response, BodyFileResponse):
        return None
    return format_of(response.url, header(response, b"Content-Type"), response.body)


def body_size(response: Response) -> int:
    if not isinstance(response, BodyFileResponse):
        return len(response.body)
    path = Path(response.body_file)
    return path.stat().st_size if path.is_file() else 0  # its callback may have moved it


def body_digest(response: Response) -> int:
    """A body that went to a file may be huge, so its size and validators stand for it."""
    if not isinstance(response, BodyFileResponse):
        return digest(response.body)
    names = (b"Content-Length", b"ETag", b"Last-Modified")
    return digest(repr([response.headers.get(name) for name in names]).encode())


def redirect_target(response: Response) -> Target | None:
    """None unless the response redirects to a sound http or https URL."""
    if response.status not in REDIRECTS or not (location := response.headers.get(b"Location")):
        return None
    try:
        return locate(location.decode(errors="replace"), response.url)
    except BadUrl:
        return None


def describe(error: BaseException) -> str:
    if isinstance(error, IgnoreRequest | BadCertificate) and str(error):
        return redact(str(error))
    return _PLAIN_WORDS.get(type(error)) or redact(f"{type(error).__name__}: {error}".rstrip(": "))[:200]
