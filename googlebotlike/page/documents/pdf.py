"""The text, title and links of a PDF, by PDFium."""

import ctypes
import re
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress

import pypdfium2 as pdfium
from pypdfium2 import raw

from googlebotlike.page.documents import model
from googlebotlike.page.documents.model import Extract, UnreadableDocument

_LEAST_TEXT = 50  # characters in distinct lines; a scanner stamps its name on every page
_STREAM = re.compile(rb"(?<!end)stream\r?\n")
_PICTURE = re.compile(rb"/Subtype\s*/Image")
_CHUNK = 16 * 1024
# PDFium marks a hyphen that splits a word between two lines.
_UNPRINTED = re.compile(r"[\0-\x08\x0e-\x1f\ufffe\xad]")


def read_pdf(body: bytes) -> Extract:
    if b"%PDF-" not in body[:1024]:
        raise UnreadableDocument("the PDF is damaged: it does not start as one")
    # PDFium would piece together what is there, and pass it off as the whole.
    if b"%%EOF" not in body[max(body.rfind(b"endobj"), 0) :]:
        raise UnreadableDocument("the PDF is cut short")
    _check_unpacked_size(body)
    try:
        with closing(pdfium.PdfDocument(body)) as document:
            return _read(document)
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise UnreadableDocument(f"the PDF is {'encrypted' if is_locked else 'damaged'}") from None


def _read(document: pdfium.PdfDocument) -> Extract:
    if len(document) > model.MAX_PAGES:
        raise UnreadableDocument(
            f"the PDF has {len(document):,} pages, over the limit of {model.MAX_PAGES:,}"
        )
    extract = Extract()
    distinct, has_pictures = set[str](), False
    for number in range(len(document)):
        with closing(document[number]) as page, closing(page.get_textpage()) as characters:
            text = _UNPRINTED.sub("", characters.get_text_range())
            extract.add(text)
            for reference in _links(document, page):
                extract.link(reference)
            if sum(map(len, distinct)) < _LEAST_TEXT:
                distinct.update(line.strip("0123456789 ") for line in text.splitlines())
                has_pictures = has_pictures or any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    size = sum(map(len, distinct))
    if has_pictures and size < _LEAST_TEXT:
        raise UnreadableDocument("the PDF is only scanned: its pages are pictures, with no text")
    with suppress(UnicodeError):
        extract.title = document.get_metadata_value("Title")
    return extract


def _links(document: pdfium.PdfDocument, page: pdfium.PdfPage) -> Iterator[str]:
    position, link = ctypes.c_int(0), raw.FPDF_LINK()
    while raw.FPDFLink_Enumerate(page, ctypes.byref(position), ctypes.byref(link)):
        action = raw.FPDFLink_GetAction(link)
        if action and (size := raw.FPDFAction_GetURIPath(document, action, None, 0)):
            buffer = ctypes.create_string_buffer(size)
            raw.FPDFAction_GetURIPath(document, action, buffer, size)
            yield buffer.value.decode(errors="replace")


def _check_unpacked_size(body: bytes) -> None:
    """PDFium unpacks a stream whole, up to a gigabyte. Pictures are never unpacked."""
    size = end = 0
    while stream := _STREAM.search(body, end):
        is_picture = _PICTURE.search(body, max(end, stream.start() - 1000), stream.start())
        end, inflater = stream.end(), zlib.decompressobj()
        with suppress(zlib.error):
            while not is_picture and not inflater.eof and (chunk := body[end : end + _CHUNK]):
                size += len(inflater.decompress(chunk))
                end += len(chunk) - len(inflater.unused_data)
                if size > model.MAX_UNPACKED:
                    raise model.too_large_unpacked()
