"""A record of when pages changed, and its file format."""

import json
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from googlebotlike.errors import UserError

MAX_BYTES = 200_000_000
MAX_SECONDS = 1e10
SHAPE = '{"duration": SECONDS, "pages": [{"group": DIRECTORY, "changes": [SECONDS, ...]}, ...]}'


class TracedPage(Struct):
    changes: list[Annotated[float, Meta(ge=0, le=MAX_SECONDS)]]  # seconds from the start, ascending
    group: int | str | None = None


class Trace(Struct):
    duration: Annotated[float, Meta(gt=0, le=MAX_SECONDS)]
    pages: Annotated[list[TracedPage], Meta(min_length=1)]


def read_trace(path: Path) -> Trace:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a trace")
    try:
        trace = msgspec.convert(json.loads(content), Trace, strict=False)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise UserError(f"{path} is not a trace: {error}. A trace is JSON like {SHAPE}") from None
    for number, page in enumerate(trace.pages):
        page.changes.sort()
        if page.changes and page.changes[-1] > trace.duration:
            raise UserError(
                f"{path}: pages[{number}] changes at {page.changes[-1]:.0f}, after the duration of "
                f"{trace.duration:.0f}; both are seconds from the start"
            )
    return trace
