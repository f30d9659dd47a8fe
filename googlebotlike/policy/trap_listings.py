"""Calendars, facets and paged lists: suspected by their shape, and judged by what they give."""

import re

from googlebotlike.page.model import Analysis
from googlebotlike.policy.novelty import count_new, has_new_phrases, has_new_words
from googlebotlike.policy.trap_records import FirstFetch, Record, Traps, charge, record_for, spread, vouch
from googlebotlike.policy.urlshapes import DATES, FACET_NAME, MONTH_NAME, Shape, segments_of, shape_of

# Text can be made up, so it excuses only so many pages, and few where the URL owns up to its kind.
_EXCUSES, _EXCUSES_IF_TELLTALE = 10_000, 100
_TELLTALE = re.compile(rf"[ck]alend|agenda|[/?&](?:{FACET_NAME})[-_/=]", re.IGNORECASE)
_PAGED = re.compile(r"(?:page[a-z]*|offset|start|[?&]p)[-/=]\d", re.IGNORECASE)
_DATED_TITLE = re.compile(
    rf"\b(?:(?:{MONTH_NAME}) (?:\d\d?, )?\d{{4}}|\d{{4}}-\d\d|week -?\d+|[ck]alend[a-z]+"
    r"|(?:archive|events|year)\D{1,6}\d{4})\b",
    re.IGNORECASE,
)
_FULL_DATE = re.compile(
    rf"\b(?:\d\d?[./]\d\d?[./]\d{{4}}|\d{{4}}-\d\d-\d\d|(?:\d\d? )?(?:{MONTH_NAME}) (?:\d\d?, )?\d{{4}})\b",
    re.IGNORECASE,
)
_BRIEF = 400  # characters
_MAX_CHOICES = 256


def judge_calendar(traps: Traps, visit: FirstFetch) -> None:
    if not _gives_more(traps, visit):
        charge(traps, visit.record, 1)
        return
    # A day with something on it also speaks for the months that lead to it.
    for name, record in traps.patterns.items():
        is_coarser = len(name) < len(visit.shape.pattern) and name.startswith(visit.shape.section)
        if record is visit.record or (is_coarser and name.endswith(DATES)):
            charge(traps, record, -record.patience)


def combines(traps: Traps, visit: FirstFetch) -> bool:
    """Whether choices multiply here. Two that vary make only a grid, such as book and chapter."""
    own = set(visit.shape.facets)
    if len({facet.partition("=")[0] for facet in own}) < len(own):
        return True
    others = list(visit.found.values())
    if len(others) < 16:
        others += [shape_of(link.url, traps.sections, traps.choices) for link in spread(visit.page.links, 24)]
    changes = (own.symmetric_difference(o.facets) for o in others if o.family == visit.shape.family)
    return len({facet.partition("=")[0] for change in changes for facet in change}) > 2


def judge_facets(traps: Traps, visit: FirstFetch) -> None:
    family = record_for(traps, visit.shape.family, "facets")
    # A value never met before may be an item's id, so only new combinations of old values are charged.
    has_new_value = count_new(traps.memory, visit.shape.facets) > 0
    if _leads_on(traps, visit) or (
        not visit.wasted and has_new_words(traps.memory, visit.page.text) and _is_excused(family, visit.url)
    ):
        visit.record.fruitful += 1
        vouch(traps, [link for link, other in visit.found.items() if other.form == visit.shape.form])
        amount = -4
    else:
        amount = 1 if visit.wasted or not has_new_value else 0
    charge(traps, visit.record, amount)
    charge(traps, family, amount)


def judge_chain(traps: Traps, visit: FirstFetch, successor: str) -> None:
    """A chain is followed however dull it is, unless it is a calendar or a list that has run dry."""
    record, page = visit.record, visit.page
    is_paged = _PAGED.search(visit.url) is not None
    if is_paged and visit.found_count > 2 and _leads_on(traps, visit):
        record.fruitful += 1
    is_list = is_paged and (record.fruitful > 2 or _has_filters(visit))
    if is_list or (not page.media and _is_dated(traps, page)):
        if not _gives_more(traps, visit):
            charge(traps, record, 2)
            return
        charge(traps, record, -record.patience)
    if record.debt > 0:
        vouch(traps, [successor])


def _is_dated(traps: Traps, page: Analysis) -> bool:
    """Whether a page is named for a date, or is brief and has one that no earlier page had."""
    if _DATED_TITLE.search(f"{page.title[:200]} {page.heading[:200]}"):
        return True
    return len(page.text) < _BRIEF and count_new(traps.memory, _FULL_DATE.findall(page.text)) > 0


def learn_choices(traps: Traps, url: str, page: Analysis) -> None:
    """Filters show as folders that fit in the middle of a path: /shop/red/ links to /shop/large/red/."""
    own = segments_of(url)
    if len(own) < 2 or len(traps.choices) >= _MAX_CHOICES:
        return
    ending = url[url.rstrip("/").rindex("/") :]
    inserted: set[str] = set()
    for other in map(segments_of, [link.url for link in page.links[:500] if link.url.endswith(ending)]):
        if len(other) == len(own) + 1 and other[0] == own[0] and other[-1] == own[-1]:
            inserted |= {other[at] for at in range(1, len(own)) if other[:at] + other[at + 1 :] == own}
    if len(inserted) >= 3:
        # The last folder may be a page's name, as in /docs/v2/intro, unless filters pile up there.
        if any(f"{own[0]}/{folder}" in traps.choices for folder in own[-2:]):
            longer = (segments_of(link.url) for link in page.links[:500])
            inserted |= {own[-1], *(other[-1] for other in longer if other[:-1] == own)}
        traps.choices |= {f"{own[0]}/{choice}"[:64] for choice in inserted}


def _gives_more(traps: Traps, visit: FirstFetch) -> bool:
    """Whether a listing has items or text of its own, even if other pages led to the items first."""
    if _leads_on(traps, visit):
        return True
    if visit.wasted:
        return False
    known = [link.url for link in spread(visit.page.links, 48) if link.url not in visit.found]
    unmet = [link for link in known if count_new(traps.memory, [link])]
    is_new = (has_new_words if _has_filters(visit) else has_new_phrases)(traps.memory, visit.page.text)
    return any(_is_item(traps, visit, shape_of(link, traps.sections, traps.choices)) for link in unmet) or (
        is_new and (visit.shape.kind == "plain" or _is_excused(visit.record, visit.url))
    )


def _has_filters(visit: FirstFetch) -> bool:
    return sum(other.kind == "facets" for other in visit.found.values()) > 2


def _leads_on(traps: Traps, visit: FirstFetch) -> bool:
    return any(_is_item(traps, visit, other) for other in visit.found.values())


def _is_item(traps: Traps, visit: FirstFetch, link: Shape) -> bool:
    """Whether a link leaves the listing for a pattern that is above suspicion."""
    if link.kind != "plain" or link.pattern == visit.shape.pattern:
        return False
    record = traps.patterns.get(link.pattern)
    return record is None or record.debt < record.patience // 2


def _is_excused(record: Record, url: str) -> bool:
    record.excuses += 1
    return record.excuses <= (_EXCUSES_IF_TELLTALE if _TELLTALE.search(url) else _EXCUSES)
