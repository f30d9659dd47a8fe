"""The webhook and OpenSearch pipelines, against servers on loopback."""

import asyncio
import json
import os
import time
import urllib.request
import uuid
from types import SimpleNamespace

import pytest
from googlebotlike.pipelines.opensearch import OpenSearchPipeline
from googlebotlike.pipelines.webhook import WebhookPipeline

from googlebotlike.config import read_config
from googlebotlike.errors import UserError


def send(kind, *rounds, crawling=True, **settings):
    """Each round's items go in together. Gives, for each item, None or the reason why it was not taken."""

    async def scenario():
        named = {f"GOOGLEBOTLIKE_{name.upper()}": value for name, value in settings.items()}
        pipeline = kind(SimpleNamespace(settings=named, crawling=crawling))
        pipeline.linger, pipeline.retry_waits = 0, (0.01, 0.01)
        await pipeline.open_spider()
        outcomes = []
        for items in rounds:
            outcomes += await asyncio.gather(*map(pipeline.process_item, items), return_exceptions=True)
        await pipeline.close_spider()
        return [str(outcome) if isinstance(outcome, Exception) else None for outcome in outcomes]

    return asyncio.run(scenario())


def pages(count):
    return [
        {"url": f"https://shop.test/{number}", "event": "new", "title": "Łódź"} for number in range(count)
    ]


def accepted(hook):
    return [json.loads(hit.body) for hit in hook.log if hit.status == 200]


def test_batches_keep_their_order_through_retries(serve):
    answers = iter([503, 200, (429, {"Retry-After": "0.2"}, ""), 500, 200, 200])
    hook, items = serve({"/in": lambda hit: next(answers)}), pages(7)
    assert send(WebhookPipeline, items, webhook=f"{hook.url}in", sink_batch=3) == [None] * 7
    assert accepted(hook) == [items[:3], items[3:6], items[6:]]
    assert hook.gaps[2] >= 0.2


def test_an_item_that_is_rejected_holds_back_no_other(serve):
    hook, items = serve({"/": lambda hit: 400 if b"test/5" in hit.body else 200}), pages(9)
    outcomes = send(WebhookPipeline, items, webhook=hook.url)
    assert outcomes.pop(5) == f"The webhook at {hook.origin} did not take an item: it answered 400."
    assert outcomes == [None] * 8
    assert [item for batch in accepted(hook) for item in batch] == items[:5] + items[6:]


def test_a_service_that_is_down_gets_one_try_a_batch_until_it_is_back(serve):
    hook = serve({"/": lambda hit: 200 if len(hook.log) == 5 or len(hook.log) > 6 else 503})
    outcomes = send(WebhookPipeline, pages(4), pages(1), pages(1), pages(1), webhook=hook.url, sink_batch=2)
    assert [outcome is None for outcome in outcomes] == [False] * 5 + [True] * 2
    assert len(hook.log) == 7


def test_a_crawl_that_is_told_to_stop_does_not_wait_to_try_again(serve):
    hook, started = serve({"/": (503, {"Retry-After": "60"}, "")}), time.monotonic()
    assert all(send(WebhookPipeline, pages(2), webhook=hook.url, crawling=False))
    assert time.monotonic() - started < 30 and len(hook.log) == 1


def test_credentials_reach_the_service_alone(serve, monkeypatch, caplog):
    other = serve()
    answers = iter([503, (307, {"Location": other.url}, "")])
    hook = serve({"/hunter2": lambda hit: next(answers)})
    monkeypatch.setenv("TOKEN", "hunter2")
    url = f"http://ann:${{TOKEN}}@{hook.host}/${{TOKEN}}"
    (outcome,) = send(WebhookPipeline, pages(1), webhook=url, sink_headers="X-Key: ${TOKEN}")
    headers = hook.log[0].headers
    assert (headers["X-Key"], headers["Authorization"]) == ("hunter2", "Basic YW5uOmh1bnRlcjI=")
    assert "307" in outcome and "503" in caplog.text and "hunter2" not in outcome + caplog.text
    assert not other.log


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("WEBHOOK", "hooks.test/hunter2"),
        ("WEBHOOK", "https://hooks.test/${NO_SUCH_VARIABLE}"),
        ("OPENSEARCH", "http://ann:hunter2@search.test:9200/"),
        ("SINK_HEADERS", "Bearer hunter2"),
        ("SINK_HEADERS", {"X-Key": "hunter2\r\nX: y"}),
    ],
)
def test_a_bad_sink_setting_is_named_but_not_shown(name, value):
    with pytest.raises(UserError, match=name) as error:
        read_config({f"GOOGLEBOTLIKE_{name}": value})
    assert "hunter2" not in str(error.value)


def test_a_bulk_answer_is_read_record_by_record(serve):
    def bulk(*statuses):
        results = [
            {"status": status} | ({"error": {"type": "no"}} if status > 399 else {}) for status in statuses
        ]
        return json.dumps({"items": [{"index": result} for result in results]})

    answers = iter([bulk(201, 429), bulk(200, 400), "<html>A proxy's welcome page"])
    server = serve({"/pages/_bulk": lambda hit: next(answers), "/pages": 200})
    first, second, third = send(OpenSearchPipeline, pages(2), pages(1), opensearch=f"{server.url}pages/")
    assert first is None and "did not take an item: no" in second and "not that of the bulk API" in third
    assert server.log[1].body == server.log[2].body


@pytest.mark.skipif("OPENSEARCH_URL" not in os.environ, reason="OPENSEARCH_URL names no server to test with")
def test_a_real_index_follows_the_events():
    index = f"{os.environ['OPENSEARCH_URL']}/test-{uuid.uuid4()}"

    def ask(method, path=""):
        with urllib.request.urlopen(urllib.request.Request(index + path, method=method)) as answer:
            return json.load(answer)

    a, b, c, d = pages(4)
    long = {"url": "https://shop.test/" + "x" * 8000, "title": "2024-01-01", "published": "last week"}
    data = [
        {**a, "structured_data": [{"author": "Ann"}]},
        {**b, "structured_data": [{"author": {"name": "Bo"}}]},
    ]
    try:
        assert send(OpenSearchPipeline, [long, *data, c], opensearch=index) == [None] * 4
        later = [a | {"title": "Old"}, a | {"title": "New"}, b | {"event": "gone"}, d | {"event": "gone"}]
        later += [c | {"event": "gone"}, c, d | {"title": {"not": "text"}}]
        *taken, refused = send(OpenSearchPipeline, later, opensearch=index)
        assert taken == [None] * 6 and "parsing_exception" in refused
        ask("POST", "/_refresh")
        held = {
            hit["_source"]["url"]: hit["_source"]["title"] for hit in ask("GET", "/_search")["hits"]["hits"]
        }
        assert held == {long["url"]: "2024-01-01", a["url"]: "New", c["url"]: "Łódź"}
        assert "lower case" in send(OpenSearchPipeline, [a], opensearch=f"{index}X")[0]
    finally:
        ask("DELETE")
