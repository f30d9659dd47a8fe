"""Fills in the analysis of a document."""

from collections.abc import Callable

from w3lib.encoding import html_to_unicode

from googlebotlike.page.documents.formats import Format
from googlebotlike.page.documents.model import Extract, UnreadableDocument
from googlebotlike.page.documents.plain import read_csv, read_markdown
from googlebotlike.page.evidence import Lines
from googlebotlike.page.links import MAX_LINKS, LinkResolver, normalised
from googlebotlike.page.model import Analysis, Link
from googlebotlike.urls import Target

_TITLE_LENGTH = 300
_ANCHOR_LENGTH = 100


def read_document(page: Analysis, kind: Format | None, own: Target, body: bytes, content_type: str) -> Lines:
    """Raises UnreadableDocument. A document has no template, so all its links weigh the same."""
    extract = _extract(kind, body, content_type)
    lines = extract.lines()
    if kind and kind.is_binary and not lines.texts:
        raise UnreadableDocument("the document has no text")
    page.heading = _short(extract.heading, _TITLE_LENGTH)
    page.title = _short(extract.title, _TITLE_LENGTH) or page.heading
    if not page.title and kind and kind.is_binary:
        page.title = _short(lines.texts[0], _TITLE_LENGTH)
    resolver, links = LinkResolver(own, own.url, "utf-8"), dict[int, Link]()
    for reference, text in extract.links.items():
        target = resolver.target(reference)
        if isinstance(target, int):
            page.bad_links += target
        elif len(links) == MAX_LINKS:
            page.bad_links += 1
        elif target.key != own.key:
            links.setdefault(target.key, Link(*target, 1.0, _short(text, _ANCHOR_LENGTH)))
    page.links = normalised(list(links.values()))
    return lines


def binary_reader(kind: Format) -> Callable[[bytes], Extract]:
    """Most parsers never meet a PDF or an office document, and start sooner without their libraries."""
    if kind is Format.PDF:
        from googlebotlike.page.documents.pdf import read_pdf

        return read_pdf
    from googlebotlike.page.documents.office import read_office

    return read_office


def _extract(kind: Format | None, body: bytes, content_type: str) -> Extract:
    if kind is None:
        raise UnreadableDocument("it is binary data, in no format that is read")
    if kind.is_binary:
        return binary_reader(kind)(body)
    source = html_to_unicode(content_type, body)[1].replace("\0", "")
    return read_markdown(source) if kind is Format.MARKDOWN else read_csv(source)


def _short(text: str, length: int) -> str:
    return " ".join(text[: 2 * length].split())[:length]
