"""Servers that are sloppy, hang up or have old TLS."""

import gzip
import ssl

import trustme
from h2web import tls_for
from rawweb import HANG_UP, reply, speak_raw
from running import by_path
from web import page, prose

PAGE = {
    name: page(name, text=prose(name, 2000)).encode()
    for name in ("lengths", "colon", "whole-range", "closed", "unended")
}


def test_sloppy_heads_lose_no_page_and_a_part_is_never_passed_off_as_whole(serve, work):
    half, zipped = gzip.compress(PAGE["unended"])[:1500], b"Content-Encoding: gzip"
    size = len(PAGE["whole-range"])
    whole = {
        "/lengths": reply(PAGE["lengths"], b"Content-Length: %d" % len(PAGE["lengths"])),
        "/colon": b"HTTP/1.1 103 Hints\r\n\r\n" + reply(PAGE["colon"], b"no colon", b"A b: c", b"D : \0"),
        "/whole-range": reply(
            PAGE["whole-range"], b"Content-Range: bytes 0-%d/%d" % (size - 1, size), status=b"206 Part"
        ),
        "/closed": reply(gzip.compress(PAGE["closed"]) + b"\n", zipped, sized=False) + HANG_UP,
    }
    failing = {
        "/cut": reply(half, zipped, sized=False) + HANG_UP,
        "/part": reply(PAGE["colon"][:900], b"Content-Range: bytes 0-899/9000", status=b"206 Part"),
    }
    raw = whole | failing | {"/unended": reply(half, zipped)}
    sites = [speak_raw(serve({"/": page(path, path)}), {path: raw[path]}) for path in raw]
    items = by_path(work.crawl(*(site.url for site in sites), RETRY_TIMES=0).items)
    del items["/"]
    assert {path: item["truncated"] for path, item in items.items()} == {
        **dict.fromkeys(whole, False),
        "/unended": True,
    }
    rows = work.urls()
    assert "before the end" in rows["/cut"]["reason"] and "206" in rows["/part"]["reason"]


def test_a_request_that_meets_a_stale_connection_goes_again_in_its_turn_without_a_retry(serve, work):
    site = serve({"/": page("Home", "/stale"), "/robots.txt": "User-agent: *\nCrawl-delay: 0.4"})
    speak_raw(site, {"/stale": lambda served: HANG_UP if served else reply(PAGE["colon"])})
    run = work.crawl(site.url, RETRY_ENABLED=0)
    assert "/stale" in run.events
    first, second = (hit.at for hit in site.log if hit.path == "/stale")
    assert second - first > 0.3


def test_tls_follows_scrapys_settings_and_its_failure_is_named(serve, work):
    authority = trustme.CA(key_type=trustme.KeyType.RSA)
    authority.cert_pem.write_to_path(work.folder / "ca.pem")
    work.env["SSL_CERT_FILE"] = str(work.folder / "ca.pem")
    old, new = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), tls_for(authority, "127.78.0.2", "http/1.1")
    authority.issue_cert("127.78.0.1", key_type=trustme.KeyType.RSA).configure_cert(old)
    old.maximum_version, new.minimum_version = ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3
    old.set_ciphers("AES128-GCM-SHA256")
    sites = [
        serve({"/": page(f"Home {n}")}, address=f"127.78.0.{n}", tls=tls)
        for n, tls in enumerate((old, new), 1)
    ]
    run = work.crawl(*(site.url for site in sites), DOWNLOAD_TLS_MAX_VERSION="TLSv1.2", max_wait=1)
    assert [item["url"] for item in run.items] == [sites[0].url]
    assert "the TLS handshake failed" in run.log + work.command("status").stdout
