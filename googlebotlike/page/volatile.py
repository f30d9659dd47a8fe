"""Reduces a line of text to what it says, without the clocks, counters, tokens and ads in it."""

import re

from googlebotlike.page import vocabulary as known
from googlebotlike.page.labels import TEASER_HEADING

_LABEL_WORDS = 4  # a phrase with more words than this, beside its date or count, is a sentence
_LABEL_LENGTH = 40
_TEASERS = 12
_TEASER_LENGTH = 140
_CONTEXT = 120  # characters looked at on either side of a match
_LONGEST_PHRASE = 5000  # anything longer is data, and is compared as it stands
_GAP = "\0"

_TYPOGRAPHY = str.maketrans("‘’“”\xa0\u202f", "''\"\"  ", "\u200b\u200e\u200f\ufeff\xad\0")
_PHRASE_END = re.compile(r"(?<=[^\W\d]{4}[.!?])\s|(?<=[.!?])\s(?=[A-Z])|(?<=[。！？])|\s[|·•]\s")
_MAY_VARY = re.compile(r"\d|ago|now|day|vor |il y a|hace|há |eben|instant|刚刚|たった今", re.IGNORECASE)
_PIECE = re.compile(r"\d+|[^\W\d]+|\S")
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\d]+")
_DECORATION = frozenset("|·•()[]（）,.:：;!-–—/@。\0")
_NUMBER_ALONE = re.compile(r"\(?\d[\d.,' ]{0,15}[kKmM]?\)?")
_STATEMENT = re.compile(r"[.。]$|[$€£¥₹]")
_UNREAD_COUNT = re.compile(r"^\(\d{1,3}\+?\) ")
_CLOCK = re.compile(r"\d:\d\d")


def essence(lines: list[str], index: int, *, sure: bool) -> list[str]:
    """The words, numbers and signs of a line that matter. If `sure`, only what is plainly cosmetic goes."""
    line = lines[index].translate(_TYPOGRAPHY).strip()
    if _is_promotion(line, lines, index):
        return []
    before, after = (lines[at][:_CONTEXT] if 0 <= at < len(lines) else "" for at in (index - 1, index + 1))
    if not sure and _NUMBER_ALONE.fullmatch(line) and _is_labelled_count(line, before, after):
        return []
    return _pieces(line, before, after, sure)


def title_essence(title: str) -> list[str]:
    return _pieces(_UNREAD_COUNT.sub("", title.translate(_TYPOGRAPHY)), "", "", sure=True)


def _pieces(line: str, before: str, after: str, sure: bool) -> list[str]:
    pieces: list[str] = []
    for phrase in _PHRASE_END.split(line):
        may_vary = len(phrase) < _LONGEST_PHRASE and _MAY_VARY.search(phrase)
        masked = _mask(phrase, before, after, sure) if may_vary else phrase
        pieces += _without_trimmings(masked) if _GAP in masked else _PIECE.findall(phrase)
    return pieces


def _is_promotion(line: str, lines: list[str], index: int) -> bool:
    """An ad, or a headline in a list of related pages."""
    if len(line) < 2 * _TEASER_LENGTH and known.PROMOTION.match(line):
        return True
    for earlier in reversed(lines[max(0, index - _TEASERS) : index + 1]):
        if len(earlier) > _TEASER_LENGTH:
            break
        if TEASER_HEADING.fullmatch(earlier):
            return True
        if _STATEMENT.search(earlier) or len(_WORD.findall(earlier)) < 2:
            break
    return False


def _is_labelled_count(number: str, before: str, after: str) -> bool:
    """As in a "Views" cell beside a "1,204" cell."""
    spellings = f"{before.rstrip(': ')}: {number}", f"{number} {after}"
    return any(pattern.fullmatch(text) for text in spellings for pattern in (known.LIVE, known.BYLINE))


def _mask(phrase: str, before: str, after: str, sure: bool) -> str:
    label = before if len(before) < _LABEL_LENGTH else ""

    def byline(match: re.Match[str]) -> str:
        return match[0] if _in_sentence(match) else _GAP

    def moment(match: re.Match[str]) -> str:
        return _GAP if _is_time_of_rendering(match, label, after, sure) else match[0]

    def token(match: re.Match[str]) -> str:
        lead = _around(match)[0][-_LABEL_LENGTH:] or label
        return match[0] if known.IDENTIFIER.search(lead) or _in_sentence(match) else _GAP

    phrase = known.BYLINE.sub(byline, known.LIVE.sub(_GAP, phrase))
    phrase = known.MOMENT.sub(moment, phrase)
    return phrase if sure else known.TOKEN.sub(token, phrase)


def _around(match: re.Match[str]) -> tuple[str, str]:
    start, end = match.span()
    return match.string[max(0, start - _CONTEXT) : start].strip(), match.string[end : end + _CONTEXT].strip()


def _count_words(text: str) -> int:
    return sum(not known.FILLER.fullmatch(word) for word in _WORD.findall(text))


def _in_sentence(match: re.Match[str]) -> bool:
    """Whether a match is part of a statement, rather than a label or something set beside a text."""
    lead, rest = _around(match)
    words = _count_words(f"{lead} {rest}")
    if known.ABOUT_THE_PAGE.search(f"{lead} {rest}") or not rest:
        return False
    if rest[0] in ".。":
        return words > 1 and lead[-1:].isalpha()
    return words > 2 and (rest[0] == "," or (rest[0].isalpha() and not rest[0].isupper()))


def _is_time_of_rendering(match: re.Match[str], label: str, after: str, sure: bool) -> bool:
    lead, rest = _around(match)
    alone = not _WORD.search(lead + rest)
    cue = label if alone else lead[-_LABEL_LENGTH:]
    if known.SCHEDULE.search(cue):
        return False
    rendered = known.RENDERING.search(f"{cue} {rest[:4]}")
    to_the_second = known.SECONDS.search(match[0])
    if to_the_second and (rendered or match["date"]) and not sure:
        return bool(rendered) or not _in_sentence(match)
    if rendered:
        is_label = _CLOCK.search(match[0]) and _count_words(f"{lead} {rest}") <= _LABEL_WORDS
        return bool(is_label) or not _in_sentence(match)
    if sure or known.MOMENT.fullmatch(label) or known.MOMENT.fullmatch(after):  # a timetable
        return False
    if to_the_second:
        return not _in_sentence(match)
    return alone and not label.endswith(":") and bool(match["weekday"] or _CLOCK.search(match[0]))


def _without_trimmings(masked: str) -> list[str]:
    """Drop what came with the cosmetic parts, so that one may also appear or vanish."""
    pieces: list[str] = []
    for part in masked.split(_GAP):
        found = _PIECE.findall(known.RENDERING.sub("", part) if len(part) < _LABEL_LENGTH else part)
        if all(piece in _DECORATION or known.FILLER.fullmatch(piece) for piece in found):
            continue
        pieces += _PIECE.findall(part)
    return pieces
