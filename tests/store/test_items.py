import json

from googlebotlike.store.items import item_of
from googlebotlike.store.records import gone, unpack
from googlebotlike.zstandard import zstd


def test_a_document_of_the_first_release_has_every_key():
    old = {"url": "http://a.test/", "event": "new", "status": 200, "title": "T", "text": "One\n<two>"}
    old |= {"truncated": False, "fetched_at": "", "reason": "", "final_url": ""}
    item = item_of(unpack(zstd.compress(json.dumps(old).encode())), markdown=True)
    assert list(item)[: len(old)] == list(old)
    assert item["markdown"] == "One\n\n\\<two>"
    assert list(item) == list(item_of(gone("http://a.test/", 404, "", "", 0), markdown=True))
