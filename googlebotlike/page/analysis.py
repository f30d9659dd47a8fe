"""Everything the crawler needs from a document, as a pure function of its bytes and headers."""

from msgspec.structs import replace
from w3lib.encoding import html_to_unicode

from googlebotlike.page.directives import directives_for, header_canonical, header_rules
from googlebotlike.page.documents.formats import Format, format_of
from googlebotlike.page.documents.reading import read_document
from googlebotlike.page.evidence import blocks_of
from googlebotlike.page.html import read_html
from googlebotlike.page.markdown import markdown_of_blocks
from googlebotlike.page.model import DEFAULT_OPTIONS, Analysis, Options
from googlebotlike.page.sketch import bands, sketch_of
from googlebotlike.urls import digest, locate

_MEDIA_TYPES = {
    Format.HTML: "text/html",
    Format.TEXT: "text/plain",
    Format.MARKDOWN: "text/markdown",
    Format.CSV: "text/csv",
    Format.PDF: "application/pdf",
}


def analyse(
    url: str,
    body: bytes,
    content_type: str,
    robots_headers: list[str],
    link_headers: list[str],
    tokens: tuple[str, ...],
    options: Options = DEFAULT_OPTIONS,
) -> Analysis:
    """Raises PageTooComplex for markup past the limits in `googlebotlike.page.limits`."""
    own = locate(url)
    body_format = format_of(own.url, content_type, body) or format_of(own.url, "", body)
    page = Analysis(canonical=header_canonical(link_headers, own.url))
    page.content_type = _media_type(content_type, body_format)
    rules = header_rules(robots_headers)
    lines = None
    if body_format is Format.TEXT:
        source = html_to_unicode(content_type, body)[1]
        page.text = "\n".join(filter(None, map(str.rstrip, source.replace("\0", "").splitlines())))
    elif body_format is Format.HTML:
        lines = read_html(page, rules, own, body, content_type, options)
    else:
        lines = read_document(page, body_format, own, body, content_type)
    if lines:
        page.text, page.kinds, page.evidence = lines.text(), lines.text_kinds(), lines.evidence()
    if options.markdown and body_format is not Format.HTML:
        page.markdown = markdown_of_blocks(blocks_of(page.text, page.evidence))
    page.directives = directives_for(tokens, rules)
    page.googlebot_directives = directives_for(("googlebot",), rules)
    if options.ignore:
        page.directives = replace(page.directives, **dict.fromkeys(options.ignore, False))
    if page.directives.nofollow:
        page.links = []
    text = page.text.encode(errors="replace")
    page.text_digest = digest(f"{page.title}\0".encode(errors="replace") + text)
    page.digest = lines.digest(page.title) if lines else page.text_digest
    page.sketch = sketch_of(text)
    page.bands = bands(page.sketch)
    return page


def _media_type(declared: str, body_format: Format | None) -> str:
    """What the body turned out to be, where the header is missing, generic or wrong."""
    media_type = declared.partition(";")[0].strip().lower()
    if body_format is None or media_type == "application/xhtml+xml":
        return media_type
    return _MEDIA_TYPES.get(body_format, media_type)
