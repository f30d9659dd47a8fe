"""Crawls an application, changes it, crawls again, and holds the items against its database."""

import time
from collections.abc import Iterator
from typing import Any

from tools import workplace

from . import texts
from .base import App, TruePage

Item = dict[str, Any]


def check(app: App) -> tuple[dict[str, object], list[str]]:
    """Figures, and faults."""
    with workplace() as work:
        replayed: dict[str, Item] = {}
        fetches, faults = [], []

        def whole_pass(name: str) -> list[Item]:
            app.settle()
            app.requests()
            items = work.start(app.url, incremental=0).wait(timeout=900).items
            fetches.append(len(app.requests()))
            replayed.update((item["url"], item) for item in items)
            exported = {row["url"]: row for row in work.export()}
            found = [*_unheld(app.pages(), exported), *_unreplayed(replayed, exported)]
            faults.extend(f"{name}: {fault}" for fault in found)
            return items

        before = app.pages()
        first = whole_pass("first pass")
        still = whole_pass("no edits")
        faults += [f"no edits: {item['event']} for {item['url']}: {item['reason']}" for item in still]
        time.sleep(1)  # Last-Modified counts whole seconds
        change(app, app.titles()[::3])
        after = app.pages()
        items = whole_pass("after edits")
        expected = events_between(before, after)
        events = {item["url"]: item["event"] for item in items}
        missed = [url for url, event in expected.items() if events.get(url) != event]
        faults += [f"after edits: {url} is {expected[url]}, but got {events.get(url)}" for url in missed]
        faults += [
            f"after edits: {i['url']} is not gone"
            for i in items
            if i["event"] == "gone" and i["url"] in after
        ]
    figures: dict[str, object] = {
        "True pages": len(before),
        "First pass: fetches": fetches[0],
        "items": len(first),
        "No edits: fetches": fetches[1],
        "events": len(still),
        "After edits: fetches": fetches[2],
        "changes reported": f"{len(expected) - len(missed)} of {len(expected)}",
        "other events": len(events.keys() - expected.keys()),
    }
    return figures, faults


def change(app: App, titles: list[str]) -> None:
    for title in titles[:5]:
        app.edit(title, texts.paragraph("edit", title, sentences=1))
    for title in titles[5:8]:
        app.delete(title)
    for title in titles[8:10]:
        app.rename(title, f"{title} Annex")
    for title in ("Willow Ferry", "Willow Forge", "Willow Weir"):
        app.add(title, texts.paragraph("add", title))


def events_between(before: dict[str, TruePage], after: dict[str, TruePage]) -> dict[str, str]:
    events = dict.fromkeys(before.keys() - after.keys(), "gone")
    for url, page in after.items():
        if page != before.get(url):
            events[url] = "changed" if url in before else "new"
    return events


def _unheld(true: dict[str, TruePage], exported: dict[str, Item]) -> Iterator[str]:
    for url, page in true.items():
        if url not in exported:
            yield f"{url} is not held"
        elif not all(paragraph in exported[url]["text"] for paragraph in page.paragraphs):
            yield f"{url} is held without all of its text"
        for other, row in exported.items():
            is_extra = other not in true and row["kind"] == "content" and page.paragraphs
            if is_extra and all(paragraph in row["text"] for paragraph in page.paragraphs):
                yield f"{url} is also held as {other}"


def _unreplayed(replayed: dict[str, Item], exported: dict[str, Item]) -> Iterator[str]:
    mirror = {url: item["text"] for url, item in replayed.items() if item["event"] != "gone"}
    for url in sorted(mirror.keys() | exported.keys()):
        if mirror.get(url) != exported.get(url, {}).get("text"):
            yield f"the items and the export disagree on {url}"
