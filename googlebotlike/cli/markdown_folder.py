"""Keeps a folder of Markdown files in step with the index: one file for each page."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from googlebotlike.store.listing import Row
from googlebotlike.urls import digest

_FRONT_MATTER = ("url", "title", "description", "language", "published", "modified", "kind", "fetched_at")
_NAME_BYTES = 120
_OUR_NAME = re.compile(r"[\w-][\w.-]*/[\w-]+-[\da-f]{16}\.md")
_MARKUP = re.compile("[<\\[\x7f-\x9f\u2028\u2029\ufffe\uffff]")  # and what YAML refuses


class FolderCount(NamedTuple):
    pages: int
    written: int
    removed: int


def write_folder(rows: Iterable[Row], folder: Path, crawler: str) -> FolderCount:
    """A list in the folder names the files that are ours, so that no other is ever removed."""
    folder.mkdir(parents=True, exist_ok=True)
    manifest = folder / f".googlebotlike-{_slug(crawler)}"
    earlier = set(manifest.read_text("utf-8").split() if manifest.exists() else ())
    current: set[str] = set()
    written = 0
    with manifest.open("a", encoding="utf-8", buffering=1) as listed:
        for row in rows:
            current.add(name := file_name(row["url"]))
            if name not in earlier:
                listed.write(f"\n{name}")  # first, so that an export that is cut short leaves no stray file
            written += _replace(folder / name, _front_matter(row) + row["markdown"] + "\n")
    stale = [folder / name for name in earlier - current if _OUR_NAME.fullmatch(name)]
    for path in stale:
        path.unlink(missing_ok=True)
        with suppress(OSError):
            path.parent.rmdir()
    _replace(manifest, "\n".join(sorted(current)))
    return FolderCount(len(current), written, len(stale))


def file_name(url: str) -> str:
    """The hash keeps URLs apart that differ only in case, punctuation or their far end."""
    _, _, host, path = url.split("/", 3)
    folder = re.sub(r"[^a-z\d.-]|^\.|\.$", "_", host[:_NAME_BYTES])
    return f"{folder}/{_slug(unquote(path)) or 'index'}-{digest(url.encode()):016x}.md"


def _slug(text: str) -> str:
    return re.sub(r"\W+", "-", text).encode()[:_NAME_BYTES].decode(errors="ignore").strip("-")


def _front_matter(row: Row) -> str:
    """JSON strings are YAML too. A reader that knows no front matter must find no markup in them."""
    lines = [f"{key}: {json.dumps(row[key], ensure_ascii=False)}\n" for key in _FRONT_MATTER if row[key]]
    return _MARKUP.sub(lambda sign: f"\\u{ord(sign[0]):04x}", f"---\n{''.join(lines)}---\n\n")


def _replace(path: Path, text: str) -> bool:
    """A file that is the same keeps its time, and none is ever half written."""
    data = text.encode()
    if path.is_file() and path.read_bytes() == data:
        return False
    path.parent.mkdir(exist_ok=True)
    unfinished = path.with_name(".googlebotlike.tmp")
    unfinished.write_bytes(data)
    unfinished.replace(path)
    return True
