"""Reading a page for words that say it is missing.

A hint is reason to probe, or to trust that a probe's answer is an error page. Only a statement, a
clause that says nothing else, can condemn a page by itself.
"""

import re
from urllib.parse import unquote

from googlebotlike.page.model import Analysis
from googlebotlike.policy.soft404_phrases import APOLOGIES, FILLERS, MISSING, NOTHING, SUBJECTS

OPENING = 400  # characters; an error page comes to its point within these
MAX_ERROR_TEXT = 2500  # characters, with suggestions
MAX_APOLOGY = 700  # characters of prose in an error page
_PROSE_LINE = 90  # characters; suggestions and menu entries are shorter

_PHRASES = sorted(MISSING + NOTHING, key=len, reverse=True)
_ASCII_PHRASES = [phrase for phrase in _PHRASES if phrase.isascii()]
_NO_HITS = re.compile(r"(?<![\w.,])0 (?:results?|products|items|hits|matches|treffer|ergebnisse|r[eé]sulta)")
_APOLOGY = re.compile(rf"(?<![\w.,/-])(?:404(?![.,]\d)|{'|'.join(APOLOGIES)})(?![a-z\d])")
_CLAUSE_END = re.compile(r"[\n.,:;!?|•·–—()\[\]。，、：！？（）،؟।¡¿]| - ")
_ECHO = re.compile(
    r"""(?<!\w)["“„«‘'][^"“”«»\n]{1,200}["”“»’'](?!\w)|「[^」\n]{1,200}」|(?:https?:)?/[!-~]+"""
)
_FILLER = re.compile(rf"\b(?:{'|'.join(FILLERS)}|\w*\d\w*)\b|[\W_]")
_SUBJECT = re.compile("|".join(sorted(SUBJECTS, key=len, reverse=True)))
_SEARCHED_FOR = re.compile(r"(?:for|matching|für|pour|para|per|voor|dla|по) .*")
_WORD = re.compile(r"[^\W_]{3,}")


def fold(text: str) -> str:
    return text.lower().replace("’", "'")


def opening(page: Analysis) -> str:
    """The title, the heading and, unless it is too long for an error page, the start of the text."""
    start = page.text[:OPENING] if len(page.text) <= MAX_ERROR_TEXT else ""
    return fold(f"{page.title[:OPENING]}\n{page.heading[:OPENING]}\n{start}")


def prose(page: Analysis) -> int:
    """How many characters stand in paragraphs rather than in lists."""
    if len(page.text) > 4 * MAX_ERROR_TEXT:
        return len(page.text)
    return sum(size for size in map(len, page.text.split("\n")) if size >= _PROSE_LINE)


def phrase_in(folded: str) -> str | None:
    # Substring searches are many times faster here than one regular expression.
    for phrase in _ASCII_PHRASES if folded.isascii() else _PHRASES:
        if phrase in folded:
            return phrase
    no_hits = "0 " in folded and _NO_HITS.search(folded)
    return no_hits[0] if no_hits else None


def hints(folded: str) -> bool:
    return bool(phrase_in(folded) or _APOLOGY.search(folded))


def sounds_missing(page: Analysis) -> bool:
    if prose(page) > MAX_APOLOGY:
        return False
    start = opening(page)
    # "Error" is too common in real titles to be worth a probe.
    return bool(phrase_in(start)) or hints(start[:120].replace("error", ""))


def statement(page: Analysis) -> str | None:
    """The title, heading or first sentence, if all it says is that there is nothing here."""
    if not phrase_in(opening(page)):
        return None
    for headline in (page.heading[:OPENING], page.title[:OPENING]):
        said = [_is_statement(clause) for clause in _clauses(headline)]
        # A title goes on to name the site; a heading that goes on is an article's.
        if said and said[0] and (all(said) or not page.heading or not hints(fold(page.heading))):
            return headline
    lines = [line for line in page.text[:OPENING].split("\n") if line != page.heading and _clauses(line)]
    if lines and _is_statement(_clauses(lines[0])[0]):
        is_sentence = len(lines) == 1 or any(mark in lines[0] for mark in ".!。！।")  # not a list's entry
        return lines[0] if is_sentence else None
    return None


def is_named_by(url: str, page: Analysis) -> bool:
    """Whether the URL's last segment spells the page's heading or title, as an article's does."""
    slug = unquote(url.partition("?")[0].rstrip("/").rpartition("/")[2][:OPENING]).lower()
    words = set(_WORD.findall(slug.rsplit(".", 1)[0]))
    headline = _ECHO.sub(" ", fold((page.heading or page.title)[:OPENING]))
    if not hints(" ".join(_WORD.findall(slug))) and len(words) < 2:
        return False
    shared = words.intersection(_WORD.findall(headline))
    is_echo = slug in headline and not slug.isdigit()
    return not is_echo and 2 * len(shared) > len(words)


def _clauses(line: str) -> list[str]:
    """The parts of a line that say something, without the URL or query that it quotes."""
    parts = _CLAUSE_END.split(_ECHO.sub(" ", fold(line)))
    return [" ".join(part.split()) for part in parts if _FILLER.sub("", _APOLOGY.sub("", part))]


def _is_statement(clause: str) -> bool:
    phrase = phrase_in(clause)
    if phrase is None:
        return False
    before, _, after = clause.partition(phrase)
    if phrase not in MISSING:
        after = _SEARCHED_FOR.sub("", after)
    rest = _FILLER.sub("", _APOLOGY.sub("", f"{before} {after}"))
    # Beside a subject there is room for an article or an ending, in a language whose fillers we lack.
    rest, subjects = _SUBJECT.subn("", rest)
    return len(rest) <= (3 if subjects else 1)
