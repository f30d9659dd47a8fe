"""Whether two texts differ in anything that matters: two versions of a page, or pages at two URLs."""

import re
from collections import Counter

from googlebotlike.page.difference import Difference, Version, compare, compare_blocks, read_blocks
from googlebotlike.page.evidence import Block, blocks_of
from googlebotlike.page.labels import PRICE
from googlebotlike.page.teasers import without_promotions
from googlebotlike.page.vocabulary import SECONDS
from googlebotlike.page.volatile import essence, title_essence

_LEAST_CONTENT = 40  # characters; below this, equal texts may be placeholders of different pages
_SHORT_PAGE = 300
_NOTICE_LINES, _NOTICE_LENGTH = 2, 300  # what a copy of a page may add to it

_TITLE_SEPARATOR = re.compile(r"\s[-–—|·•»:/]{1,2}\s|[|｜]|:\s|[()\[\]]")
_PRINT_VIEW = re.compile(r"print(?:able|er.friendly)?(?: (?:view|version|preview|page))?", re.IGNORECASE)
_CONTROL = re.compile(
    r"""\W* (?: print(?:able|er.friendly)? (?:\ this)? (?:\ (?:view|version|page|article))?
    | (?:back|return|go\ back)\ to\ (?:the\ )? (?:top|article|page|post|story|home)
    | (?:view\ )?(?:the\ )?(?:full|mobile|desktop|original)\ (?:site|version|article)
    | home | share(?:\ this)? | menu | subscribe | sign\ in | log\ ?in
    | drucken | druckansicht | imprimer | imprimir | 印刷 | 打印 ) \W*""",
    re.VERBOSE | re.IGNORECASE,
)
_SCRIPTS_NEEDED = re.compile(r"javascript|loading|please wait", re.IGNORECASE)


def material_change(old_title: str, old_text: str, new_title: str, new_text: str) -> str | None:
    """Why two texts differ, unless that is plainly cosmetic. With no history to ask, a doubt counts."""
    return compare(Version(old_title, old_text), Version(new_title, new_text)).reason


def same_content(
    title_a: str, text_a: str, title_b: str, text_b: str, evidence_a: str = "", evidence_b: str = ""
) -> bool:
    """Whether two URLs show one page. In doubt they do not, since a duplicate is never delivered."""
    if _prices_differ((text_a, evidence_a), (text_b, evidence_b)):
        return False
    if (title_a, text_a) == (title_b, text_b) and text_a and not _is_placeholder(text_a):
        return True
    shorter = min(text_a, text_b, key=len)
    if len(shorter.encode(errors="replace")) < _LEAST_CONTENT or _is_placeholder(shorter):
        return False
    if not _same_title(title_a, title_b):
        return False
    return compare_blocks(_statements(text_a, evidence_a), _statements(text_b, evidence_b)) == Difference()


def nearly_same(
    title_a: str, text_a: str, title_b: str, text_b: str, evidence_a: str = "", evidence_b: str = ""
) -> bool:
    """Whether to believe a page that names the other as its canonical.

    One may sort the lines otherwise, or add a notice. A line in place of another makes another page.
    """
    shorter = min(text_a, text_b, key=len)
    if not shorter or _is_placeholder(shorter) or not _same_title(title_a, title_b):
        return False
    if _prices_differ((text_a, evidence_a), (text_b, evidence_b)):
        return False
    ours, theirs = (
        without_promotions(_statements(*page)) for page in ((text_a, evidence_a), (text_b, evidence_b))
    )
    a, b = _unshared(ours, theirs), _unshared(theirs, ours)
    if a - b and b - a:
        return False
    added = list(((a - b) + (b - a)).elements())
    notice = " ".join(added)
    return len(added) <= _NOTICE_LINES and len(notice) <= _NOTICE_LENGTH and not PRICE.search(notice)


def _statements(text: str, evidence: str) -> list[Block]:
    """The blocks of a text, but for such as "Print this page". Copies echo their own URLs in their links."""
    first, *rest = blocks_of(text, evidence, text_only=True) if evidence else read_blocks(Version("", text))
    kept = [first, *(block for block in rest if not _CONTROL.fullmatch(block.text))]  # first may be a heading
    return [block._replace(links=()) for block in kept]


def _unshared(blocks: list[Block], others: list[Block]) -> Counter[str]:
    """What the blocks say that the others lack. Beside a declared canonical, a bare time is taken for a clock."""
    unmatched, said = Counter(block.text for block in others), Counter[str]()
    for index, block in enumerate(blocks):
        unmatched[block.text] -= 1
        if unmatched[block.text] < 0:
            found = essence(blocks, index)
            facts = [doubt for doubt in found.doubts if not SECONDS.search(doubt)]
            said[" ".join(found.pieces + facts + found.round_counts)] += 1
    del said[""]
    return said


def _prices_differ(*pages: tuple[str, str]) -> bool:
    """The extractor may have left a price out of the text. Those in teasers do not count."""
    a, b = (
        {block.text for block in blocks_of(*page) if not block.doubtful and PRICE.search(block.text)}
        - set(page[0].split("\n"))
        for page in pages
    )
    return bool(a - b and b - a)


def _is_placeholder(text: str) -> bool:
    return len(text) < _SHORT_PAGE and bool(_SCRIPTS_NEEDED.search(text))


def _same_title(title_a: str, title_b: str) -> bool:
    """Only a print view may have another title: it says what it is, and may leave out the site's name."""
    if title_essence(title_a) == title_essence(title_b):
        return True
    for view, page in ((title_a, title_b), (title_b, title_a)):
        parts, whole = _title_parts(view), _title_parts(page)
        named = [part for part in parts if not _PRINT_VIEW.fullmatch(part)]
        if named and named != parts and named in (whole, whole[:-1]):
            return True
    return False


def _title_parts(title: str) -> list[str]:
    return [part.strip() for part in _TITLE_SEPARATOR.split(title) if part.strip()]
