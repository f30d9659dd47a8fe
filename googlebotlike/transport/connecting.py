"""What both protocols need to open a connection."""

import socket
import ssl

from scrapy.settings import BaseSettings

from googlebotlike.exceptions import BadCertificate


def tls_context(settings: BaseSettings, *protocols: str) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if not settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_alpn_protocols(protocols)
    return context


def bad_certificate(error: Exception) -> BadCertificate:
    return BadCertificate(f"its TLS certificate is not valid: {getattr(error, 'verify_message', error)}")


def bind_address(settings: BaseSettings) -> tuple[str, int] | None:
    bind = settings["DOWNLOAD_BIND_ADDRESS"]
    return (bind, 0) if isinstance(bind, str) else bind


def family_of(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET
