"""Fills in the analysis of an HTML page."""

import re
from itertools import compress

from msgspec.structs import replace

from googlebotlike.page import markers
from googlebotlike.page.audit import pack_audit, read_markup
from googlebotlike.page.content import Content, main_content
from googlebotlike.page.directives import Rule, absolute, parse_refresh
from googlebotlike.page.document import MAX_TITLE_LENGTH, HtmlDocument, in_utf8
from googlebotlike.page.evidence import Lines
from googlebotlike.page.kind import kind_of
from googlebotlike.page.links import MAX_LINKS, LinkResolver, normalised, ways_out, weigh_links
from googlebotlike.page.markdown import markdown_of
from googlebotlike.page.metadata import date_content, declared_types, read_metadata
from googlebotlike.page.model import Analysis, Options
from googlebotlike.page.template import outskirts, without_template
from googlebotlike.urls import Target, origin_of

_TAGS_AT_ONCE = 100_000
_FEW_BYTES = 400_000  # too few to be worth counting the tags
# Scripts, styles and comments are never split.
_TAG = r"(?:<(script|style)\b.*?(?:</\1|\Z)|<!--.*?(?:-->|\Z)|<)[^<]*+"
_PIECE = re.compile(rf"(?=.)[^<]*+(?>{_TAG}){{0,{_TAGS_AT_ONCE}}}".encode(), re.DOTALL | re.IGNORECASE)
_SHELL_LENGTH = 300
_SHORT_PAGE = 2500  # on a longer one, no verdict depends on images
_LITTLE_TEXT = 1000  # with less, what <noscript> offers may be the page itself
_WAITS_FOR_SCRIPTS = re.compile(
    r"javascript|\b(?:loading|please wait|cargando|carregando|chargement|caricamento|wird geladen|загрузка)\b"
    r"|読み込み中|加载中|載入中|로딩",
    re.IGNORECASE,
)
_MOUNT_POINT = "#root,#app,#__next,#__nuxt,app-root,[ng-view],[ui-view]"


def read_html(
    page: Analysis, rules: list[Rule], own: Target, body: bytes, content_type: str, options: Options
) -> Lines:
    """Also adds its robots rules. A tree costs about 500 bytes a tag, so very many are parsed in pieces."""
    encoding, source = in_utf8(body, content_type)
    xhtml = content_type.partition(";")[0].strip().lower().endswith("xml")
    too_many = len(source) > _FEW_BYTES and source.count(b"<") > _TAGS_AT_ONCE
    pieces = _PIECE.finditer(source) if too_many else None
    document = HtmlDocument(next(pieces)[0] if pieces else source, xhtml=xhtml)
    bases = [node.attrs.sget("href") for node in document.elements["base"] if "href" in node.attrs]
    resolver = LinkResolver(own, (bases and absolute(bases[0], own.url)) or own.url, encoding)
    markup = read_markup(document, own, resolver.base)
    lines, markup.outlinks.external = _read_piece(page, rules, document, resolver, options)
    page.audit = pack_audit(markup, page.title, page.canonical, page.links)
    if not pieces:
        return lines
    del document
    options = replace(options, template=())
    links = {link.key: link for link in page.links}
    for piece in pieces:
        more = Analysis()
        lines.extend(_read_piece(more, rules, HtmlDocument(piece[0], xhtml=xhtml), resolver, options)[0])
        unseen = [link for link in more.links if link.key not in links]
        kept = unseen[: MAX_LINKS - len(links)]
        links |= {link.key: link for link in kept}
        page.bad_links += more.bad_links + len(unseen) - len(kept)
        page.markdown = "\n\n".join(filter(None, [page.markdown, more.markdown]))
        page.media |= more.media
    page.links = normalised(list(links.values()))
    return lines


def _read_piece(
    page: Analysis, rules: list[Rule], document: HtmlDocument, resolver: LinkResolver, options: Options
) -> tuple[Lines, dict[str, str]]:
    """Also gives the links to other hosts that may not be followed: wikis mark every one so."""
    metas = document.metas
    _read_head(page, document, resolver.base)
    read_metadata(page, document, resolver.base)
    types = declared_types(page, document)
    anchors = ways_out(document)
    if noscript := document.noscript():
        anchors += noscript.elements["a"]
        metas = metas + noscript.metas
    rules += [
        (name.strip().lower(), (meta.get("content") or "").lower())
        for meta in metas
        if (name := meta.get("name"))
    ]

    content = main_content(document, page.title, types, options)
    if noscript and content.size < _LITTLE_TEXT:
        fallback = main_content(noscript, page.title, types, options)
        if fallback.size > max(_SHELL_LENGTH, 2 * content.size):
            content = fallback
    size = content.size
    page.shell = size <= _SHELL_LENGTH and _is_shell(content, document)
    page.heading = content.heading[:MAX_TITLE_LENGTH]
    page.media = bool(document.elements["frame"]) or (size < _SHORT_PAGE and content.has_media)
    topic = f"{page.title} {page.heading}"
    links = weigh_links(anchors, content, resolver, topic, every="nofollow" in options.ignore)
    page.links, page.bad_links = links.followed, links.bad
    page.kind = kind_of(content, page.title, types, links.by_block, resolver.own.host)
    if page.kind == "content" and not page.published:
        date_content(page, document)
    hashes = {} if options.content else outskirts(content.layout, content.kept)
    page.outskirts = list(hashes.values())
    repeated = [block for block, number in hashes.items() if number in options.template]
    shown, page.template_lines = without_template(content.layout, content.kept, repeated)
    if options.markdown:
        page.markdown = markdown_of(content.layout, shown, resolver)
    return content.lines(links.by_block, origin_of(resolver.own.url)), links.unfollowed


def _read_head(page: Analysis, document: HtmlDocument, base: str) -> None:
    page.title = document.title()
    canonicals = [link for link in document.relations if "canonical" in link.names and link.in_head]
    if canonicals and not page.canonical:
        page.canonical = absolute(canonicals[0].attributes["href"] or "", base)
    for meta in document.metas:
        if not page.refresh and (meta.get("http-equiv") or "").strip().lower() == "refresh":
            page.refresh = parse_refresh(meta.get("content") or "", base)


def _is_shell(content: Content, document: HtmlDocument) -> bool:
    """A short page with an analytics script is no shell: it must be empty, or say or show that it waits."""
    if all("json" in kind for kind in document.script_types):
        return False
    lines = list(compress(content.layout.texts, content.kept))
    if not lines:
        return True
    if (mount := document.tree.css_first(_MOUNT_POINT)) and not markers.ANY.sub("", mount.text()).strip():
        return True
    waiting = sum(len(line) for line in lines if _WAITS_FOR_SCRIPTS.search(line))
    return waiting * 2 > sum(map(len, lines))
