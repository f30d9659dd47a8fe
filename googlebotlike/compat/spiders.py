"""What a spider was started with. Scrapy keeps neither the command nor the arguments."""

import argparse
import inspect
import sys
from typing import Any

from scrapy import Spider

_CRAWL_COMMANDS = (["crawl"], ["runspider"])


def spider_arguments(spider: Spider) -> dict[str, Any]:
    """The `-a` options of the command. In a script, those that the spider has kept as attributes."""
    if sys.argv[1:2] in _CRAWL_COMMANDS and "scrapy.cmdline" in sys.modules:
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("-a", action="append", default=[])
        return dict(pair.split("=", 1) for pair in parser.parse_known_args(sys.argv[2:])[0].a)
    own: set[str] = set()  # the names that the spider's own code may have set
    defaults: dict[str, Any] = {}
    for kind in type(spider).__mro__:
        for name, member in vars(kind).items():
            if inspect.isfunction(function := getattr(member, "__func__", member)):
                own.update(function.__code__.co_names if kind is Spider or name in _BUILDERS else ())
                if name == "__init__":
                    defaults = _named_parameters(function) | defaults
    kept = vars(spider)
    given = {
        name: value
        for name, value in kept.items()
        if (value != defaults[name] if name in defaults else name not in own)
    }
    # An argument that is not kept has usually gone into these, and must still tell two crawls apart.
    if kept.get("start_urls") and (defaults.keys() - {"name", *kept} or not _sets_start_urls(spider)):
        given["start_urls"] = kept["start_urls"]
    return given


_BUILDERS = ("__init__", "from_crawler")


def _named_parameters(function: Any) -> dict[str, Any]:
    parameters = list(inspect.signature(function).parameters.values())[1:]
    return {p.name: p.default for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def _sets_start_urls(spider: Spider) -> bool:
    builders = (vars(kind).get("__init__") for kind in type(spider).__mro__ if kind is not Spider)
    return any("start_urls" in init.__code__.co_names for init in builders if inspect.isfunction(init))
