"""A stored document as users get it, in an item or an export."""

from itertools import zip_longest
from typing import Any, TypeVar

from msgspec import structs

from googlebotlike.store.records import Document

T = TypeVar("T")


def item_of(document: Document, *, markdown: bool) -> dict[str, Any]:
    """Every item of a run has the same keys, since a CSV feed takes its columns from the first."""
    item = structs.asdict(document)
    del item["kinds"], item["markdown"], item["template_lines"]
    if document.template_lines:
        item["text"] = "\n".join(_outside_template(document.text.split("\n"), document))
    if markdown:
        item["markdown"] = _markdown_of(document)
    return item


def _markdown_of(document: Document) -> str:
    """One that was crawled without Markdown gets what its text allows, which is no links or emphasis."""
    if document.markdown or not document.text:
        return document.markdown
    from googlebotlike.page.evidence import Block, BlockKind
    from googlebotlike.page.markdown import markdown_of_blocks  # slow to import

    lines = zip_longest(document.text.split("\n"), document.kinds, fillvalue=BlockKind.PROSE)
    return markdown_of_blocks(
        _outside_template([Block(text, BlockKind(kind)) for text, kind in lines], document)
    )


def _outside_template(lines: list[T], document: Document) -> list[T]:
    return [line for number, line in enumerate(lines) if number not in document.template_lines]
