"""Writes captures into a folder of WARC files. It blocks, so it runs off the event loop."""

import gzip
import logging
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from http.client import responses
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, urlsplit

import msgspec
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from googlebotlike.cache.keys import fingerprint
from googlebotlike.extensions.warc.capture import Capture, clean_fields
from googlebotlike.policy.secrets import (
    holds_secret,
    is_plain_request_header,
    is_plain_response_header,
    without_secrets,
)
from googlebotlike.store.sqlite import SqliteStore
from googlebotlike.version import __version__

logger = logging.getLogger(__name__)

FILE_SIZE = 1000**3  # as the standard recommends
ORIGINALS = "originals"  # by URL and by payload: the fields with which a revisit names the record
PROFILE = "http://netpreserve.org/warc/1.1/revisit"
_PRINTABLE = "".join(map(chr, range(33, 127)))


class _HttpHead(StatusAndHeaders):  # type: ignore[misc]
    def to_ascii_bytes(self, filter_func: Any = None) -> Any:
        """Keep a server's bytes, where warcio would rewrite or refuse those outside ASCII."""
        return self.to_bytes(filter_func, "latin-1")


class WarcFiles:
    def __init__(self, folder: Path, file_size: int = FILE_SIZE) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._file_size = folder, file_size
        # It lives with the files, so that a new folder starts with whole records again.
        self._index = SqliteStore(folder / ".index")
        self._buffer = BytesIO()
        self._warc = WARCWriter(self._buffer, gzip=False, warc_version="1.1")
        self._file: BinaryIO | None = None

    def write(self, captures: Sequence[Capture]) -> None:
        keys = [(fingerprint(f"url {each.url}".encode()), fingerprint(each.body)) for each in captures]
        originals = self._index.get(ORIGINALS, [key for pair in keys for key in pair])
        for capture, (by_url, by_payload) in zip(captures, keys, strict=True):
            whole = capture.status == 200 and capture.body and not capture.truncated
            original = originals.get(by_url if capture.status == 304 else by_payload if whole else "")
            response = self._response_record(capture, original)
            self._append(response, self._request_record(capture, response))
            if capture.status == 200 and capture.method == "GET":
                originals[by_url] = original or _reference_to(response)
            if whole:
                originals[by_payload] = original or _reference_to(response)
        # Only now, so that no revisit ever names a record that a crash kept out of its file.
        self._index.update(ORIGINALS, [], lambda found, now: originals)

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._index.close()

    def _response_record(self, capture: Capture, original: bytes | None) -> Any:
        bodiless = capture.status == 304 or capture.method == "HEAD"
        fields = clean_fields(
            capture.headers, is_plain_response_header, None if bodiless else len(capture.body)
        )
        head = _HttpHead(f"{capture.status} {responses.get(capture.status, 'Unknown')}", fields, "HTTP/1.1")
        about = {
            "WARC-Date": f"{datetime.fromtimestamp(capture.at, UTC):%Y-%m-%dT%H:%M:%S.%fZ}",
            "WARC-IP-Address": capture.address,
            "WARC-Truncated": capture.truncated,
            "Googlebotlike-Source": "crawl cache" if capture.from_cache else "",
        }
        if not original and capture.status != 304:
            return self._record("response", capture, head, capture.body, about)
        profile = "server-not-modified" if capture.status == 304 else "identical-payload-digest"
        logger.debug("%s is archived as a revisit: %s", _address_of(capture), profile)
        about |= msgspec.json.decode(original or b"{}") | {"WARC-Profile": f"{PROFILE}/{profile}"}
        # Given the head of a 304, a replay would send that to the browser, and not the original.
        return self._record("revisit", capture, None if capture.status == 304 else head, b"", about)

    def _request_record(self, capture: Capture, response: Any) -> Any:
        url = urlsplit(_address_of(capture))
        withheld = holds_secret(capture.request_body.decode("latin-1"))
        body = b"" if withheld else capture.request_body
        fields = clean_fields(
            capture.request_headers, is_plain_request_header, len(body) if capture.request_body else None
        )
        if not any(name.lower() == "host" for name, _ in fields):
            fields.insert(0, ("Host", url.netloc))
        target = f"{url.path or '/'}{'?' if url.query else ''}{url.query}"
        head = _HttpHead(f"{capture.method} {target} HTTP/1.1", fields, is_http_request=True)
        about = {
            "WARC-Date": response.rec_headers["WARC-Date"],
            "WARC-Concurrent-To": response.rec_headers["WARC-Record-ID"],
            "WARC-Truncated": "unspecified" if withheld else "",
        }
        return self._record("request", capture, head, body, about)

    def _record(
        self, kind: str, capture: Capture, head: _HttpHead | None, body: bytes, about: dict[str, str]
    ) -> Any:
        return self._warc.create_warc_record(
            _address_of(capture),
            kind,
            BytesIO(body),
            len(body),
            warc_headers_dict={name: value for name, value in about.items() if value},
            http_headers=head,
        )

    def _append(self, *records: Any) -> None:
        if self._file and self._file.tell() >= self._file_size:
            self._file.close()
            self._file = None
        if self._file is None:
            name = f"googlebotlike-{datetime.now(UTC):%Y%m%d%H%M%S%f}-{secrets.token_hex(4)}.warc.gz"
            self._file = (self._folder / name).open("xb")
            info = {"software": f"googlebotlike/{__version__}", "format": "WARC File Format 1.1"}
            records = (self._warc.create_warcinfo_record(name, info), *records)
        self._file.write(b"".join(map(self._compressed, records)))
        self._file.flush()

    def _compressed(self, record: Any) -> bytes:
        self._buffer.seek(0)
        self._buffer.truncate()
        self._warc.write_record(record)
        return gzip.compress(self._buffer.getvalue(), 6)


def _address_of(capture: Capture) -> str:
    return quote(without_secrets(capture.url.partition("#")[0]), _PRINTABLE)


def _reference_to(record: Any) -> bytes:
    names = {
        "WARC-Refers-To": "WARC-Record-ID",
        "WARC-Refers-To-Target-URI": "WARC-Target-URI",
        "WARC-Refers-To-Date": "WARC-Date",
        "WARC-Payload-Digest": "WARC-Payload-Digest",
    }
    return msgspec.json.encode({name: record.rec_headers[source] for name, source in names.items()})
