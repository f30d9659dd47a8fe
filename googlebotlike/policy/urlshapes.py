"""The shape of a URL: the pattern it shares with its like, and the trap it could be part of."""

import re
from collections.abc import Container
from typing import Literal, NamedTuple

Kind = Literal["plain", "calendar", "facets", "repeats"]

DATES = " (dates)"  # ends the pattern of a calendar

_DEEPEST = 3  # segments beyond this many do not make a new pattern
_LONGEST_NAME = 32

_YEAR = r"(?:1[89]|2[01])\d\d"
MONTH_NAME = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_MONTH = rf"(?:0?[1-9]|1[0-2]|{MONTH_NAME})"
_DATE = rf"""(?<![\da-z]) (?:
    {_YEAR} [-/_.] (?: {_MONTH} (?:[-/_.]\d\d?)? | (?:w|week)[-/]?\d\d? )
  | (?:\d\d?[-/_.])? (?:0[1-9]|1[0-2]|{MONTH_NAME}) [-/_.] {_YEAR}
  | (?:19|20)\d\d (?:0[1-9]|1[0-2]) [0-3]\d )"""
_CALENDAR_WORD = r"(?<![a-z])(?:[ck]alend[a-z]+|cal|agenda|schedule|year|month|week|day)"
# The date must end the path, or else it only files a post: /2024/05/17/a-title.
_CALENDAR_PATH = re.compile(
    rf"""(?: {_DATE} | {_CALENDAR_WORD} (?:[-/]+\d+)+ )
         (?: /(?:day|week|month|list|grid|print|ical|events|index) )? (?:\.[a-z]+|/)? $""",
    re.VERBOSE,
)
_CALENDAR_QUERY = re.compile(
    rf"""= {_DATE} (?:$|[&t]) | =1\d{{7}}00 (?:$|&)  # a whole hour in Unix time
       | (?:^|[&_]) (?: (?:year|yr|y)={_YEAR} | (?:year|month|week|day|date)=-?\d+ )
         (?:$|&)""",
    re.VERBOSE,
)
_CALENDAR_SCRIPT = re.compile(rf"{_CALENDAR_WORD}(?:\.[a-z]+|/)?$")
FACET_NAME = "colou?r|size|brand|price|sort|order|material|rating|style|filter|view"
_PATH_FACET = re.compile(rf"(?<=/)(?:({FACET_NAME})[-_/]|([a-z_]+)[=:])[^/]+")
_DIGITS = re.compile(r"\d+")


class Shape(NamedTuple):
    kind: Kind
    section: str  # the leading folders, as far as they are known to hold many pages
    form: str  # the rest, with # for a segment that has digits, * for any other, and parameter names
    family: str  # shared by all the combinations of one listing's facets
    facets: list[str]  # each name with its value
    repeats: int  # how many segments echo an earlier one

    @property
    def pattern(self) -> str:
        return self.section + self.form


def sections_of(url: str) -> list[str]:
    """The first folder of a URL, and the first two."""
    folders = url.partition("?")[0].rstrip("/").split("/")[3:-1]
    return [_section(folders, depth) for depth in (1, 2) if depth <= len(folders)]


def segments_of(url: str) -> list[str]:
    return url.partition("?")[0].lower().rstrip("/").split("/")[3:]


def shape_of(url: str, sections: Container[str], choices: Container[str] = ()) -> Shape:
    path, _, query = url[url.index("/", 8) :].lower().partition("?")
    segments = path.strip("/").split("/")
    repeats = len(segments) - len(set(segments))
    if repeats and _loops(segments):
        top = _section(segments, 1)
        return Shape("repeats", top if top in sections else "/", "…", "", [], repeats)

    facets = _facets(query) if query else []
    names = {facet.partition("=")[0] for facet in facets}
    is_calendar = _is_calendar(path, query)
    if len(segments) > 2 and not is_calendar and len(found := list(_PATH_FACET.finditer(path))) > 1:
        facets += [f"{facet[1] or facet[2]}={facet[0]}" for facet in found]
        names.update(facet[1] or facet[2] for facet in found)
        segments = path[: found[0].start()].strip("/").split("/")
    elif choices and len(segments) > 2 and all(f"{segments[0]}/{part}" in choices for part in segments[-2:]):
        chosen = [part for part in segments[1:] if f"{segments[0]}/{part}" in choices]
        facets += [f"choice={part}" for part in chosen]
        names.update(f"choice {letter}" for letter, _ in zip("abc", chosen, strict=False))
        segments = [part for part in segments if part not in chosen]

    section, depth = "/", 0
    while depth < min(2, len(segments) - 1) and (deeper := _section(segments, depth + 1)) in sections:
        section, depth = deeper, depth + 1
    if query and len(segments) == 1 and segments[0].replace(".", "").isalpha():
        form = segments[0][:_LONGEST_NAME]  # a script, such as /search
    else:
        form = "/".join(["#" if _DIGITS.search(part) else "*" for part in segments[depth:][-_DEEPEST:]])
    family = f"{section}{form}?…"
    if names:
        form += "?" + _DIGITS.sub("#", "&".join(sorted(names)))[: 2 * _LONGEST_NAME]
    if is_calendar:
        return Shape("calendar", section, form + DATES, "", [], repeats)
    if len(facets) > 1:
        return Shape("facets", section, f"{form} (combined)", family, facets, repeats)
    return Shape("plain", section, form, "", [], repeats)


def serial_of(url: str) -> int | None:
    """The id of a URL that has one number in it, such as /p/17 or /item?id=17."""
    numbers = _DIGITS.findall(url, url.index("/", 8))
    return int(numbers[0][:20]) if len(numbers) == 1 else None


def _section(folders: list[str], depth: int) -> str:
    return _DIGITS.sub("#", f"/{'/'.join(folders[:depth])[: 2 * _LONGEST_NAME].lower()}/")


def _facets(query: str) -> list[str]:
    """Each name with each of its values, as one can hold a whole combination: ?filter=red,large."""
    if "," not in query and "%2c" not in query:
        return query.split("&")
    pairs = (pair.partition("=") for pair in query.replace("%2c", ",").split("&"))
    return [f"{name}={value}" for name, _, values in pairs for value in values.split(",")]


def _loops(segments: list[str]) -> bool:
    words = [segment for segment in segments if not segment.isdigit()]
    return len(words) - len(set(words)) > 1 or (len(words) > 1 and words[-1] == words[-2])


def _is_calendar(path: str, query: str) -> bool:
    if query and (_CALENDAR_QUERY.search(query) or (_CALENDAR_SCRIPT.search(path) and _DIGITS.search(query))):
        return True
    return _DIGITS.search(path) is not None and _CALENDAR_PATH.search(path) is not None
