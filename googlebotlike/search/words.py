"""Spells pages and queries one way, for FTS5, which by itself splits only at spaces and punctuation."""

import re
import unicodedata

from googlebotlike.errors import UserError

TOKENIZER = "porter unicode61 remove_diacritics 0 categories 'L* N* Mn Mc'"
MAX_QUERY = 1000  # characters

_HAN = "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003ffff"
_HIRAGANA, _KATAKANA = "\u3041-\u309f", "\u30a1-\u30fa\u30fc-\u30ff"
_OTHER_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\uac00-\ud7a3"  # Thai, Lao, Burmese, Khmer, Korean
_UNSPACED = re.compile(f"[{_HAN}{_HIRAGANA}{_KATAKANA}{_OTHER_UNSPACED}]+")
# Accents, Hebrew and Arabic vowel points, and marks that only affect how a word is drawn.
_OPTIONAL_MARKS = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u0640\u064b-\u0652\u200c\u200d\ufe00-\ufe0f]")
_PLAIN_LETTERS = {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i"}
_TERM = re.compile(r'["“”„]([^"“”„]*)["“”„]|([^\s"“”„，、。]+)')
_PIECE = re.compile(f"([{_HAN}]+)|([{_KATAKANA}]+|[^\\W{_HAN}{_HIRAGANA}{_KATAKANA}]+)")


def searchable(text: str) -> str:
    """Where a script has no spaces each character becomes a token, and so a word becomes a phrase."""
    return text if text.isascii() else _UNSPACED.sub(lambda run: f" {' '.join(run[0])} ", _folded(text))


def _folded(text: str) -> str:
    text = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text).casefold())
    for letter, plain in _PLAIN_LETTERS.items():
        text = text.replace(letter, plain)
    return unicodedata.normalize("NFC", text)


def terms_of(query: str) -> list[str]:
    """An FTS5 expression for each word or quoted phrase. Nothing typed acts as an operator."""
    if len(query) > MAX_QUERY:
        raise UserError(f"A query may have {MAX_QUERY:,} characters at most, and this has {len(query):,}.")
    terms = []
    for quoted, word in _TERM.findall(_folded(query)):
        if not any(map(str.isalnum, quoted or word)):
            continue
        term = _phrase(quoted or word)
        if len(word) > 3 and len(pieces := _pieces(word)) > 1 and _UNSPACED.search(word):
            term = f"({term} OR {' AND '.join(map(_phrase, pieces))})"
        terms.append(term)
    return list(dict.fromkeys(terms))


def _pieces(run: str) -> list[str]:
    """The likely words in a run of Chinese or Japanese: pairs of characters, without the particles."""
    pieces = []
    for han, other in _PIECE.findall(run):
        pieces += [han[: start + 2][-2:] for start in range(0, len(han), 2)] or [other]
    return [piece for piece in pieces if any(map(str.isalnum, piece))]


def _phrase(text: str) -> str:
    return '"{}"'.format("".join(c if c.isprintable() and c != '"' else " " for c in searchable(text)))
