"""Serves folders from an nginx of our own on loopback."""

import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {{ worker_connections 4096; }}
http {{
    types {{ text/html html htm; text/plain txt; text/css css; text/xml xml; }}
    default_type application/octet-stream;
    log_format hits '$msec\t$scheme://$http_host$request_uri\t$status\t$bytes_sent\t$server_protocol\t$connection';
    access_log access.log hits;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
    {servers}
}}
"""


class Hit(NamedTuple):
    at: float
    url: str
    status: int
    size: int  # bytes sent, headers included
    protocol: str
    connection: int


class Sites(list[str]):
    """The start URLs."""

    def __init__(self, urls: Iterable[str], log: Path) -> None:
        super().__init__(urls)
        self._log = log

    def log(self) -> list[Hit]:
        """The requests answered since the log was last cleared."""
        rows = (line.split("\t") for line in self._log.read_text().split("\n")[:-1])
        return [
            Hit(float(at), url, int(status), int(size), protocol, int(connection))
            for at, url, status, size, protocol, connection in rows
        ]

    def clear_log(self) -> None:
        os.truncate(self._log, 0)


@contextmanager
def serve_folders(roots: Iterable[Path], *, tls: Path | None = None, directives: str = "") -> Iterator[Sites]:
    """Each folder gets an address of its own, and `directives` in its server block.

    `tls` is a folder in which to make a certificate authority. The sites then offer HTTP/2 and HTTP/1.1 over
    TLS, and a client trusts them when SSL_CERT_FILE names its `ca.pem`.
    """
    if not NGINX:
        raise SystemExit("nginx is missing. Run: apt-get install nginx")
    places = {_free_place(): root for root in roots}
    options = ""
    if tls:
        options, pem = " ssl http2", _certify(tls, [address for address, _ in places])
        directives += f' ssl_certificate "{pem}"; ssl_certificate_key "{pem}"; ssl_protocols TLSv1.2 TLSv1.3;'
    servers = "\n".join(
        f'server {{ listen {address}:{port}{options}; root "{root}"; {directives} }}'
        for (address, port), root in places.items()
    )
    with tempfile.TemporaryDirectory(prefix="nginx-") as folder:
        Path(folder, "nginx.conf").write_text(CONFIG.format(servers=servers))
        user = [] if os.geteuid() else ["-g", "user root;"]  # under `unshare -r` there is no other
        nginx = subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", *user])
        try:
            for place in places:
                _await_listener(place, nginx)
            urls = (f"{'https' if tls else 'http'}://{address}:{port}/index.html" for address, port in places)
            yield Sites(urls, Path(folder, "access.log"))
        finally:
            nginx.terminate()
            nginx.wait()


def _free_place() -> tuple[str, int]:
    address = "127." + ".".join(str(random.SystemRandom().randint(1, 250)) for _ in range(3))
    with socket.create_server((address, 0)) as probe:
        return address, probe.getsockname()[1]


def _certify(folder: Path, addresses: list[str]) -> Path:
    import trustme

    authority, pem = trustme.CA(), folder / "server.pem"
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert(*addresses).private_key_and_cert_chain_pem.write_to_path(pem)
    return pem


def _await_listener(place: tuple[str, int], nginx: subprocess.Popen[bytes]) -> None:
    while nginx.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(place) == 0:
                return
        time.sleep(0.02)
    raise SystemExit("nginx did not start.")
