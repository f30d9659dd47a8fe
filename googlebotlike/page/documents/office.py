"""The text, title and links of Word, PowerPoint, Excel and OpenDocument files, by anydoc."""

import html
import io
import re
import zipfile
from collections.abc import Iterable

import anydoc

from googlebotlike.page.documents import model
from googlebotlike.page.documents.model import Extract, UnreadableDocument
from googlebotlike.page.evidence import BlockKind

_PROPERTIES = ("docProps/core.xml", "meta.xml")
_TITLE = re.compile(rb"<dc:title>([^<]*)")
_Links = list[tuple[str, str]]


def read_office(body: bytes) -> Extract:
    extract = Extract(title=_check_package(body) if body.startswith(b"PK") else "")
    try:
        document = anydoc.to_document(body)  # unlike its converters, this has no way to the network
    except anydoc.EncryptedError:
        raise UnreadableDocument("the document is encrypted") from None
    except anydoc.ResourceLimitError as error:
        raise UnreadableDocument(f"the document is too large to read ({error.limit})") from None
    except anydoc.ConvertError:
        raise UnreadableDocument("the document is damaged, or in a format that is not read") from None
    _add_blocks(extract, document.blocks, BlockKind.PROSE)
    for note in document.notes:
        _add_blocks(extract, note.blocks, BlockKind.PROSE)
    if document.assets and not extract.lines().texts:
        raise UnreadableDocument("the document is only scanned: it has pictures, and no text")
    return extract


def _check_package(body: bytes) -> str:
    """Refuses a zip bomb unread. Returns the title among the package's properties."""
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as package:
            if sum(entry.file_size for entry in package.infolist()) > model.MAX_UNPACKED:
                raise model.too_large_unpacked()
            for name in set(_PROPERTIES).intersection(package.namelist()):
                with package.open(name) as properties:
                    if title := _TITLE.search(properties.read(100_000)):
                        return html.unescape(title[1].decode(errors="replace"))
            return ""
    except UnreadableDocument:
        raise
    except Exception:  # zipfile raises a dozen kinds
        is_whole = b"PK\x05\x06" in body[-66_000:]
        raise UnreadableDocument(f"the document is {'damaged' if is_whole else 'cut short'}") from None


def _add_blocks(extract: Extract, blocks: Iterable[anydoc.Block], kind: BlockKind) -> None:
    for block in blocks:
        table = block.table
        if table and table.kind == "data":
            for row in table.grid:
                links: _Links = []
                cells = [_flat(slot.cell.blocks, links) if slot.cell else "" for slot in row]
                if any(cells):
                    _add(extract, " ".join(" | ".join(cells).split()), BlockKind.ROW, links)
        elif block.content is not None:
            links = []
            _add(extract, _inline(block.content, links), BlockKind.HEADING if block.level else kind, links)
        elif block.text:
            extract.add(block.text, BlockKind.CODE)
        else:
            _add_blocks(extract, _children(block), BlockKind.ITEM if block.list else kind)


def _add(extract: Extract, text: str, kind: BlockKind, links: _Links) -> None:
    extract.add(text.strip(), kind)
    for link in links:
        extract.link(*link)


def _children(block: anydoc.Block) -> list[anydoc.Block]:
    if listing := block.list:
        return [child for item in listing.items for child in item.blocks]
    if table := block.table:
        return [child for row in table.grid for slot in row if slot.cell for child in slot.cell.blocks]
    return block.blocks or []


def _flat(blocks: Iterable[anydoc.Block], links: _Links) -> str:
    return " ".join(
        _inline(block.content, links) if block.content else block.text or _flat(_children(block), links)
        for block in blocks
    )


def _inline(content: Iterable[anydoc.Inline], links: _Links) -> str:
    parts = []
    for inline in content:
        text = inline.text or ""
        if inline.kind == "link":
            text = _inline(inline.content or [], links)
            if inline.target and inline.target.kind != "anchor":
                links.append((inline.target.value, text))
        elif inline.kind == "line_break":
            text = "\n"
        elif inline.kind == "checkbox":
            text = "[x] " if inline.checked else "[ ] "
        elif inline.style and inline.style.strike and text.strip():
            text = f"~~{text}~~"
        parts.append(text)
    return "".join(parts).replace("~~~~", "")
