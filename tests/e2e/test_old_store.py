"""A store that release 0.1.0 wrote opens whole."""

import json
import os
from unittest.mock import patch

import old_store
import pytest
from redis_server import RedisServer
from running import by_path, read_lines

from googlebotlike.cli.main import main


@pytest.fixture(params=["sqlite", "redis"])
def old(request, tmp_path, monkeypatch):
    """The store, what 0.1.0 printed for it, and its sites."""
    monkeypatch.chdir(tmp_path)
    made = old_store.load(request.param)
    with old_store.sites(request.param) as web:
        if request.param == "sqlite":
            old_store.restore_sqlite(made["commands"], tmp_path / "store")
            yield str(tmp_path / "store"), made, web
        else:
            with RedisServer(tmp_path / "redis") as redis:
                old_store.restore_redis(made["commands"], redis.client)
                yield redis.url, made, web


def export(store, folder, *arguments):
    output = folder / "export.jsonl"
    with patch.dict(os.environ):  # main() puts the project that it finds there
        assert main(["export", "--store", store, "--crawler", "site", "-o", str(output), *arguments]) == 0
    return read_lines(output.read_text())


def by_url(rows, fields):
    return {row["url"]: {name: row[name] for name in fields} for row in rows}


def test_its_pages_changes_and_reasons_read_as_they_did(old, tmp_path, capsys):
    store, made, web = old
    fields = made["export"][0].keys()
    assert by_url(export(store, tmp_path), fields) == by_url(made["export"], fields)
    changes = export(store, tmp_path, "--since", "0")
    assert [{name: row[name] for name in ("seq", *fields)} for row in changes] == made["since"]
    assert {row["event"] for row in changes} == {"new", "changed", "gone"}
    fields = ("state", "status", "fetched_at", "source", "referrer", "target")
    known = by_url(export(store, tmp_path, "--all"), fields)
    assert known == by_url(made["all"], fields)
    assert {row["state"] for row in known.values()} >= {"duplicate", "redirect", "not_found", "queued"}
    for url, fact in [
        (f"{web.shop.origin}/p0", f"{web.shop.origin}/copy"),
        (f"{web.shop.origin}/moved", f"{web.shop.origin}/target"),
        (f"{web.shop.origin}/removed", "404"),
        (web.blocking.url, "block"),
    ]:
        assert main(["inspect", url, "--store", store, "--crawler", "site"]) == 0
        assert fact in capsys.readouterr().out
    assert main(["report", "--json", "--since", "2000d", "--store", store, "--crawler", "site"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["urls"] == len(known) and report["changes"]["new"]
    assert {each["kind"]: each["result"] for each in report["checks"]}["missing_titles"] == "not_run"
    assert main(["report", "--store", store]) == 0


def test_its_crawls_go_on_where_they_stopped(old, work):
    store, made, web = old
    work.project(old_store.SPIDER)
    # A cached copy serves only the User-Agent that it was fetched with, and ours has the version in it.
    as_then = "USER_AGENT=Mozilla/5.0 (Linux; Android 14) Mobile (compatible; gblike/0.1.0)"
    parts = work.spider("parts", "-a", f"url={web.shop.url}", "-s", as_then, store=store, crawler="parts")
    assert by_path(parts.items) == {
        f"/p{n}": {
            "url": f"{web.shop.url}p{n}",
            "title": f"Part {n}",
            "shelf": f"('top', {n})",
            "batch": "b'7'",
        }
        for n in range(3)
    }
    # It resumed its queue, and had the bodies from the cache.
    assert {hit.path: hit.status for hit in web.shop.log if hit.path in web.shop.pages} == {
        f"/p{n}": 304 for n in range(3)
    }

    urls = (web.shop.url, web.blocking.url, web.unfinished.url)
    crawl = work.crawl(*urls, store=store, incremental=0)
    queued = {row["url"] for row in made["all"] if row["state"] == "queued" and row["source"] == "link"}
    undelivered = web.unfinished.url
    assert len(queued) == 4
    assert by_url(crawl.items, ["event"]) == {url: {"event": "new"} for url in (*queued, undelivered)}
    changes = export(store, work.folder, "--since", str(made["since"][-1]["seq"]))
    assert sorted(row["url"] for row in changes) == sorted(queued)
    assert {row["url"] for row in export(store, work.folder)} == {
        row["url"] for row in made["export"]
    } | queued
    assert web.shop.pages.keys() >= {"/", "/edited", "/copy", "/target"}
