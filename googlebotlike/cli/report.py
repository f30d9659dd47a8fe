"""googlebotlike report: the crawl's findings and statistics, as one HTML file or as JSON."""

import argparse
import gc
import re
import sys
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import msgspec

from googlebotlike.cli.export import write_rows
from googlebotlike.cli.options import add_store_options, chosen_crawler, chosen_store
from googlebotlike.cli.verify import add_method_options, chosen_check
from googlebotlike.errors import StoreError, UserError
from googlebotlike.report import fail_on, lists
from googlebotlike.report.changes import MOST_EVENTS
from googlebotlike.report.checks.access_log import check_access_logs
from googlebotlike.report.checks.external import check_external
from googlebotlike.report.facts import gather
from googlebotlike.report.history import save_snapshot
from googlebotlike.report.inventory import Inventory
from googlebotlike.report.kinds import KINDS, SEVERITIES
from googlebotlike.report.model import Facts, GooglebotVisits
from googlebotlike.report.page import render, summary
from googlebotlike.urls import BadUrl, locate, origin_of

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        dest="output",
        metavar="FILE",
        help="- for standard output; default: report.html, or with --json or --list standard output",
    )
    parser.add_argument(
        "--list",
        metavar="KIND",
        help="write one whole list as CSV, or with --json as JSON Lines: a kind of finding, or new, changed, gone or fixed",
    )
    parser.add_argument(
        "--since",
        metavar="TIME",
        help="what changed since, such as 7d or 2027-01-31; default: the last run's start",
    )
    parser.add_argument(
        "--fail-on",
        metavar="KIND",
        action="append",
        default=[],
        help=f"exit with 1 if this kind is found or could not be checked; or from a severity up: {', '.join(SEVERITIES)}",
    )
    parser.add_argument(
        "--check-external", action="store_true", help="also ask, politely, for external links and images"
    )
    parser.add_argument(
        "--log",
        metavar="FILE",
        nargs="+",
        action="extend",
        help="access logs, to show Googlebot's real visits",
    )
    parser.add_argument(
        "--log-site", metavar="URL", help="the site that the logs are of; default: the largest"
    )
    add_method_options(parser)
    add_store_options(parser)
    parser.epilog = f"Without --crawler, it covers all the store's crawlers. Kinds of finding: {', '.join(KINDS)}. {parser.epilog}"


def run(args: argparse.Namespace) -> int:
    usual = gc.get_threshold()
    gc.set_threshold(1_000_000)  # millions of objects are made to stay, and few are in cycles
    try:
        return _report(args)
    finally:
        gc.set_threshold(*usual)


def _report(args: argparse.Namespace) -> int:
    conditions = [
        _known(name, (*KINDS, *SEVERITIES), "--fail-on") for each in args.fail_on for name in each.split(",")
    ]
    listed = args.list and _known(args.list, lists.NAMES, "--list")
    store = chosen_store(args)
    since = _time(args.since, store.now()) if args.since is not None else None
    crawlers = (not args.crawler and store.crawlers()) or [chosen_crawler(store, args)]
    output = args.output or ("-" if args.json or listed else "report.html")
    path = Path(output).expanduser()
    check_writable(path)
    as_json = args.json or path.suffix.lower() in (".json", ".jsonl")

    report = gather(
        store,
        crawlers,
        since=since,
        more_checks=partial(_more_checks, args),
        most_events=None if listed else MOST_EVENTS,
    )
    if listed:
        rows = (row for part in report.parts for row in lists.rows(*part, listed))
        write_rows(rows, None if output == "-" else str(path), as_csv=not as_json)
        for note in _gaps(report.facts, listed):
            print(note, file=sys.stderr)
    else:
        content = msgspec.json.encode(report.facts) + b"\n" if as_json else render(report).encode()
        if output == "-":
            sys.stdout.buffer.write(content)
        else:
            path.write_bytes(content)
            print(f"Wrote {output}: {summary(report)}.")
    try:
        for part in report.parts:
            save_snapshot(part.inventory)
    except StoreError as error:
        print(f"The next report cannot be compared with this one. {error}", file=sys.stderr)
    objections = list(fail_on.objections(report.facts, conditions))
    for objection in objections:
        print(objection.message, file=sys.stderr)
    return 1 if any(objection.fails for objection in objections) else 0


def check_writable(path: Path) -> None:
    """Before the work, not after it."""
    if path.is_dir() or not path.parent.is_dir():
        raise UserError(f"{path} cannot be written. Give -o a file in a folder that exists.")


def _known(typed: str, names: tuple[str, ...], option: str) -> str:
    name = typed.strip().lower().replace("-", "_")
    if name not in names:
        raise UserError(f"{option} does not take {typed!r}. It takes: {', '.join(names)}.")
    return name


def _time(typed: str, now: float) -> float:
    if ago := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])", typed.strip().lower()):
        return max(0.0, now - float(ago[1]) * _UNITS[ago[2]])
    try:
        moment = datetime.fromisoformat(typed.strip().upper())
    except ValueError:
        raise UserError(
            f"--since takes a time ago, such as 12h or 7d, or a date, such as 2027-01-31T09:00; not {typed!r}."
        ) from None
    since = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if since > now:
        raise UserError(f"--since {typed} is in the future. A time without a zone is in UTC.")
    return max(0.0, since)


def _more_checks(args: argparse.Namespace, inventories: list[Inventory]) -> GooglebotVisits | None:
    visits = None
    if args.log:
        visits = check_access_logs(*_logged_site(inventories, args.log_site), args.log, chosen_check(args))
    if args.check_external:
        from googlebotlike.cli.link_check import check_links  # Scrapy takes long to load

        first = inventories[0]
        check_external(inventories, partial(check_links, first.store, first.crawler, first.settings))
    return visits


def _logged_site(inventories: list[Inventory], typed: str | None) -> tuple[Inventory, str]:
    try:
        wanted = typed and locate(typed if "://" in typed else f"https://{typed}").host
    except BadUrl as error:
        raise UserError(f"--log-site: {error}") from None
    hosts = [
        (host, inventory)
        for inventory in inventories
        for host in inventory.hosts
        if not wanted or host.host == wanted
    ]
    if not hosts:
        raise UserError(
            f"The crawl knows nothing of {wanted or 'any site'}, so there is nothing to join the log with."
        )
    host, inventory = max(hosts, key=lambda pair: (pair[0].indexed, pair[0].urls))
    urls = (url for url in inventory.table.urls if url.host == host.host)
    return inventory, origin_of(max(urls, key=lambda url: (url.state == "indexed", url.weight)).url + "/")


def _gaps(facts: Facts, listed: str) -> list[str]:
    """An empty list must not pass for a clean result."""
    if listed not in KINDS:
        return facts.changes.notes
    return [check.note for check in facts.checks if check.kind == listed and check.note]
