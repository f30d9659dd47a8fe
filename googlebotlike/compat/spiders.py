"""What a spider was started with. Scrapy keeps neither the command nor the arguments."""

import argparse
import dis
import inspect
import sys
from collections.abc import Iterator
from datetime import date
from pathlib import PurePath
from types import FunctionType
from typing import Any

from scrapy import Spider
from scrapy.crawler import Crawler

_CONSTRUCTORS = ("__init__", "from_crawler")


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
    """Scrapy makes each keyword an attribute. What the constructors assign counts only if it was taken from one."""
    assigned: set[str] = set()
    constants: list[Any] = []  # such as both in kwargs.get("shelf", "all")
    defaults: dict[str, Any] = {}
    for name, function in _constructors(type(spider)):
        assigned.update(op.argval for op in dis.get_instructions(function) if op.opname == "STORE_ATTR")
        constants += () if _is_scrapys(function) else function.__code__.co_consts
        defaults = (_named_parameters(function) if name == "__init__" else {}) | defaults

    def was_given(name: str, value: Any) -> bool:
        if name in defaults:
            return bool(value != defaults[name])
        return name not in assigned or (name in constants and bool(value) and value not in constants)

    kept = vars(spider)
    given = {name: value for name, value in kept.items() if _is_data(value) and was_given(name, value)}
    # An argument that is not kept has usually gone into these, and must still tell two crawls apart.
    if kept.get("start_urls") and (defaults.keys() - {"name", *kept} or not _sets_start_urls(spider)):
        given["start_urls"] = kept["start_urls"]
    return given


def _constructors(spider_class: type) -> Iterator[tuple[str, FunctionType]]:
    """With the methods that they call. A subclass's come first."""
    names = list(_CONSTRUCTORS)
    for name in names:
        for kind in spider_class.__mro__:
            member = vars(kind).get(name)
            if inspect.isfunction(function := getattr(member, "__func__", member)):
                names += [called for called in function.__code__.co_names if called not in names]
                yield name, function


def _is_scrapys(function: FunctionType) -> bool:
    return function.__module__.partition(".")[0] in ("scrapy", "scrapy_redis")


def _is_data(value: Any) -> bool:
    """Any other object may show its address or its state, and would give each run another name."""
    if isinstance(value, list | tuple | dict):
        return all(map(_is_data, value.items() if isinstance(value, dict) else value))
    return value is None or isinstance(value, str | int | float | date | PurePath)


def _named_parameters(function: FunctionType) -> dict[str, Any]:
    parameters = list(inspect.signature(function).parameters.values())[1:]
    return {p.name: p.default for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def _sets_start_urls(spider: Spider) -> bool:
    own = (function for _, function in _constructors(type(spider)) if not _is_scrapys(function))
    return any("start_urls" in function.__code__.co_names for function in own)
