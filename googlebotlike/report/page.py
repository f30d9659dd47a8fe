"""Writes the facts as one HTML file that runs no script and asks the network for nothing."""

import base64
import hashlib
from http import HTTPStatus
from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from googlebotlike.report import figures
from googlebotlike.report.charts import charts_of
from googlebotlike.report.facts import Facts
from googlebotlike.report.findings import KINDS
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
    "redirect": ("Redirect", "teal"),
    "duplicate": ("Duplicate", "amber"),
    "trap": ("In a trap", "amber"),
    "soft_404": ("Soft 404", "red"),
    "not_found": ("Not found", "red"),
    "server_error": ("Server error", "red"),
}
PURPOSES = {"probe": "Probes and resources", "sitemap": "Sitemaps", "robots.txt": "robots.txt"}
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def summary(facts: Facts) -> str:
    wasted = counted(sum(each.wasted_fetches for each in facts.findings), "wasted fetch", "wasted fetches")
    return f"{counted(facts.urls, 'URL')}, {counted(len(facts.findings), 'finding')}, {wasted}"


def render(facts: Facts) -> str:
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
        "state": lambda state: STATES.get(state, (state.replace("_", " ").capitalize(), "grey")),
        "purpose": lambda purpose: PURPOSES.get(purpose, purpose.capitalize()),
        "status": _status,
        "redact": redact,
    }
    style = _read("report.css")
    # Few crawls compare devices, so silence about them is no clean bill.
    unsaid = {"device_differences", *(finding.kind for finding in facts.findings)}
    return environment.get_template("report.html").render(
        facts=facts,
        charts=charts_of(facts.traffic) if facts.traffic else [],
        not_found=[title for kind, (title, _) in KINDS.items() if kind not in unsaid],
        style=Markup(style),
        style_hash=Markup(base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()),
        version=__version__,
    )


def _read(name: str) -> str:
    return files(__package__).joinpath("templates").joinpath(name).read_text(encoding="utf-8")


def _tidy(value: object) -> object:
    """Crawled text must not reverse the writing around it, and coordinates need few digits."""
    if isinstance(value, float):
        return f"{value:.2f}"
    return printable(value) if type(value) is str else value


def _status(code: str) -> tuple[str, str]:
    status = int(code)
    colour = "red" if is_failure(status) else "amber" if status >= 400 else "teal"
    name = f"{status} {_PHRASES.get(status, '')}" if status else "No answer"
    return name, "green" if 200 <= status < 300 or status == 304 else colour
