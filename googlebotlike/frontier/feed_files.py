"""Readies a local feed for a run: it can be written, and adding to it leaves it valid."""

import csv
import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

from googlebotlike.frontier.feed_settings import JSON_LINES

_BLOCK = 1 << 20
_CSV_DIALECT = ("dialect", "delimiter", "quotechar", "escapechar", "doublequote", "quoting")


def check_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"no permission to write in {folder}")


def check_file(path: Path, options: dict[str, Any], *, refuse_spoiling: bool) -> None:
    """Raises OSError, with the reason, for a file that will not do."""
    if not path.exists():
        check_folder(path.parent)
        path.touch()
        path.unlink()
    elif options["mode"] == "create":
        raise FileExistsError("it exists, and the feed mode is 'create'")
    elif not path.is_fifo():
        path.open("ab").close()
        if options["mode"] != "overwrite" and path.stat().st_size:
            _prepare_to_append(path, options, refuse_spoiling)


def _prepare_to_append(path: Path, options: dict[str, Any], refuse_spoiling: bool) -> None:
    kind, plain = options["format"], "postprocessing" not in options
    encoding = options["encoding"] or "utf-8"
    if kind in ("json", "xml") or (kind == "csv" and not plain):
        if refuse_spoiling:
            raise FileExistsError(
                f"adding to {path.name} would make it invalid {kind}; use .jsonl, %(time)s in the name, or -O"
            )
    elif plain and b"\0" not in "\n".encode(encoding):
        # A killed run may have left half a record, which would spoil the next one too.
        with path.open("r+b") as file:
            if kind in JSON_LINES:
                _cut_torn_line(file)
            elif kind == "csv":
                given = options["item_export_kwargs"]
                _cut_torn_row(file, encoding, {name: given[name] for name in _CSV_DIALECT if name in given})


def _cut_torn_line(file: IO[bytes]) -> None:
    start = file.seek(0, os.SEEK_END)
    while start:
        end, start = start, max(0, start - _BLOCK)
        file.seek(start)
        if (newline := file.read(end - start).rfind(b"\n")) >= 0:
            start += newline + 1
            break
    file.seek(start)
    if not (last := file.read()):
        return
    try:
        if last.startswith(b"{"):
            json.loads(last.decode("latin-1"))
    except ValueError:
        file.truncate(start)
    else:
        file.write(b"\n")


def _cut_torn_row(file: IO[bytes], encoding: str, dialect: dict[str, Any]) -> None:
    """Cells hold line ends, so only reading from the top shows where the last row begins."""
    quotes = sum(block.count(b'"') for block in iter(partial(file.read, _BLOCK), b""))
    size = file.seek(-1, os.SEEK_END) + 1
    terminated = file.read(1) == b"\n"
    if terminated and quotes % 2 == 0 and not dialect:
        return
    ran_out = False

    def lines() -> Iterator[str]:
        nonlocal ran_out
        yield from (line.decode("latin-1") for line in iter(file.readline, b""))
        ran_out = True

    file.seek(0)
    start, columns, torn = 0, 0, False
    limit = csv.field_size_limit(2**31 - 1)
    try:
        for row in csv.reader(lines(), **dialect):
            columns = columns or len(row)
            if file.tell() == size:
                # The reader asks for a line past the last only when a quote is still open.
                torn = ran_out or (not terminated and (len(row) < columns or not _decodes(row[-1], encoding)))
                break
            start = file.tell()
    except csv.Error as error:
        raise OSError(f"it is not CSV ({error})") from None
    finally:
        csv.field_size_limit(limit)
    if torn:
        file.truncate(start)
    elif not terminated:
        file.seek(-1, os.SEEK_END)
        file.write(b"\n" if file.read(1) == b"\r" else b"\r\n")


def _decodes(cell: str, encoding: str) -> bool:
    try:
        cell.encode("latin-1").decode(encoding)
    except UnicodeDecodeError:
        return False
    return True
