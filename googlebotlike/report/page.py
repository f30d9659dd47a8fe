"""Writes the facts as one HTML file that asks the network for nothing."""

import base64
import hashlib
import re
from difflib import SequenceMatcher
from http import HTTPStatus
from importlib.resources import files

import msgspec
from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from googlebotlike.report import figures
from googlebotlike.report.charts import charts_of, time_forms
from googlebotlike.report.explorer import Explorer
from googlebotlike.report.facts import Report
from googlebotlike.report.kinds import KINDS
from googlebotlike.report.states import ANOTHER_URL
from googlebotlike.report.timeline import is_failure
from googlebotlike.urls import redact
from googlebotlike.version import __version__
from googlebotlike.wording import counted, duration, printable

# Each state's name and colour. Any other is named by its own words, in grey.
STATES = {
    "indexed": ("Indexed", "green"),
    "fetched": ("Fetched", "green"),
    "queued": ("Waiting", "blue"),
    "below_threshold": ("Below the threshold", "blue"),
    "blocked_by_robots": ("Blocked by robots.txt", "grey"),
    "noindex": ("Marked noindex", "grey"),
    "follow_only": ("Read only for links", "grey"),
    "redirect": ("Redirect", "teal"),
    "duplicate": ("Duplicate", "amber"),
    "trap": ("In a trap", "amber"),
    "low_value": ("Not worth fetching", "grey"),
    "soft_404": ("Soft 404", "red"),
    "not_found": ("Not found", "red"),
    "forbidden": ("Forbidden", "red"),
    "client_error": ("Other 4xx", "red"),
    "server_error": ("Server error", "red"),
    "sitemap_guess": ("Our own guess at a sitemap", "grey"),
    "unknown": ("Not known to the crawl", "grey"),
}
PURPOSES = {"probe": "Probes and resources", "sitemap": "Sitemaps", "robots.txt": "robots.txt"}
OTHER_LISTS = {
    "new": "New pages",
    "changed": "Changed pages",
    "gone": "Gone pages",
    "fixed": "Fixed findings",
}
_WORD = re.compile(r"\S+\s*")
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def summary(report: Report) -> str:
    facts = report.facts
    told = f"{counted(facts.urls, 'URL')}, {counted(len(facts.findings), 'finding')}"
    if critical := [finding.title for finding in facts.findings if finding.severity == "critical"]:
        return f"{told} (critical: {'; '.join(critical)})"
    wasted = counted(sum(each.wasted_fetches for each in facts.findings), "wasted fetch", "wasted fetches")
    return f"{told}, {wasted}"


def render(report: Report) -> str:
    environment = Environment(
        loader=FunctionLoader(_read),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_tidy,
    )
    environment.filters |= {
        "number": "{:,}".format,
        "counted": counted,
        "duration": duration,
        "size": figures.byte_size,
        "ms": figures.milliseconds,
        "share": figures.share,
        "period": figures.period,
        "moment": figures.moment,
        "state": _state,
        "purpose": lambda purpose: PURPOSES.get(purpose, purpose.capitalize()),
        "status": _status,
        "differing": _differing,
        "redact": redact,
        "readable": figures.readable,
    }
    facts, explorer = report.facts, Explorer(report)
    style, script = _read("report.css"), _read("report.js")
    return environment.get_template("report.html").render(
        facts=facts,
        kinds=KINDS,
        whole_site=[
            "unreliable_server",
            *(name for name, kind in KINDS.items() if kind.severity == "critical"),
        ],
        another_url=ANOTHER_URL,
        charts=charts_of(facts.traffic) if facts.traffic else [],
        time_form=time_forms(facts.traffic)[1] if facts.traffic else "",
        left_out=explorer.left_out,
        table=_embedded(_table(report, explorer)),
        stories=_embedded(explorer.stories),
        style=Markup(style),
        style_hash=_hash(style),
        script=Markup(script),
        script_hash=_hash(script),
        version=__version__,
    )


def _table(report: Report, explorer: Explorer) -> dict[str, object]:
    facts = report.facts
    totals = {finding.kind: finding.urls for finding in facts.findings}
    totals |= {"new": facts.changes.new, "changed": facts.changes.changed, "gone": facts.changes.gone}
    totals["fixed"] = len(explorer.lists["fixed"]["rows"])
    lists = {
        name: explorer.lists[name]
        | {
            "title": KINDS[name].title if name in KINDS else OTHER_LISTS[name],
            "total": total,
            "links": name in KINDS and KINDS[name].mended_in_links,
        }
        for name, total in totals.items()
        if total
    }
    states = {explorer.strings[state] for state in {row[1] for row in explorer.rows}}
    return {
        "strings": explorer.strings,
        "rows": explorer.rows,
        "lists": lists,
        "states": {state: _state(state) for state in sorted(states)},
        "host": figures.readable(f"://{facts.largest_host}/") if facts.host_count == 1 else None,
        "crawlers": len(facts.crawlers),
    }


def _embedded(data: object) -> Markup:
    """JSON in which no text can end the script element that holds it."""
    return Markup(msgspec.json.encode(data).replace(b"<", b"\\u003c").decode())


def _hash(source: str) -> Markup:
    return Markup(base64.b64encode(hashlib.sha256(source.encode()).digest()).decode())


def _differing(line: str, others: list[str]) -> list[tuple[str, bool]]:
    """A line in pieces, each with whether the most alike of the others lacks it. A new line is one piece."""
    words = _WORD.findall(line)
    matchers = (SequenceMatcher(None, words, _WORD.findall(other), autojunk=False) for other in others)
    closest = max(matchers, key=SequenceMatcher.quick_ratio, default=None)
    if closest is None or closest.ratio() < 0.5:
        return [(line, False)]
    pieces = (("".join(words[start:end]), tag != "equal") for tag, start, end, *_ in closest.get_opcodes())
    return [piece for piece in pieces if piece[0]]


def _state(state: str) -> tuple[str, str]:
    return STATES.get(state, (state.replace("_", " ").capitalize(), "grey"))


def _read(name: str) -> str:
    return files(__package__).joinpath("templates").joinpath(name).read_text(encoding="utf-8")


def _tidy(value: object) -> object:
    """Crawled text must not reverse the writing around it, and coordinates need few digits."""
    if isinstance(value, float):
        return f"{value:.2f}"
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _status(code: str) -> tuple[str, str]:
    status = int(code)
    colour = "red" if is_failure(status) else "amber" if status >= 400 else "teal"
    name = f"{status} {_PHRASES.get(status, '')}" if status else "No answer"
    return name, "green" if 200 <= status < 300 or status == 304 else colour
