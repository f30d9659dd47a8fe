"""Everything the crawler needs from a document, as a pure function of its bytes and headers."""

import re
from itertools import compress

from msgspec.structs import replace
from w3lib.encoding import html_to_unicode

from googlebotlike.page import markers
from googlebotlike.page.audit import pack_audit, read_markup
from googlebotlike.page.content import Content, main_content, one_line
from googlebotlike.page.directives import (
    Rule,
    absolute,
    directives_for,
    header_canonical,
    header_rules,
    parse_refresh,
)
from googlebotlike.page.document import Document
from googlebotlike.page.documents.formats import Format, format_of
from googlebotlike.page.documents.reading import read_document
from googlebotlike.page.evidence import Lines
from googlebotlike.page.links import MAX_LINKS, Resolver, normalised, weigh_links
from googlebotlike.page.model import DEFAULT_OPTIONS, Analysis, Options
from googlebotlike.page.sketch import bands, sketch_of
from googlebotlike.urls import Target, digest, locate, origin_of

MAX_TITLE_LENGTH = 1000

_TAGS_AT_ONCE = 100_000
_FEW_CHARACTERS = 400_000  # too few to be worth counting the tags
# Scripts, styles and comments are never split.
_TAG = r"(?:<(script|style)\b.*?(?:</\1|\Z)|<!--.*?(?:-->|\Z)|<)[^<]*+"
_PIECE = re.compile(rf"(?=.)[^<]*+(?>{_TAG}){{0,{_TAGS_AT_ONCE}}}", re.DOTALL | re.IGNORECASE)
_SHELL_LENGTH = 300
_WAITS_FOR_SCRIPTS = re.compile(
    r"javascript|\b(?:loading|please wait|cargando|carregando|chargement|caricamento|wird geladen|загрузка)\b"
    r"|読み込み中|加载中|載入中|로딩",
    re.IGNORECASE,
)
_MOUNT_POINT = "#root,#app,#__next,#__nuxt,app-root,[ng-view],[ui-view]"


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
    rules = header_rules(robots_headers)
    lines = None
    if body_format is Format.TEXT:
        source = html_to_unicode(content_type, body)[1]
        page.text = "\n".join(filter(None, map(str.rstrip, source.replace("\0", "").splitlines())))
    elif body_format is Format.HTML:
        lines = _read_in_pieces(page, rules, own, body, content_type, options)
    else:
        lines = read_document(page, body_format, own, body, content_type)
    if lines:
        page.text, page.evidence = lines.text(), lines.evidence()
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


def _read_in_pieces(
    page: Analysis, rules: list[Rule], own: Target, body: bytes, content_type: str, options: Options
) -> Lines:
    """A tree costs about 500 bytes a tag, so a page with very many is parsed a piece at a time."""
    encoding, source = html_to_unicode(content_type, body)
    xhtml = content_type.partition(";")[0].strip().lower().endswith("xml")
    too_many = len(source) > _FEW_CHARACTERS and source.count("<") > _TAGS_AT_ONCE
    pieces = _PIECE.finditer(source) if too_many else None
    document = Document(next(pieces)[0] if pieces else source, xhtml=xhtml)
    bases = [node.attrs.sget("href") for node in document.elements["base"] if "href" in node.attrs]
    resolver = Resolver(own, (bases and absolute(bases[0], own.url)) or own.url, encoding)
    markup = read_markup(document, own, resolver.base)
    lines = _read_html(page, rules, document, resolver, options)
    page.audit = pack_audit(markup, page.title, page.canonical, page.links)
    if not pieces:
        return lines
    del document
    links = {link.key: link for link in page.links}
    for piece in pieces:
        more = Analysis()
        lines.extend(_read_html(more, rules, Document(piece[0], xhtml=xhtml), resolver, options))
        unseen = [link for link in more.links if link.key not in links]
        kept = unseen[: MAX_LINKS - len(links)]
        links |= {link.key: link for link in kept}
        page.bad_links += more.bad_links + len(unseen) - len(kept)
        page.media |= more.media
    page.links = normalised(list(links.values()))
    return lines


def _read_html(
    page: Analysis, rules: list[Rule], document: Document, resolver: Resolver, options: Options
) -> Lines:
    """Fill in what the markup says, and add its robots rules."""
    metas = [meta.attributes for meta in document.elements["meta"]]
    _read_head(page, document, metas, resolver.base)
    anchors = document.tree.tags("a") + document.elements["area"]
    if noscript := document.noscript():
        anchors += noscript.tree.tags("a")
        metas += [meta.attributes for meta in noscript.elements["meta"]]
    rules += [
        (name.strip().lower(), (meta.get("content") or "").lower())
        for meta in metas
        if (name := meta.get("name"))
    ]

    content = main_content(document, options)
    page.heading, page.media = content.heading[:MAX_TITLE_LENGTH], content.media
    page.shell = _is_shell(content, document)
    if page.shell and noscript and (fallback := main_content(noscript, options)).size > _SHELL_LENGTH:
        content, page.shell = fallback, False
    page.links, page.bad_links, targets = weigh_links(
        anchors,
        content.anchors(),
        resolver,
        f"{page.title} {page.heading}",
        every="nofollow" in options.ignore,
    )
    return content.lines(targets, origin_of(resolver.own.url))


def _read_head(page: Analysis, document: Document, metas: list[dict[str, str | None]], base: str) -> None:
    for title in document.elements["title"]:
        if (title.parent or title).tag not in ("svg", "symbol", "g", "path"):
            page.title = one_line(title.text())[:MAX_TITLE_LENGTH]
            break
    head = document.tree.head
    if not page.canonical and head and (link := head.css_first("link[rel~=canonical i][href]")):
        page.canonical = absolute(link.attrs.sget("href"), base)
    for meta in metas:
        if not page.refresh and (meta.get("http-equiv") or "").strip().lower() == "refresh":
            page.refresh = parse_refresh(meta.get("content") or "", base)


def _is_shell(content: Content, document: Document) -> bool:
    """A short page with an analytics script is no shell: it must be empty, or say or show that it waits."""
    if content.size > _SHELL_LENGTH:
        return False
    if all("json" in script.attrs.sget("type") for script in document.elements["script"]):
        return False
    lines = list(compress(content.layout.texts, content.kept))
    if not lines:
        return True
    if (mount := document.tree.css_first(_MOUNT_POINT)) and not markers.ANY.sub("", mount.text()).strip():
        return True
    waiting = sum(len(line) for line in lines if _WAITS_FOR_SCRIPTS.search(line))
    return waiting * 2 > sum(map(len, lines))
