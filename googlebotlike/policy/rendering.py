"""Which pages are worth rendering, and when a rendering that lacked something can be believed."""

from collections.abc import Sequence

from msgspec import Struct

from googlebotlike.page.model import Analysis

TRIALS = 3  # fruitless renderings before a template is let off
ENOUGH_TEMPLATES = 10  # with this many templates let off and none that gained, one trial will do
TRIALS_AFTER_GAIN = 30
SAMPLE_STEP, RAREST_SAMPLE = 10, 200
MAX_TEMPLATES = 200
MAX_GAPS = 20
SUBSTANTIAL = 200  # characters; an app's "something went wrong" is shorter


class ScriptTemplate(Struct, array_like=True):
    """What rendering did for pages that have the same scripts and the same empty places."""

    gained: bool = False
    fruitless: int = 0  # renderings in a row
    skipped: int = 0  # pages since the last sample


class Scripted(Struct, omit_defaults=True):
    """What is remembered of one page's rendering."""

    template: int = 0
    waiting: bool = False  # its document is in the store, to be rendered
    postponed: int = 0  # how often, during this wait, its host's trouble broke its rendering off
    served_digest: int = 0  # of the unrendered content; 0 unless its scripts add to that
    length: int = 0  # of the rendered text
    gaps: list[int] = []  # what the last believed rendering had to do without
    failing_since: float | None = None


class Gap(Struct, frozen=True):
    """A script, or data, that a page asked for and did not get."""

    key: int
    description: str
    outage: bool  # the page's own site failed to give it, which may pass


Templates = dict[int, ScriptTemplate]


def page_reason(page: Scripted, shell: bool) -> str | None:
    """Why `auto` renders a page whatever its template."""
    if shell:
        return "its HTML has next to no content"
    if page.served_digest:
        return "its scripts added to it last time"
    return "the last try failed" if page.failing_since else None


def template_reason(known: Templates, key: int) -> str | None:
    template = known.get(key, ScriptTemplate())
    if template.gained:
        return "scripts add to pages like it" if template.fruitless < TRIALS_AFTER_GAIN else None
    if (
        template.fruitless == 1
        and len(known) > ENOUGH_TEMPLATES
        and not any(t.gained for t in known.values())
    ):
        return None
    return "it was not yet known what scripts add to pages like it" if template.fruitless < TRIALS else None


def sample_is_near(known: Templates, key: int) -> bool:
    """Counts a page of a template that was let off. Samples grow rarer, and never stop."""
    template = known[key]
    template.skipped += 1
    return template.skipped >= min(SAMPLE_STEP * max(template.fruitless, TRIALS), RAREST_SAMPLE)


def take_sample(known: Templates, key: int) -> bool:
    """The same, for a page whose document is at hand."""
    if due := sample_is_near(known, key):
        known[key].skipped = 0
    return due


def learn(known: Templates, key: int, gained: bool) -> None:
    template = known.pop(key, ScriptTemplate())
    template.gained |= gained
    template.fruitless = 0 if gained else template.fruitless + 1
    if len(known) >= MAX_TEMPLATES:
        del known[min(known, key=lambda old: (known[old].gained, known[old].fruitless))]
    known[key] = template


def additions(served: Analysis, rendered: Analysis, text_changed: bool, new_links: int) -> list[str]:
    """What scripts changed that bears on the index."""
    changes = {
        "text": text_changed,
        "links": new_links > 0,
        "directives": served.directives != rendered.directives,
        "canonical": served.canonical != rendered.canonical,
        "refresh": served.refresh != rendered.refresh,
    }
    return [name for name, changed in changes.items() if changed]


def doubt(page: Scripted, gaps: Sequence[Gap], length: int, blank: bool) -> str | None:
    """Why a rendering is not to be believed. `blank`: the page is a shell, and stayed one."""
    new = [gap for gap in gaps if gap.key not in page.gaps]
    outages = [gap for gap in new if gap.outage]
    if page.served_digest:
        suspects = new if length < 0.8 * page.length else outages
    else:
        suspects = new if blank else outages if length < SUBSTANTIAL else []
    return suspects[0].description if suspects else None


def believe(page: Scripted, served_digest: int, gaps: Sequence[Gap], length: int) -> None:
    page.served_digest, page.length, page.failing_since = served_digest, length, None
    page.gaps = [gap.key for gap in sorted(gaps, key=lambda gap: not gap.outage)][:MAX_GAPS]
