"""Soft 404s: which made-up URLs to ask a site for, and which of its answers mean "missing".

The caller repeats `wanted`, a fetch and `learn` until nothing is wanted, and then calls `judge`.
"""

import random

from msgspec import Struct, structs

from googlebotlike.page.model import Analysis
from googlebotlike.policy import soft404_urls as urls
from googlebotlike.policy import soft404_wording as wording
from googlebotlike.policy.pace import is_passing_fault
from googlebotlike.policy.soft404_template import ErrorTemplate, Match, match_of, refined, template_of
from googlebotlike.urls import origin_of

LIFETIME = 7 * 86400.0
FIRST_RETRY = 600.0
MAX_PROBES = 10  # for one origin in one LIFETIME
MAX_SECTIONS = 6
_MAX_SECTIONS_ON_A_HUNCH = 4  # the rest are kept for pages that plainly say they are missing
MAX_SAMPLES = 4  # for one section
_MAX_REMEMBERED_URL = 200


class ProbeAnswer(Struct):
    status: int
    page: Analysis | None = None  # of a 2xx answer in HTML or plain text
    location: str | None = None  # the absolute URL of a redirect's first hop
    final_url: str | None = None  # where a probe's redirects ended; `page` is then that page


class Probe(Struct, omit_defaults=True):
    """How one section answers made-up URLs."""

    path: str = "/"
    expires: float = 0.0
    samples: int = 0
    failures: int = 0
    template: ErrorTemplate | None = None
    canonical: str | None = None  # the real page, if any, that the answer is a copy of
    dead_ends: list[str] = []  # the home or error page that the answer redirects to


class Probes(Struct, omit_defaults=True):
    """All that is remembered of one origin."""

    sections: dict[str, Probe] = {}
    general: str = "/"  # the section that stands for the whole site: the root, if robots.txt allows
    times: list[float] = []  # of the latest probes, failed ones included


def wanted(known: Probes, url: str, answer: ProbeAnswer, now: float, rng: random.Random) -> list[str]:
    """Made-up URLs, best first, of which one should be fetched before this answer is judged."""
    if not _can_be_missing(url, answer):
        return []
    left = MAX_PROBES - sum(now < time + LIFETIME for time in known.times)
    if left > 0 and not _is_fresh(known, known.general, now):
        return _short([urls.at_root(url, rng), urls.sibling(url.partition("?")[0], rng)])
    if left <= 1:  # the last is kept for the general probe
        return []
    unsure = _close_probe(known, url, answer, now)
    allowance = _sections_worth(url, answer)
    if not (unsure or allowance) or _probed_evidence(known, url, answer):
        return []
    if unsure:
        return [urls.renamed(origin_of(url) + unsure.path, rng)]
    made_up = urls.sibling(url, rng)
    probed = sum(now < probe.expires for probe in known.sections.values())
    if probed >= allowance or _is_fresh(known, urls.section_of(made_up), now):
        return []
    return _short([made_up])


def learn(known: Probes, probe_url: str, answer: ProbeAnswer | None, now: float) -> Probes:
    """Remember the answer to a made-up URL; None if it was forbidden or could not be fetched."""
    section = urls.section_of(probe_url)
    general = known.general if _is_fresh(known, known.general, now) else section
    old = known.sections.get(section, Probe())
    if answer is None or is_passing_fault(answer.status):
        new = _after_failure(old, now)
    elif now < old.expires and old.template:
        template = refined(old.template, probe_url, answer.page) if answer.page else old.template
        new = structs.replace(old, template=template, samples=old.samples + 1)
    else:
        new = _first_sample(probe_url, answer, now, is_general=section == general)
    # A lapsed failure stays while there is room, so that the next wait is longer.
    others = [item for item in known.sections.items() if now < item[1].expires or not item[1].samples]
    others.sort(key=lambda item: (item[0] != general, -item[1].expires))
    kept = [item for item in others if item[0] != section][: MAX_SECTIONS - 1]
    return Probes(dict(kept) | {section: new}, general, [*known.times, now][-MAX_PROBES:])


def judge(known: Probes, url: str, answer: ProbeAnswer) -> str | None:
    """The evidence, if this answer is a soft 404."""
    if not _can_be_missing(url, answer):
        return None
    evidence = _probed_evidence(known, url, answer)
    if evidence or answer.page is None:
        return evidence
    return _own_evidence(url, answer.page)


def _can_be_missing(url: str, answer: ProbeAnswer) -> bool:
    if urls.is_home(url):
        return False
    if location := answer.location:
        stays_on_site = urls.is_web(location) and urls.is_same_site(url, location)
        return stays_on_site and not urls.keeps_address(url, location)
    return answer.page is not None


def _is_fresh(known: Probes, section: str, now: float) -> bool:
    return section in known.sections and now < known.sections[section].expires


def _short(made_up: list[str]) -> list[str]:
    return [url for url in made_up if len(url) - len(origin_of(url)) <= _MAX_REMEMBERED_URL]


def _close_probe(known: Probes, url: str, answer: ProbeAnswer, now: float) -> Probe | None:
    """A probe whose answer this page nearly is, and which may be repeated."""
    for probe in known.sections.values():
        if answer.page and probe.template and now < probe.expires and not probe.failures:
            may_repeat = probe.samples < MAX_SAMPLES and urls.MADE_UP.search(probe.path)
            if may_repeat and match_of(probe.template, url, answer.page) is Match.CLOSE:
                return probe
    return None


def _sections_worth(url: str, answer: ProbeAnswer) -> int:
    """How many sections may have been probed for this answer still to be worth probing its own."""
    if answer.location:
        return MAX_SECTIONS if _is_dead_end(answer.location, urls.split(url)[0]) else 0
    page = answer.page
    if page is None or not wording.sounds_missing(page) or urls.is_error_page(url):
        return 0
    if wording.statement(page):
        return MAX_SECTIONS
    if wording.is_about_errors(url, page):
        return 0
    return MAX_SECTIONS if wording.apologises(page) else _MAX_SECTIONS_ON_A_HUNCH


def _is_dead_end(location: str, section: str) -> bool:
    return not urls.is_gate(location) and (urls.is_front(location, section) or urls.suggests_error(location))


def _after_failure(old: Probe, now: float) -> Probe:
    if now < old.expires:
        return structs.replace(old, failures=old.failures + 1)
    wait = min(FIRST_RETRY * 2 ** min(old.failures, 10), LIFETIME)
    return structs.replace(old, expires=now + wait, samples=0, failures=old.failures + 1)


def _first_sample(probe_url: str, answer: ProbeAnswer, now: float, is_general: bool) -> Probe:
    path = probe_url[len(origin_of(probe_url)) :]
    page = answer.page
    probe = Probe(path, now + LIFETIME, samples=1)
    hops = [hop for hop in dict.fromkeys((answer.location, answer.final_url)) if hop and urls.is_web(hop)]
    if any(urls.is_gate(hop) for hop in hops):
        return probe
    # A script that is handed the name in its query, and then gives a true 404, serves real names too.
    elsewhere = [hop for hop in hops if not urls.MADE_UP.search(urls.split(hop)[0] if page else hop)]
    template = template_of(probe_url, page) if page else None
    admits = template is not None and template.admission is not None
    if admits or any(_is_dead_end(hop, path) for hop in elsewhere):
        probe.dead_ends = [urls.place(hop)[:_MAX_REMEMBERED_URL] for hop in elsewhere]
    if page and template and _is_error_page(probe_url, page, admits, is_general and not elsewhere):
        probe.template = template
        probe.canonical = page.canonical and page.canonical[:_MAX_REMEMBERED_URL]
    return probe


def _is_error_page(probe_url: str, page: Analysis, admits: bool, is_catch_all: bool) -> bool:
    """A redirect, or a handler that ignores the made-up part, can answer a probe with a real page."""
    if is_catch_all or not admits:
        return is_catch_all
    path, query = urls.split(probe_url)
    may_be_ignored = query or path.rstrip("/").count("/") > 2
    if not may_be_ignored or urls.MADE_UP.search(wording.opening(page)):
        return True
    return wording.apologises(page) or wording.statement(page) is not None


def _probed_evidence(known: Probes, url: str, answer: ProbeAnswer) -> str | None:
    page = answer.page
    for probe in known.sections.values():
        if answer.location:
            if urls.place(answer.location) in probe.dead_ends and not urls.is_front(url, probe.path):
                return f"redirects to {answer.location[:200]}, as the made-up URL {probe.path} does"
        elif page and probe.template and match_of(probe.template, url, page) is Match.SAME:
            # Sites answer made-up URLs with a copy of a front page, and the original must stay.
            is_original = url == probe.canonical or urls.is_front(url, probe.path)
            if not is_original or wording.statement(page):
                return f"has the same main content as the made-up URL {probe.path}"
    return None


def _own_evidence(url: str, page: Analysis) -> str | None:
    if not page.text:
        # With nofollow, a page's links are not listed.
        leads_on = page.links or page.directives.nofollow or page.refresh or page.canonical
        if page.shell or page.media:
            return None
        if not leads_on:
            return "is empty: no text, media or links"
    if len(page.text) > wording.MAX_ERROR_TEXT:
        return None
    if urls.is_error_page(url) and wording.sounds_missing(page):
        return "is the site's error page"
    said = wording.sole_statement(page)
    if said is None or wording.is_about_errors(url, page):
        return None
    return f"says “{said[:100]}” and little else"
