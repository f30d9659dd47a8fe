import time
from collections import Counter
from itertools import count

import nginx
import pytest
import trustme
from h2.errors import ErrorCodes
from h2.settings import SettingCodes
from h2web import HTML, HangUp, Tunnel, speak_h2, tls_for
from web import flat_site, page, prose

from googlebotlike.store.listing import load
from googlebotlike.store.location import open_store
from googlebotlike.transport.http2 import FALLBACKS, Fallback

needs_nginx = pytest.mark.skipif(not nginx.NGINX, reason="nginx is not installed")
TELLS_PROTOCOL = """
    from googlebotlike.spiders.site import SiteSpider

    class Telling(SiteSpider):
        name = "telling"

        def parse_page(self, response, item):
            yield item | {"protocol": response.protocol}
"""
PAGES = flat_site(3)


def crawl(work, urls, prelude="", **settings):
    work.env["SSL_CERT_FILE"] = str(work.folder / "ca.pem")
    work.project(TELLS_PROTOCOL + prelude)
    return work.spider("telling", "-a", f"url={','.join(urls)}", http2=1, **settings)


def fallback(work, origin):
    store = open_store(str(work.folder / ".googlebotlike"), {})
    found = load(store, FALLBACKS, origin, Fallback)
    store.close()
    return found


def write_site(folder, pages):
    folder.mkdir()
    for path, body in pages.items():
        (folder / (path[1:] or "index.html")).write_text(body)
    return folder


@pytest.fixture
def serve_tls(serve, work):
    authority, numbers = trustme.CA(), count(1)
    authority.cert_pem.write_to_path(work.folder / "ca.pem")

    def start(behave=None, protocols=("h2", "http/1.1"), signer=authority, name=None):
        address = f"127.77.0.{next(numbers)}"
        routes = {path: page(f"{address} {path}", *PAGES) for path in PAGES}
        site = serve(routes, address=address, tls=tls_for(signer, name or address, *protocols))
        return speak_h2(site, behave)

    return start


@needs_nginx
def test_many_cut_streams_harm_neither_the_others_nor_the_connection(work):
    pages = flat_site(80)
    long = list(pages)[1::2]
    pages |= {path: page(path, text=prose(path, 4500) + " x" * 600_000) for path in long}
    root = write_site(work.folder / "site", pages)
    with nginx.serve_folders([root], tls=work.folder, directives="default_type text/html;") as sites:
        run = crawl(work, sites, max_bytes=20_000)
        hits = sites.log()
    assert {item["protocol"] for item in run.items} == {"h2"}
    assert Counter(item["truncated"] for item in run.items) == {True: 40, False: 41}
    whole = [item for item in run.items if not item["truncated"] and "/p" in item["url"]]
    assert all(prose(item["title"]) in item["text"] for item in whole)
    assert len({hit.connection for hit in hits}) == 1 and len({hit.url for hit in hits}) == len(hits)


@needs_nginx
def test_a_server_that_renews_its_connections_keeps_http2(work):
    pages = flat_site(70)
    pages["/p30"] = page("Longer than a stream's window", head=f"<!--{'x' * 3_000_000}-->")
    root = write_site(work.folder / "site", pages)
    directives = "default_type text/html; keepalive_requests 20;"
    with nginx.serve_folders([root], tls=work.folder, directives=directives) as sites:
        run = crawl(work, sites)
        hits = sites.log()
        sites.clear_log()
        assert not crawl(work, sites, incremental=0, cache_ttl=0).items
        assert sum(hit.status == 304 and hit.protocol == "HTTP/2.0" for hit in sites.log()) == 71
    assert Counter(item["protocol"] for item in run.items) == {"h2": 71}
    assert len({hit.connection for hit in hits}) >= 4 and len({hit.url for hit in hits}) == len(hits)


def hang_up(server):
    server.send(HTML, b"<title>Half", end=False)
    raise HangUp


def reset(server):
    server.send(HTML, b"<title>Half", end=False)
    server.machine.reset_stream(server.stream, ErrorCodes.INTERNAL_ERROR)


FAULTS = [
    ("it answered HTTP 421", lambda server: server.send([(":status", "421")])),
    ("it reset a stream", reset),
    (
        "it reset a stream",
        lambda server: server.machine.reset_stream(server.stream, ErrorCodes.HTTP_1_1_REQUIRED),
    ),
    (
        "it keeps refusing requests",
        lambda server: server.machine.reset_stream(server.stream, ErrorCodes.REFUSED_STREAM),
    ),
    ("it keeps refusing requests", lambda server: server.machine.close_connection(last_stream_id=0)),
    ("its connection was closed", hang_up),
    ("the server broke the protocol", lambda server: server.request.sendall(bytes(9))),  # data for no stream
    ("a body ended early", lambda server: server.send([*HTML, ("content-length", "500")])),
    ("a stream stalled", lambda server: None),
]


def failing_at_home(fault):
    return lambda server, path: fault(server) if path == "/" else server.answer_well(path)


def test_each_fault_falls_back_unseen_and_is_remembered_for_a_while(serve_tls, work):
    broken = [(reason, serve_tls(failing_at_home(fault))) for reason, fault in FAULTS]
    broken += [("it is not offered", serve_tls(protocols=offer)) for offer in (["http/1.1"], [])]
    sound = serve_tls(lambda server, path: server.answer_well(path))
    urls = [site.url for _, site in broken] + [sound.url]
    run = crawl(work, urls, DOWNLOAD_TIMEOUT=10, RETRY_ENABLED=0)

    protocols = {item["url"]: item["protocol"] for item in run.items}
    expected = {site.origin + path: "HTTP/1.1" for _, site in broken for path in PAGES}
    assert protocols == expected | {sound.origin + path: "h2" for path in PAGES}
    assert "googlebotlike/backoff" not in run.log and "WARNING" not in run.log
    assert [fallback(work, site.origin).reason for _, site in broken] == [reason for reason, _ in broken]
    assert not sound.log and not fallback(work, sound.origin).until

    (_, expired), *others = broken
    assert time.time() < fallback(work, expired.origin).until <= time.time() + 86400
    store = open_store(str(work.folder / ".googlebotlike"), {})
    store.update(FALLBACKS, [expired.origin], lambda _, now: {expired.origin: b'{"until": %d}' % (now - 1)})
    store.close()
    expired.behave = sound.behave
    for _, site in broken:
        site.log.clear()
        site.h2_connections = 0
    crawl(work, urls, incremental=0, cache_ttl=0)
    assert expired.h2_connections and not expired.log
    assert all(site.pages and not site.h2_connections for _, site in others)


def drip(server):
    server.send(HTML, end=False)
    while True:
        server.machine.send_data(server.stream, b"x")
        server.flush()
        time.sleep(0.05)


def test_certificates_the_timeout_and_the_crawl_delay_hold(serve_tls, work):
    stranger, misnamed = serve_tls(signer=trustme.CA()), serve_tls(name="other.test")
    dripping, slow = serve_tls(failing_at_home(drip)), serve_tls(failing_at_home(reset))
    slow.routes = {"/": page("Slow"), "/robots.txt": "User-agent: *\nCrawl-delay: 1"}
    sites = (stranger, misnamed, dripping, slow)
    run = crawl(work, [site.url for site in sites], DOWNLOAD_TIMEOUT=6, RETRY_ENABLED=0, max_wait=3)

    reasons = {row["url"]: row["reason"] for row in work.export("--all")}
    for site in (stranger, misnamed):
        assert "its TLS certificate is not valid" in reasons[site.url] and not site.log + site.h2_log
    assert reasons[dripping.url] == "timed out"
    assert [item["url"] for item in run.items] == [slow.url]
    # robots.txt, the home page and its second try: two gaps.
    assert slow.log[0].path == "/" and slow.log[0].at - slow.h2_log[0].at > 1.5


def test_the_resolvers_address_a_full_connection_and_a_proxy(serve_tls, serve, work):
    def one_at_a_time(server, path):
        server.machine.update_settings({SettingCodes.MAX_CONCURRENT_STREAMS: 1})
        time.sleep(0.02)
        server.answer_well(path)

    site = serve_tls(one_at_a_time, name="pinned.test")
    site.routes = flat_site(40)
    only_our_resolver_knows = f"""
    from googlebotlike.http import dns as hosts
    hosts._look_up = {{"pinned.test": ["{site.address}"]}}.get
    """
    behind_proxy, proxy = serve_tls(), serve()
    proxy._server.RequestHandlerClass = Tunnel
    work.env |= {"https_proxy": proxy.origin, "no_proxy": "pinned.test"}
    run = crawl(work, [f"https://pinned.test:{site.port}/", behind_proxy.url], only_our_resolver_knows)

    assert len(run.items) == 41 + len(PAGES) and "googlebotlike/http2/fallbacks" not in run.log
    assert site.log and site.h2_connections == 1
    assert {hit.headers[":authority"] for hit in site.h2_log} == {f"pinned.test:{site.port}"}
    assert set(proxy.log) == {behind_proxy.host} and not behind_proxy.h2_connections
