"""What both protocols need to open a connection."""

import os
import socket
import ssl
from typing import Protocol

from scrapy.exceptions import DownloadFailedError
from scrapy.settings import BaseSettings

from googlebotlike.errors import UserError
from googlebotlike.exceptions import BadCertificate

MAX_IDLE = 1024
_TLS_VERSIONS = {
    "TLSv1.0": ssl.TLSVersion.TLSv1,
    "TLSv1.1": ssl.TLSVersion.TLSv1_1,
    "TLSv1.2": ssl.TLSVersion.TLSv1_2,
    "TLSv1.3": ssl.TLSVersion.TLSv1_3,
}


class _Closable(Protocol):
    def close(self) -> None: ...


class IdleConnections:
    """Connections that are kept for reuse. Past the limit, the one that has been idle longest closes."""

    def __init__(self, limit: int | None = None) -> None:
        open_files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 512
        self._limit = limit or max(1, min(MAX_IDLE, open_files // 4))
        self._connections: dict[_Closable, None] = {}

    def add(self, connection: _Closable) -> None:
        self._connections[connection] = None
        if len(self._connections) > self._limit:
            self.discard(oldest := next(iter(self._connections)))
            oldest.close()

    def close_all(self) -> None:
        connections, self._connections = self._connections, {}
        for connection in connections:
            connection.close()

    def discard(self, connection: _Closable) -> None:
        self._connections.pop(connection, None)


def tls_context(settings: BaseSettings, *protocols: str) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if not settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_alpn_protocols(protocols)
    if ciphers := settings["DOWNLOADER_CLIENT_TLS_CIPHERS"]:
        try:
            context.set_ciphers(ciphers)
        except ssl.SSLError:
            raise UserError(f"DOWNLOADER_CLIENT_TLS_CIPHERS selects no cipher: {ciphers!r}") from None
    context.minimum_version = _tls_version(settings, "DOWNLOAD_TLS_MIN_VERSION") or context.minimum_version
    context.maximum_version = _tls_version(settings, "DOWNLOAD_TLS_MAX_VERSION") or context.maximum_version
    return context


def _tls_version(settings: BaseSettings, name: str) -> ssl.TLSVersion | None:
    if settings[name] and settings[name] not in _TLS_VERSIONS:
        raise UserError(f"{name} must be one of {', '.join(_TLS_VERSIONS)}, not {settings[name]!r}.")
    return _TLS_VERSIONS.get(settings[name])


def failed_handshake(error: OSError) -> DownloadFailedError:
    reason = getattr(error, "reason", None) or "the server hung up"
    return DownloadFailedError(f"the TLS handshake failed: {reason.lower().replace('_', ' ')}")


def bad_certificate(error: Exception) -> BadCertificate:
    return BadCertificate(f"its TLS certificate is not valid: {getattr(error, 'verify_message', error)}")


def bind_address(settings: BaseSettings) -> tuple[str, int] | None:
    bind = settings["DOWNLOAD_BIND_ADDRESS"]
    return (bind, 0) if isinstance(bind, str) else bind


def family_of(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET
