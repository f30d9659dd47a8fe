"""Sorts what a block of text says into content, what is cosmetic, and what is in doubt.

A clock, count or token is cosmetic only in a phrase that labels it so and says nothing else. In a
sentence, a table or code it is content. Anywhere else it is in doubt.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from googlebotlike.page import vocabulary as known
from googlebotlike.page.evidence import Block, BlockKind

IN_DOUBT = "\1"  # stands for a value among the pieces

_GAP = "\0"  # where something cosmetic was
_LABEL_LENGTH = 40
_CONTEXT = 120  # characters looked at on either side of a match
_LONGEST_PHRASE = 5000  # anything longer is data, and is compared as it stands

_TYPOGRAPHY = str.maketrans("‘’“”\xa0\u202f", "''\"\"  ", "\u200b\u200e\u200f\ufeff\xad\0\1")
_PHRASE_END = re.compile(
    r"(?<=[^\W\d]{4}[.!?])\s|(?:(?<=[.!?])|(?<=[.!?]\"))\s(?=[A-Z])|(?<=[。！？])|\s[|·•]\s"
)
_MAY_VARY = re.compile(r"\d|ago|now|day|vor |il y a|hace|há |eben|instant|刚刚|たった今", re.IGNORECASE)
_PIECE = re.compile(r"\d+|[^\W\d]+|\S")
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\d]+")
_DECORATION = frozenset("|·•()[]（）,.:：;!-–—/@。")
_NUMBER_ALONE = re.compile(r"\(?\d[\d.,' ]{0,15}[kKmM]?\)?")
_ROUND_NUMBER = re.compile(r"[05]0(?![\d.,']*\d)")
_CREDIT = re.compile(r"\bby \S+$")
_UNREAD_COUNT = re.compile(r"^\(\d{1,3}\+?\) ")


@dataclass(slots=True)
class Essence:
    pieces: list[str] = field(default_factory=list)  # the words, numbers and signs that matter
    doubts: list[str] = field(default_factory=list)  # the value of each IN_DOUBT among them
    round_counts: list[str] = field(default_factory=list)  # "10,000 views" may be an allowance


def essence(blocks: Sequence[Block], index: int) -> Essence:
    block = blocks[index]
    if block.kind is BlockKind.CODE:
        return Essence([block.text])
    line = block.text.translate(_TYPOGRAPHY).strip()
    if block.kind is BlockKind.ROW:
        return Essence(_PIECE.findall(line))
    label = label_of(blocks, index)
    if _NUMBER_ALONE.fullmatch(line):  # as under "Views", or over it
        after = blocks[index + 1].text[:_LABEL_LENGTH] if index + 1 < len(blocks) else ""
        spellings = f"{label.rstrip(': ')}: {line}", f"{line} {after}"
        line = next(filter(known.LABELLED.fullmatch, spellings), line)
    return _essence_of(line, label)


def title_essence(title: str) -> Essence:
    return _essence_of(_UNREAD_COUNT.sub("", title.translate(_TYPOGRAPHY)), "")


def label_of(blocks: Sequence[Block], index: int) -> str:
    """The block before, if it is brief enough to name this one."""
    before = blocks[index - 1] if index else Block("")
    return before.text if len(before.text) < _LABEL_LENGTH and before.kind is not BlockKind.HEADING else ""


def _essence_of(line: str, label: str) -> Essence:
    found = Essence()
    for phrase in _PHRASE_END.split(line):
        if len(phrase) < _LONGEST_PHRASE and _MAY_VARY.search(phrase):
            phrase = _masked(phrase, label, found)
        # What came with a cosmetic part goes with it, so that one may also appear or vanish.
        for part in phrase.split(_GAP):
            if _GAP not in phrase or not _is_trimming(part):
                found.pieces += _PIECE.findall(part)
    return found


def _masked(phrase: str, label: str, found: Essence) -> str:
    def doubt(match: re.Match[str]) -> str:
        if _in_sentence(match):
            return match[0]
        found.doubts.append(match[0])
        return IN_DOUBT

    def moment(match: re.Match[str]) -> str:
        if not known.SECONDS.search(match[0]):  # it would be the same on a second look
            return match[0]
        is_stamp = known.RENDERING.search(_around(match)[0][-_LABEL_LENGTH:])
        return _GAP if is_stamp and not _in_sentence(match) else doubt(match)

    phrase = known.AGEING.sub(lambda match: match[0] if _in_sentence(match) else _GAP, phrase)
    bare = known.LABELLED.sub(_GAP, phrase)
    if known.RENDERING.search(phrase) or _is_stamp_label(label):
        bare = known.MOMENT.sub(_GAP, bare)
    if _GAP in bare and all(map(_is_trimming, _CREDIT.sub("", bare).split(_GAP))):
        counts = (match[0] for match in known.LABELLED.finditer(phrase) if not match["token"])
        found.round_counts += filter(_ROUND_NUMBER.search, counts)
        return bare
    return known.TOKEN.sub(doubt, known.MOMENT.sub(moment, known.LABELLED.sub(doubt, phrase)))


def _is_stamp_label(label: str) -> bool:
    return bool(known.RENDERING.search(label)) and _is_trimming(label)


def _is_trimming(text: str) -> bool:
    pieces = _PIECE.findall(known.RENDERING.sub("", text))
    return all(piece in _DECORATION or known.FILLER.fullmatch(piece) for piece in pieces)


def _around(match: re.Match[str]) -> tuple[str, str]:
    start, end = match.span()
    return match.string[max(0, start - _CONTEXT) : start].strip(), match.string[end : end + _CONTEXT].strip()


def _in_sentence(match: re.Match[str]) -> bool:
    """Whether a match is part of a statement, rather than a label or something set beside a text."""
    lead, rest = _around(match)
    if not rest:
        return False
    words = sum(not known.FILLER.fullmatch(word) for word in _WORD.findall(f"{lead} {rest}"))
    if rest[0] in ".。":
        return words > 1 and lead[-1:].isalpha()
    return words > 2 and (rest[0] == "," or (rest[0].isalpha() and not rest[0].isupper()))
