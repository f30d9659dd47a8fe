"""Plain text, Markdown and CSV are their own text."""

import re

from googlebotlike.page.documents.model import Extract
from googlebotlike.page.evidence import BlockKind

_FENCE = re.compile(r" {0,3}(```|~~~)")
_HEADING = re.compile(r" {0,3}#{1,6} +(.*)")
_LINK = re.compile(
    r"""(?<!!)\[(?P<text>[^\[\]]{0,300})\]\(<?(?P<inline>(?:[^\s()<>]|\([^\s()]{0,200}\)){1,2000}+)
    | ^\ {0,3}\[[^\]^]{1,300}\]:\ +<?(?P<defined>[^\s<>]+) | <(?P<bare>https?://[^\s<>]{1,2000}+)>""",
    re.VERBOSE,
)


def read_csv(source: str) -> Extract:
    extract = Extract()
    extract.add(source, BlockKind.ROW)
    return extract


def read_markdown(source: str) -> Extract:
    extract, fence = Extract(), ""
    for line in source.strip("\r\n").splitlines():
        mark = _FENCE.match(line)
        if fence or mark:
            extract.add(line, BlockKind.CODE)
            if mark and fence in ("", mark[1]):
                fence = "" if fence else mark[1]
            continue
        if not extract.title and (heading := _HEADING.match(line)):
            extract.title = extract.heading = heading[1].strip("# ")
        extract.add(
            line,
            BlockKind.CODE
            if line[:1].isspace() and line.strip()
            else BlockKind.ROW
            if "|" in line
            else BlockKind.PROSE,
        )
        for link in _LINK.finditer(line):
            extract.link(link["inline"] or link["defined"] or link["bare"], link["text"] or "")
    return extract
