"""Reading a page for words that say it is missing.

Any such words are reason to probe, and to trust that a probe's answer is an error page. Only a
statement, a clause that says nothing else, can condemn a page by itself.
"""

import re
from urllib.parse import unquote

from googlebotlike.page.model import Analysis
from googlebotlike.policy.soft404_phrases import APOLOGIES, FILLERS, MISSING, NOTHING, SUBJECTS

OPENING = 400  # characters; an error page comes to its point within these
MAX_ERROR_TEXT = 2500  # characters, with suggestions
_MAX_APOLOGY = 700  # characters of prose in an error page
_MAX_STATED_TEXT = 800  # characters in a page that its own words can condemn
_MAX_STATED_PROSE = 200
_MAX_SENTENCE = 200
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
_SEARCH_FOR = re.compile(r"(?:search for|suche nach|по (?:вашему )?запросу) .*")
_SEARCHED_FOR = re.compile(r"(?:for|matching|für|pour|para|per|voor|dla|по) .*")
_TITLE_PART = re.compile(r"\s[|•·–—»-]\s")
_LOADING = re.compile(
    r"javascript|\b(?:loading|lädt|wird geladen|chargement|cargando|загрузка)\b|加载中|読み込み中"
)
_WORD = re.compile(r"[^\W_]+")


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


def sounds_missing(page: Analysis) -> bool:
    if len(page.text) > MAX_ERROR_TEXT or prose(page) > _MAX_APOLOGY:
        return False
    sentences = (line for line in opening(page).split("\n") if len(line) <= _MAX_SENTENCE)
    return bool(phrase_in("\n".join(sentences))) or apologises(page)


def apologises(page: Analysis) -> bool:
    return _is_apology(fold(f"{page.heading[:OPENING]}\n{page.title[:OPENING]}"))


def awaits_scripts(page: Analysis) -> bool:
    return page.shell or (len(page.text) < OPENING and bool(_LOADING.search(fold(page.text))))


def admission(page: Analysis, must_be_plain: bool) -> str | None:
    """The title, heading or line, folded, by which the answer to a made-up URL owns up to an error."""
    if len(page.text) > MAX_ERROR_TEXT or prose(page) > _MAX_APOLOGY:
        return None
    headlines = [fold(page.heading[:OPENING]), fold(page.title[:OPENING])]
    lines = [line for line in fold(page.text).split("\n") if "javascript" not in line]
    plain = [line for line in headlines + lines if phrase_in(line)]
    # "No results" may belong to a search box that every page has.
    plain.sort(key=lambda line: phrase_in(line) not in MISSING)
    vague = [] if must_be_plain else [line for line in headlines + lines[:3] if _is_apology(line)]
    return next(iter(plain + vague), None)


def statement(page: Analysis) -> str | None:
    """The title, heading or first sentence, if all it says is that there is nothing here."""
    if not phrase_in(opening(page)):
        return None
    heading = page.heading[:OPENING]
    for headline in [heading] if phrase_in(fold(heading)) else _TITLE_PART.split(page.title[:OPENING]):
        clauses = _clauses(headline)
        if clauses and all(map(_is_statement, clauses)):
            return headline
    lines = page.text[:OPENING].split("\n")
    lines = [line for line in lines if line != heading and line not in page.title and _clauses(line)]
    if lines and _is_statement(_clauses(lines[0])[0]):
        is_sentence = len(lines) == 1 or any(mark in lines[0] for mark in ".!。！।")  # not a list's entry
        return lines[0] if is_sentence or apologises(page) else None
    return None


def sole_statement(page: Analysis) -> str | None:
    """The page's statement, if there is so little beside it that no probe need confirm it."""
    if len(page.text) > _MAX_STATED_TEXT or prose(page) > _MAX_STATED_PROSE:
        return None
    said = statement(page)
    if said is None or len(page.text) <= _MAX_STATED_PROSE:
        return said
    # "Product not found" may head a list of suggestions; "Nothing here" may head a poem.
    return said if (said == page.heading or said in page.title) and _SUBJECT.search(fold(said)) else None


def is_about_errors(url: str, page: Analysis) -> bool:
    """Whether the URL's last segment names an error as the heading does, which an article's would."""
    slug = unquote(url.partition("?")[0].rstrip("/").rpartition("/")[2][:OPENING]).lower()
    words = _WORD.findall(slug)
    headline = _ECHO.sub(" ", fold((page.heading or page.title)[:OPENING]))
    names_error = phrase_in(" ".join(words)) or _APOLOGY.search(" ".join(words))
    return bool(names_error) and not set(words).isdisjoint(_WORD.findall(headline))


def _is_apology(folded: str) -> bool:
    """True of "Error 404 | Shop" and "Oops, wrong turn", but not of "404 Media" or "Error handling"."""
    clauses = _CLAUSE_END.split(folded) if _APOLOGY.search(folded) else []
    return any(_APOLOGY.search(clause) and not _substance(clause) for clause in clauses)


def _substance(clause: str) -> str:
    return _FILLER.sub("", _APOLOGY.sub("", clause))


def _clauses(line: str) -> list[str]:
    """The parts of a line that say something, without the URL or query that it quotes."""
    parts = _CLAUSE_END.split(_ECHO.sub(" ", fold(line)))
    return [" ".join(part.split()) for part in parts if _substance(part)]


def _is_statement(clause: str) -> bool:
    phrase = phrase_in(clause)
    if phrase is None:
        return False
    before, _, after = clause.partition(phrase)
    if phrase not in MISSING:
        before, after = _SEARCH_FOR.sub("", before), _SEARCHED_FOR.sub("", after)
    # Beside a subject there is room for an article or an ending, in a language whose fillers we lack.
    rest, subjects = _SUBJECT.subn("", _substance(f"{before} {after}"))
    return len(rest) <= (3 if subjects else 1)
