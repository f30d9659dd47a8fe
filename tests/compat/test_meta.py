"""What Scrapy's private meta keys do, against the installed Scrapy."""

import asyncio

from scrapy import Request
from scrapy.core.downloader import _start_delay_countdown
from scrapy.downloadermiddlewares.httpproxy import HttpProxyMiddleware

from googlebotlike.compat.meta import DELAY_DEADLINE, has_proxy_from_environment
from googlebotlike.politeness.fetcher import side_request


def through(middleware, request):
    if asyncio.iscoroutine(result := middleware.process_request(request)):
        asyncio.run(result)
    return request


def test_a_side_request_keeps_the_login_of_its_proxy():
    middleware = HttpProxyMiddleware()
    page = through(middleware, Request("http://a.test/", meta={"proxy": "http://u:pw@proxy.test"}))
    side = through(middleware, side_request("http://a.test/robots.txt", page))
    assert (side.meta["proxy"], side.headers["Proxy-Authorization"]) == (
        "http://proxy.test",
        b"Basic dTpwdw==",
    )


def test_the_proxy_of_the_environment_is_told_from_a_requests_own(monkeypatch):
    monkeypatch.setenv("http_proxy", "http://proxy.test")
    monkeypatch.setenv("no_proxy", "")
    middleware = HttpProxyMiddleware()
    page = through(middleware, Request("http://a.test/"))
    own = through(middleware, Request("http://a.test/", meta={"proxy": "http://proxy.test"}))
    side = through(middleware, side_request("http://a.test/robots.txt", page))
    assert [has_proxy_from_environment(request) for request in (page, side, own)] == [True, True, False]


def test_a_delay_becomes_a_deadline():
    _start_delay_countdown(request := Request("http://a.test/", meta={"delay": 5}))
    assert request.meta.keys() == {DELAY_DEADLINE, "delayed"}
