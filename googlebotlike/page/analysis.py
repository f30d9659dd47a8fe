"""Everything the crawler needs from a document, from one parse of its bytes."""

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser
from w3lib.encoding import html_to_unicode

from googlebotlike.page.content import text_of
from googlebotlike.page.directives import (
    absolute,
    directives_for,
    header_canonical,
    header_rules,
    parse_refresh,
)
from googlebotlike.page.links import weigh_links
from googlebotlike.page.model import Analysis
from googlebotlike.page.sketch import sketch_of
from googlebotlike.urls import digest, locate


def analyse(
    url: str,
    body: bytes,
    content_type: str,
    robots_headers: list[str],
    link_headers: list[str],
    tokens: tuple[str, ...],
) -> Analysis:
    url = locate(url).url
    source = html_to_unicode(content_type, body)[1]
    page = Analysis(canonical=header_canonical(link_headers, url))
    rules = header_rules(robots_headers)
    if content_type.lstrip().lower().startswith("text/plain"):
        page.text = source.strip()
    else:
        tree = LexborHTMLParser(source, options=LexborDocumentOptions.WO_EVENTS, scripting=True)
        element = tree.css_first("base[href]")
        base = (element and absolute(element.attrs.sget("href"), url)) or url
        for meta in tree.tags("meta"):
            content = meta.attrs.sget("content")
            rules.append((meta.attrs.sget("name").strip().lower(), content.lower()))
            if meta.attrs.sget("http-equiv").lower() == "refresh":
                page.refresh = page.refresh or parse_refresh(content, base)
        if element := tree.css_first("head link[rel~=canonical i][href]"):
            page.canonical = page.canonical or absolute(element.attrs.sget("href"), base)
        if element := tree.css_first("title"):
            page.title = " ".join(element.text().split())
        anchors = tree.css("a,area")
        scripted = bool(tree.tags("script"))
        if root := tree.body:
            for node in root.css("script,style,noscript,nav,aside,footer,svg"):
                node.decompose(recursive=False)
            root = root.css_first("main") or root
            if element := root.css_first("h1,h2,h3"):
                page.heading = " ".join(element.text().split())
            page.media = len(root.css("img,video,audio,iframe,embed,object,canvas"))
            page.text = text_of(root)
            page.shell = scripted and len(page.text) < 20
            if not directives_for(tokens, rules).nofollow:
                in_content = {anchor.mem_id for anchor in root.css("a,area")}
                page.links, page.bad_links = weigh_links(anchors, in_content, url, base, page.title)
    page.directives = directives_for(tokens, rules)
    page.googlebot_directives = directives_for(("googlebot",), rules)
    page.digest = digest(f"{page.title}\0{page.text}".encode(errors="replace"))
    page.sketch = sketch_of(page.text)
    return page
