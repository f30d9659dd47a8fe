"""Pages that an earlier release read differently."""

import msgspec
from running import by_path
from web import page, prose

from googlebotlike.store.base import Batch
from googlebotlike.store.location import open_store
from googlebotlike.store.records import Spaces, pack, unpack


def as_read_earlier(store):
    """That release left other text on /a, and knew no metadata."""
    batch, space = Batch(), Spaces("site").documents
    for name, packed in store.scan(space):
        document = unpack(packed)
        text = document.text + "\nLeave a reply" * document.url.endswith("/a")
        batch.records[space, name] = pack(msgspec.structs.replace(document, text=text, kind=None))
    batch.patches = {entry.ref: {"extractor": 0, "digest": 1} for entry in store.entries("site")}
    return batch


def test_better_text_comes_once_as_changed_and_a_duplicate_stays_one(work, serve):
    site = serve({"/": page("Home", "/a"), "/a": page("A", "/a-copy", text=prose("a"))})
    site.routes["/a-copy"] = site.routes["/a"]
    location = str(work.folder / "store")
    assert set(by_path(work.crawl(site.url, store=location, crawler="site").items)) == {"/", "/a"}
    store = open_store(location, {})
    store.commit("site", None, as_read_earlier(store))
    store.close()

    work.command("recrawl", f"{site.url}a-copy", site.url, "--store", location)
    items = work.crawl(site.url, store=location, crawler="site").items
    assert [(item["url"], item["event"]) for item in items] == [(f"{site.url}a", "changed")]
    assert {row["kind"] for row in work.export("--store", location)} == {"content"}
