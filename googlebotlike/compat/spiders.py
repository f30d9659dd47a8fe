"""What a spider was started with. Scrapy keeps neither the command nor the arguments."""

import argparse
import inspect
import sys
from typing import Any

from scrapy import Spider
from scrapy.crawler import Crawler

_BUILDERS = ("__init__", "from_crawler")


def is_trial(crawler: Crawler) -> bool:
    """Whether it runs for `scrapy shell`, or for `parse`, `check`, `fetch` or `view`, which replace `start`."""
    start_module = getattr(crawler.spidercls.start, "__module__", None) or ""
    return not crawler.crawling or start_module.startswith("scrapy.commands.")


def spider_arguments(spider: Spider) -> dict[str, Any]:
    """The `-a` options of the command. In a script, those that the spider has kept as attributes."""
    options = _command_options(spider)
    return _kept_arguments(spider) if options is None else options


def _command_options(spider: Spider) -> dict[str, str] | None:
    # Scrapy has taken the command's own name out of argv. A script that passes it a list leaves argv empty.
    is_named = spider.name in sys.argv[1:] or any(word.endswith((".py", ".pyw")) for word in sys.argv[1:])
    if not (is_named and "scrapy.commands.crawl" in sys.modules):
        return None
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-a", action="append", default=[])
    return dict(pair.partition("=")[::2] for pair in parser.parse_known_args(sys.argv[1:])[0].a)


def _kept_arguments(spider: Spider) -> dict[str, Any]:
    used: set[str] = set()  # the names that the spider's constructors may have set
    defaults: dict[str, Any] = {}
    for kind in type(spider).__mro__:
        for name, member in vars(kind).items():
            function = getattr(member, "__func__", member)
            is_scrapys = kind.__module__.partition(".")[0] in ("scrapy", "scrapy_redis")
            if inspect.isfunction(function) and (is_scrapys or name in _BUILDERS):
                used.update(function.__code__.co_names)
                defaults = (_named_parameters(function) if name == "__init__" else {}) | defaults
    kept = vars(spider)
    given = {
        name: value
        for name, value in kept.items()
        if _is_data(value) and (value != defaults[name] if name in defaults else name not in used)
    }
    # An argument that is not kept has usually gone into these, and must still tell two crawls apart.
    if kept.get("start_urls") and (defaults.keys() - {"name", *kept} or not _sets_start_urls(spider)):
        given["start_urls"] = kept["start_urls"]
    return given


def _is_data(value: Any) -> bool:
    """An object that shows its address would give each run another name."""
    return " at 0x" not in repr(value)


def _named_parameters(function: Any) -> dict[str, Any]:
    parameters = list(inspect.signature(function).parameters.values())[1:]
    return {p.name: p.default for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def _sets_start_urls(spider: Spider) -> bool:
    builders = (vars(kind).get("__init__") for kind in type(spider).__mro__ if kind is not Spider)
    return any("start_urls" in init.__code__.co_names for init in builders if inspect.isfunction(init))
