"""googlebotlike crawl: the site spider, with no project."""

import argparse
import asyncio
import gc
from typing import Any

from googlebotlike.cli.options import add_store_options, project_settings
from googlebotlike.cli.tuning import tune_process
from googlebotlike.config import PREFIX, SPIDER_ARGUMENTS
from googlebotlike.errors import UserError

_KEY_FLAGS = {
    "scope": ("host|path", "stay on each URL's host, or under its path"),
    "allow": ("REGEX", "crawl only URLs that match"),
    "deny": ("REGEX", "leave out URLs that match"),
    "follow_only": ("REGEX", "read such URLs, or with `listing` all listings, only for their links"),
    "content": ("CSS", "the main content"),
    "remove": ("CSS", "what is no part of the text"),
    "headers": ("'NAME: VALUE'", "send this to each URL's origin alone"),
    "ignore": ("noindex|nofollow", "for your own sites"),
}
_SETTING_FLAGS = {
    "sites": ("FILE", "a TOML file of sites, each with rules of its own"),
    "max_rate": ("N", "requests a second for each host; 0 for no limit"),
    "max_pages": ("N", "end the run after exactly N items; the rest waits"),
    "render": ("off|auto|always", "run pages' scripts in Chromium"),
    "changes": ("material|exact", "what counts as a change"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "urls", metavar="URL", nargs="*", help="where to start; the crawl stays on these hosts"
    )
    parser.add_argument(
        "-a",
        dest="arguments",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        help="seeds=FILE, sitemap=URL, allow=REGEX, deny=REGEX or domains=A,B",
    )
    parser.add_argument(
        "-o", dest="append", metavar="FILE", action="append", help="append the items (-:jsonl for stdout)"
    )
    parser.add_argument(
        "-O", dest="overwrite", metavar="FILE", action="append", help="overwrite FILE with the items"
    )
    parser.add_argument(
        "-s", dest="settings", metavar="NAME=VALUE", action="append", default=[], help="set a setting"
    )
    parser.add_argument("--markdown", action="store_true", help="items also have their content as Markdown")
    parser.add_argument("-L", dest="log_level", metavar="LEVEL", default="WARNING", help="default: WARNING")
    add_store_options(parser, json=False)
    for name, (metavar, text) in _SETTING_FLAGS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", metavar=metavar, help=text)
    rules = parser.add_argument_group("rules for the URLs given, which add up when repeated")
    for name, (metavar, text) in _KEY_FLAGS.items():
        flag = "--header" if name == "headers" else f"--{name.replace('_', '-')}"
        rules.add_argument(flag, dest=name, metavar=metavar, action="append", default=[], help=text)


def run(args: argparse.Namespace) -> int:
    arguments = _spider_arguments(args)
    chosen = {"GOOGLEBOTLIKE_STORE": args.store, "GOOGLEBOTLIKE_CRAWLER": args.crawler}
    chosen["GOOGLEBOTLIKE_MARKDOWN"] = args.markdown
    chosen |= {PREFIX + name.upper(): getattr(args, name) for name in _SETTING_FLAGS}
    settings = project_settings() | {"LOG_LEVEL": args.log_level.upper()}
    settings |= {name: value for name, value in chosen.items() if value} | _pairs("-s", args.settings)
    tune_process()  # already while Scrapy is imported
    code = crawl(arguments, settings, args.append, args.overwrite)
    gc.freeze()  # spares a last collection on the way out
    return code


def _spider_arguments(args: argparse.Namespace) -> dict[str, Any]:
    given = {name: list(getattr(args, name)) for name in _KEY_FLAGS} | {"url": list(args.urls)}
    for pair in args.arguments:
        [(name, value)] = _pairs("-a", [pair]).items()
        if name not in SPIDER_ARGUMENTS:
            raise UserError(f"-a {name} is not an argument. There are: {', '.join(SPIDER_ARGUMENTS)}.")
        given.setdefault(name, []).append(value)
    for name in ("scope", "seeds"):
        if len(set(given.get(name, ()))) > 1:
            raise UserError(f"{name} is given twice, and takes one value.")
    given["domains"] = [",".join(given["domains"])] if "domains" in given else []
    # One value may itself be a list, which the spider splits.
    return {name: values[0] if len(set(values)) == 1 else values for name, values in given.items() if values}


def _pairs(option: str, given: list[str]) -> dict[str, str]:
    if not all("=" in pair for pair in given):
        raise UserError(f"{option} takes NAME=VALUE.")
    return dict(pair.split("=", 1) for pair in given)


def _check_numbers(settings: dict[str, Any]) -> None:
    """Scrapy would meet a bad one only later, with a traceback that does not name it."""
    for name, value in settings.items():
        try:
            float(value)
        except ValueError:
            raise UserError(f"{name} must be a number, not {value!r}.") from None


def crawl(
    arguments: dict[str, Any],
    overrides: dict[str, Any],
    append: list[str] | None,
    overwrite: list[str] | None = None,
) -> int:
    from scrapy.crawler import AsyncCrawlerProcess
    from scrapy.exceptions import UsageError
    from scrapy.settings import Settings
    from scrapy.utils.conf import feed_process_params_from_cli

    settings = Settings()
    settings.setmodule("googlebotlike.settings")
    settings.set("TWISTED_REACTOR_ENABLED", False)  # nothing here needs it, and it costs time
    _check_numbers({name: value for name, value in overrides.items() if type(settings[name]) in (int, float)})
    settings.setdict(overrides, "cmdline")
    if not settings["LOG_LEVELS"]:
        # Scrapy filters only at the handler, so every debug line would be made and then thrown away.
        settings.set("LOG_LEVELS", dict.fromkeys(("googlebotlike", "scrapy"), settings["LOG_LEVEL"]))
    try:
        if append or overwrite:
            outputs = [
                ["-:jsonl" if name == "-" else name for name in names or ()] for names in (append, overwrite)
            ]
            settings.set(
                "FEEDS",
                feed_process_params_from_cli(settings, outputs[0], overwrite_output=outputs[1]),
                "cmdline",
            )
        process = AsyncCrawlerProcess(settings)
    except (UsageError, ValueError, OSError) as error:
        raise UserError(str(error)) from None
    crawler = process.create_crawler("site")
    crawling: asyncio.Task[None] = process.crawl(crawler, **arguments)
    gc.freeze()  # what has been imported stays for good
    process.start()
    if crawling.done() and not crawling.cancelled():
        crawling.result()
    return 1 if crawler.stats.get_value("finish_reason_error") else 0
