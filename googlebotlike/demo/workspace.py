"""The demo's folder and store. It uses only ones that are new, empty or its own."""

from pathlib import Path

from googlebotlike.errors import UserError
from googlebotlike.report.buckets import traffic_space
from googlebotlike.store.base import Batch, Store
from googlebotlike.store.records import Spaces

MARK = "made by googlebotlike demo"


def claim_folder(folder: Path) -> None:
    mark = folder / ".googlebotlike-demo"
    if folder.exists() and not mark.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UserError(f"{folder} holds files that the demo did not make. Name a new folder: demo FOLDER.")
    folder.mkdir(parents=True, exist_ok=True)
    mark.write_text(f"This folder was {MARK}, and can be deleted.\n")


def claim_store(store: Store, crawler: str) -> None:
    """What an earlier demo crawled is forgotten, so that each run tells the same story."""
    earlier = store.crawlers()
    if not all(store.get(Spaces(name).notes, [MARK]) for name in earlier):
        raise UserError("That store holds crawls that the demo did not make. Give --store a new folder.")
    for name in earlier:
        traffic = traffic_space(name)
        store.commit(name, None, Batch(records={(traffic, key): None for key, _ in store.scan(traffic)}))
        store.forget(name)
    store.commit(crawler, None, Batch(records={(Spaces(crawler).notes, MARK): b"true"}))
