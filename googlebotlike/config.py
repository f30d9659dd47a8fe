"""The GOOGLEBOTLIKE_ settings: their defaults, and checks that name a bad one."""

import json
import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from googlebotlike.errors import UserError
from googlebotlike.inputs.environment import expand
from googlebotlike.policy.recrawl import DEFAULT_TIERS
from googlebotlike.urls import locate, redact
from googlebotlike.version import __version__

PREFIX = "GOOGLEBOTLIKE_"
REDIS_SCHEDULER = "scrapy_redis.scheduler.Scheduler"  # a project that has it keeps its store in Redis
SCHEDULER = "googlebotlike.scheduler.Scheduler"
DAY = 86400.0
# Arguments of the site spider. These keys of a site hold for each of its seeds.
SEED_KEYS = ("scope", "follow_only", "content", "remove", "headers", "ignore")
SPIDER_ARGUMENTS = ("url", "seeds", "sitemap", "allow", "deny", "domains", *SEED_KEYS)


@dataclass(frozen=True)
class Config:
    store: str = ""
    crawler: str = ""
    start_rate: float = 1.0
    max_rate: float = 5.0
    max_server_rate: float = 50.0
    host_rates: Mapping[str, float] = field(default_factory=dict)
    contact: str = ""
    max_wait: float = 120.0
    robots_ttl: float = DAY
    max_bytes: int = 15 * 1024 * 1024
    tiers: tuple[float, ...] = DEFAULT_TIERS
    daily_budget: int | None = None
    min_priority: float | None = None
    prune: bool = False
    soft_404: bool = True
    markdown: bool = False
    changes: str = "material"
    incremental: bool = False
    continuous: bool = False
    token: tuple[str, ...] = ()
    crawler_class: str = "common"
    device: str = "mobile"
    cache_ttl: float = 0.0
    cache_size: int = 1024**3
    render: str = "off"
    chromium: str = ""
    http2: bool = False
    scorer: Any = None
    alert_to: tuple[str, ...] = ()
    warc: str = ""
    sites: str = ""
    max_pages: int | None = None
    metrics: str = ""
    webhook: str = field(default="", repr=False)
    opensearch: str = field(default="", repr=False)
    sink_headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    sink_batch: int = 100

    @property
    def day(self) -> float:
        """What revisit rules call a day. It shrinks with tiers shorter than the default ones."""
        return DAY * min(1.0, self.tiers[0] / DEFAULT_TIERS[0])

    def user_agent(self, device: str) -> str:
        name = f"{(self.token or ('gblike',))[0]}/{__version__}"
        contact = f"; +{self.contact}" if self.contact else ""
        if device == "desktop":
            return f"Mozilla/5.0 (compatible; {name}{contact})"
        return f"Mozilla/5.0 (Linux; Android 14) Mobile (compatible; {name}{contact})"


def default_crawler_name(settings: Any, spider_name: str) -> str:
    return re.sub(r"[^\w.@+-]", "_", f"{settings['BOT_NAME']}.{spider_name}")


def read_config(settings: Mapping[Any, Any]) -> Config:
    values = {}
    for name in settings:
        if not str(name).upper().startswith(PREFIX):
            continue
        short = name.removeprefix(PREFIX)
        if short not in _READERS:
            close = get_close_matches(name.upper().removeprefix(PREFIX), _READERS, n=1)
            hint = f" Did you mean {PREFIX}{close[0]}?" if close else ""
            raise UserError(f"{name} is not a setting.{hint}")
        value = settings[name]
        if value is None or value == "":
            continue
        read, expected = _READERS[short]
        try:
            values["crawler_class" if short == "CLASS" else short.lower()] = read(value)
        except UserError as error:
            raise UserError(f"{name}: {error}.") from None
        except (ValueError, TypeError):
            given = "" if short in _SECRET else f", not {redact(repr(value))}"
            raise UserError(f"{name} must be {expected}{given}.") from None
    if values.get("continuous"):
        values["incremental"] = True
    return Config(**values)


def _require(holds: object, value: Any) -> Any:
    if not holds:
        raise ValueError(value)
    return value


def _from_zero(value: Any) -> float:
    return float(_require(0 <= float(value) < math.inf and not isinstance(value, bool), value))


def _positive(value: Any) -> float:
    return float(_require(_from_zero(value), value))


def _count(value: Any) -> int:
    return int(_require(_positive(value).is_integer(), float(value)))


def _switch(value: Any) -> bool:
    word = str(value).strip().lower()
    on = word in ("1", "true", "yes", "on")
    return bool(_require(on or word in ("0", "false", "no", "off"), on))


def _parts(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    return [part.strip(" \"'") for part in str(value).strip("[]() ").split(",") if part.strip()]


def _tiers(value: Any) -> tuple[float, ...]:
    tiers = sorted({_positive(part) for part in _parts(value)})
    return tuple(_require(tiers, tiers))


def _host_rates(value: Any) -> dict[str, float]:
    if isinstance(value, str):
        value = json.loads(value) if "{" in value else [part.split("=") for part in _parts(value)]
    return {
        locate(host if "://" in host else f"http://{host.strip()}").host: _positive(rate)
        for host, rate in dict(value).items()
    }


def _service_url(value: Any) -> str:
    locate(url := expand(str(value).strip(), os.environ))
    return url


def _index_url(value: Any) -> str:
    url = _service_url(value)
    return str(_require(locate(url).url.rstrip("/").count("/") > 2, url))


def _headers(value: Any) -> dict[str, str]:
    if isinstance(value, str):
        value = json.loads(value) if value.lstrip().startswith("{") else [value.split(":", 1)]
    name_of, value_of = _matching(r"[A-Za-z0-9_-]+"), _matching(r"[ -~]+")
    return {name_of(name): value_of(expand(text, os.environ)) for name, text in dict(value).items()}


def _matching(pattern: str) -> Callable[[Any], str]:
    return lambda value: str(_require(re.fullmatch(pattern, str(value).strip()), value)).strip()


def _each(read: Callable[[Any], str]) -> Callable[[Any], tuple[str, ...]]:
    return lambda value: tuple(map(read, _parts(value)))


def _choice(*words: str) -> tuple[Callable[[Any], str], str]:
    read = _matching("|".join(words))
    return lambda value: read(str(value).lower()), f"one of {', '.join(words)}"


_RATE = "a number of requests a second"
_SECRET = ("WEBHOOK", "OPENSEARCH", "SINK_HEADERS")
_SWITCH = (_switch, "on or off")
_READERS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "STORE": (str, "a folder or a redis:// URL"),
    "CRAWLER": (_matching(r"[\w.@+ -]{1,200}"), "a name of letters, digits, spaces and . _ - + @"),
    "START_RATE": (_positive, f"{_RATE} above 0"),
    "MAX_RATE": (_from_zero, f"{_RATE}, or 0 for no limit"),
    "MAX_SERVER_RATE": (_positive, f"{_RATE} above 0"),
    "HOST_RATES": (_host_rates, "hosts with rates above 0, such as example.org=0.5,example.com=2"),
    "CONTACT": (_matching(r"[ -~]+"), "a URL or an e-mail address, in ASCII on one line"),
    "MAX_WAIT": (_from_zero, "a number of seconds"),
    "ROBOTS_TTL": (_positive, "a number of seconds above 0"),
    "MAX_BYTES": (_count, "a whole number of bytes above 0"),
    "TIERS": (_tiers, "intervals in seconds above 0, separated by commas"),
    "DAILY_BUDGET": (_count, "a whole number of fetches above 0"),
    "MIN_PRIORITY": (lambda value: float(_require(math.isfinite(float(value)), value)), "a number"),
    "PRUNE": _SWITCH,
    "SOFT_404": _SWITCH,
    "MARKDOWN": _SWITCH,
    "CHANGES": _choice("material", "exact", "items"),
    "INCREMENTAL": _SWITCH,
    "CONTINUOUS": _SWITCH,
    "TOKEN": (_each(_matching(r"[A-Za-z][A-Za-z0-9_-]*")), "robots.txt tokens, separated by commas"),
    "CLASS": _choice("common", "special", "fetcher"),
    "DEVICE": _choice("mobile", "desktop", "both"),
    "CACHE_TTL": (_from_zero, "a number of seconds"),
    "CACHE_SIZE": (_count, "a whole number of bytes above 0"),
    "RENDER": _choice("off", "auto", "always"),
    "CHROMIUM": (str, "the path of a Chromium executable"),
    "HTTP2": _SWITCH,
    "SCORER": (lambda value: _require(callable(value) or "." in value, value), "a function or its path"),
    "ALERT_TO": (_each(_matching(r"[^\s@]+@[^\s@]+")), "e-mail addresses, separated by commas"),
    "WARC": (str, "a folder"),
    "SITES": (str, "the path of a sites file"),
    "MAX_PAGES": (_count, "a whole number of pages above 0"),
    "METRICS": (
        _matching(r"(?:(?:[\w.-]*|\[[\da-fA-F:]+\]):)?\d{1,5}"),
        "a port, or an address such as 0.0.0.0:9410",
    ),
    "WEBHOOK": (_service_url, "an http or https URL"),
    "OPENSEARCH": (_index_url, "the URL of an index, such as http://localhost:9200/pages"),
    "SINK_HEADERS": (_headers, "a header such as 'Authorization: Bearer ${TOKEN}', or a dict of them"),
    "SINK_BATCH": (_count, "a whole number of items above 0"),
}
