"""Markdown within a block: emphasis, code, links and images, and the escaping of everything else."""

import re
from functools import lru_cache
from urllib.parse import quote

from selectolax.lexbor import LexborNode

from googlebotlike.page import markers as mark
from googlebotlike.page.layout import Layout
from googlebotlike.page.links import LinkResolver

_CELL, _LINK, _LINK_END, _STRIKE = map(chr, (mark.CELL, mark.LINK, mark.LINK_END, mark.STRIKE))
_STRONG, _EMPHASIS, _CODE, _CODE_END, _IMAGE = map(
    chr, (mark.STRONG, mark.EMPHASIS, mark.CODE, mark.CODE_END, mark.IMAGE)
)
_STYLED = {mark.STRONG: ("strong", "b"), mark.EMPHASIS: ("em", "i"), mark.CODE: ("kbd", "samp", "tt")}
_SIGNS = {_EMPHASIS: "*", _STRONG: "**", _STRIKE: "~~"}
_END_OF = {start: chr(ord(start) + 1) for start in (*_SIGNS, _CODE, _LINK)}
_STYLE_CODES = "".join([start + _END_OF[start] for start in _SIGNS])

_ANY_CODE = re.compile(r"([\x01-\x1b])")
_ANY_STYLE = re.compile(f"[{_STYLE_CODES}]")
_MAY_BE_SPECIAL = re.compile(r"[\\`*\[\]<~_&]")
_SPECIAL = re.compile(
    r"[\\`*\[\]<~_&](?:(?<![_&])|(?<=_)(?:(?<![^\W_]_)|(?![^\W_]))|(?<=&)(?=#?\w+;|#?\w*$))"
)
_STARTS_A_BLOCK = re.compile(r"\d{1,9}(?=[.)](?: |$))|(?=[#>+=|:-])")
_UNSAFE_IN_URL = re.compile(r"""[\0- ()<>\\`|"\[\]]|&[#\w](?=\w*;)""")
_STYLE = {start: re.compile(f"{start}( *)([^{start}{_END_OF[start]}]*){_END_OF[start]}") for start in _SIGNS}


def escape_text(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text) if _SPECIAL.search(text) else text


def escape_line(line: str) -> str:
    """So that it starts no heading, list, quotation or table."""
    match = _STARTS_A_BLOCK.match(line)
    return f"{match[0]}\\{line[match.end() :]}" if match else line


def fence_for(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


class InlineWriter:
    def __init__(self, layout: Layout, resolver: LinkResolver) -> None:
        root = layout.nodes[0]
        for code, tags in _STYLED.items():
            mark.enclose([node for tag in tags for node in layout.inline[tag]], code)
        mark.enclose(root.css("code"), mark.CODE)
        self._images = root.css("img[alt]:not([alt=''])") if layout.inline["img"] else []
        for image in self._images:
            mark.insert_before(image, mark.marker(mark.IMAGE))
        self._segments = layout.marked_segments()
        self._anchors, self._resolver = layout.anchors, resolver
        self._links_before, self._ends_before, self._images_before = map(
            self._segments.count_before, (mark.LINK, mark.LINK_END, mark.IMAGE)
        )
        self._link = self._image = 0  # the numbers of the next ones

    def segments_with_images(self) -> list[int]:
        return self._segments.having(mark.IMAGE)

    def text(self, segment: int) -> str:
        return self._write(self._start(segment), in_table=False)

    def cells(self, segment: int) -> list[str]:
        return [
            self._write(cell, in_table=True).replace("|", "\\|") for cell in self._start(segment).split(_CELL)
        ]

    def _start(self, segment: int) -> str:
        """A link around several blocks is written in each."""
        is_open = self._links_before[segment] > self._ends_before[segment]
        self._link, self._image = self._links_before[segment] - is_open, self._images_before[segment]
        return _LINK * is_open + self._segments[segment]

    def _write(self, marked: str, *, in_table: bool) -> str:
        marked = " ".join(marked.split())
        if not _ANY_CODE.search(marked):
            return escape_text(marked)
        # Markdown has no links inside code, so they go around it.
        marked = marked.replace(_CODE + _LINK, _LINK + _CODE).replace(
            _LINK_END + _CODE_END, _CODE_END + _LINK_END
        )
        parts: list[str] = []
        code: list[str] | None = None
        link: tuple[int, str] | None = None  # where its text starts among the parts, and its target
        escape = escape_text if _MAY_BE_SPECIAL.search(marked) else str
        pieces = _ANY_CODE.split(marked + _CODE_END + _LINK_END)
        for text, token in zip(pieces[::2], pieces[1::2], strict=False):
            if text:
                parts.append(escape(text)) if code is None else code.append(text)
            if token == _CODE:
                code = code or []
            elif token == _CODE_END or (token == _LINK_END and link and code):
                if code:
                    parts.append(_code_span("".join(code), "|" * in_table + "]" * bool(link)))
                code = None
            elif token == _LINK:
                self._link += 1
                if not link and code is None and (url := self._url(self._anchors[self._link - 1], "href")):
                    link = len(parts), url
            elif token == _IMAGE:
                self._image += 1
                parts.append(self._picture(self._images[self._image - 1]) if code is None else "")
            elif code is None and token in _STYLE_CODES:
                parts.append(token)
            if token == _LINK_END and link:
                parts[link[0] :] = [_link("".join(parts[link[0] :]), link[1])]
                link = None
        text = _styled("".join(parts)).replace(_CODE_END + _CODE, " ").replace("!" + _LINK, "\\!")
        text = text.replace(_CODE, "").replace(_CODE_END, "").replace(_LINK, "")
        return " ".join(text.split()) if "  " in text else text.strip()

    def _url(self, node: LexborNode, *names: str) -> str | None:
        """Only http and https, and absolute."""
        attributes = node.attributes
        for reference in filter(None, map(attributes.get, names)):
            if not isinstance(target := self._resolver.target(reference), int):
                return _destination(target.url, reference.strip().partition("#")[2])
        return None

    def _picture(self, image: LexborNode) -> str:
        text = escape_text(" ".join(_ANY_CODE.sub(" ", image.attrs.sget("alt")).split()))
        url = self._url(image, "data-src", "src")
        return f"![{text}]({url})" if url else text


@lru_cache(maxsize=1 << 10)
def _destination(url: str, fragment: str) -> str:
    url = f"{url}#{quote(fragment, '%/?:@&=+,;!')}" if fragment else url
    return _UNSAFE_IN_URL.sub(lambda match: f"{match[0][:-1]}%{ord(match[0][-1]):02X}", url)


def _code_span(code: str, unsafe: str) -> str:
    words = code.strip()
    if not words or any(map(code.__contains__, unsafe)):
        return escape_text(code)
    fence, pad = (fence_for(words, 1), " ") if "`" in words else ("`", "")
    return code.replace(words, f"{_CODE}{fence}{pad}{words}{pad}{fence}{_CODE_END}", 1)


def _link(marked: str, url: str) -> str:
    text = _styled(marked)
    words = text.strip()
    return text.replace(words, f"{_LINK}[{words}]({url})", 1) if words else text


def _styled(marked: str) -> str:
    if not _ANY_STYLE.search(marked):
        return marked
    for start, pattern in _STYLE.items():
        if start in marked:
            marked = pattern.sub(_style, marked.replace(_END_OF[start] + start, ""))
    return _ANY_STYLE.sub("", marked)


def _style(match: re.Match[str]) -> str:
    """Between a letter and punctuation the signs would be shown as they are, so there a space is added."""
    words, sign = match[2].rstrip(), _SIGNS[match[0][0]]
    if not _ANY_CODE.sub("", words).strip():
        return match[1] + match[2]
    before = match[1] or " " * (
        match.string[match.start() - 1 : match.start()].isalnum() and not words[0].isalnum()
    )
    after = match[2][len(words) :] or " " * (
        match.string[match.end() : match.end() + 1].isalnum() and not words[-1].isalnum()
    )
    return f"{before}{sign}{words}{sign}{after}"
