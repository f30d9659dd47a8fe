"""googlebotlike status: how each host stands."""

import argparse
import json
from collections.abc import Iterator, Sequence

from googlebotlike.cli.options import add_store_options, chosen_crawler, chosen_store
from googlebotlike.errors import UserError
from googlebotlike.explain.health import problems
from googlebotlike.explain.hosts import Hosts, HostStatus, most_telling, pause_sentence
from googlebotlike.explain.topics import relative
from googlebotlike.inputs.seeds import seed_url
from googlebotlike.urls import hostname_of, locate
from googlebotlike.wording import counted, printable

SHOWN = 50
HEADINGS = ("HOST", "STATE", "RATE", "ROBOTS.TXT", "BUDGET USED", "THRESHOLD", "BACKLOG", "NEXT REVISIT")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("hosts", metavar="HOST", nargs="*", help="show only these; a URL will do")
    parser.add_argument(
        "--all",
        action="store_true",
        help=f"show every host, not only the first {SHOWN}: those in trouble, then by backlog",
    )
    parser.add_argument(
        "--check", action="store_true", help="say only what needs attention, and exit 1 if anything does"
    )
    parser.add_argument(
        "--max-age",
        metavar="SECONDS",
        type=float,
        help="for --check: how long ago a crawl may last have run; default: 300 if it is continuous, else two days",
    )
    add_store_options(parser)


def run(args: argparse.Namespace) -> int:
    store = chosen_store(args)
    crawler = chosen_crawler(store, args)
    hosts = Hosts(store, crawler)
    # Requests that reach no web server, such as for files, have an empty host.
    names = [host for host in store.hosts(crawler) if host]
    names = list(dict.fromkeys(host for typed in args.hosts for host in _named(typed, names))) or names
    if args.check:
        found = list(problems(store, crawler, names, args.max_age))
        text = "\n".join(map(printable, found)) or f"{crawler} is well."
        print(json.dumps({"crawler": crawler, "problems": found}) if args.json else text)
        return 1 if found else 0
    backlogs = dict(zip(names, hosts.backlogs(names), strict=True))
    troubled = hosts.in_trouble(names)
    statuses = hosts.statuses(
        most_telling(backlogs, troubled, len(names) if args.all or args.hosts else SHOWN)
    )
    backlog = sum(backlogs.values())
    if args.json:
        totals = {
            "crawler": crawler,
            "host_count": len(names),
            "in_trouble": len(troubled),
            "backlog": backlog,
        }
        print(json.dumps(totals | {"hosts": [status.facts() for status in statuses]}))
        return 0
    shown = list(statuses)
    print(
        f"{crawler}: {counted(len(names), 'host')}, {len(troubled):,} in trouble; {counted(backlog, 'URL')} waiting.\n"
    )
    print("\n".join(map(printable, _table(shown, hosts.now))))
    if len(shown) < len(names):
        print(f"\n{counted(len(names) - len(shown), 'more host')}: name one, or use --all.")
    return 0


def _named(typed: str, known: Sequence[str]) -> list[str]:
    """Failing an exact match, a name stands for all its ports, with or without `www.`."""
    host = locate(seed_url(typed if "://" in typed else f"http://{typed}")).host
    if host in known:
        return [host]
    bare = host.removeprefix("www.")
    if alike := [
        name
        for name in known
        if bare in name and bare in (name.removeprefix("www."), hostname_of(name).removeprefix("www."))
    ]:
        return alike
    raise UserError(f"The crawl does not know the host {host}. `status --all` lists those it knows.")


def _table(statuses: Sequence[HostStatus], now: float) -> Iterator[str]:
    rows = [HEADINGS, *(_cells(status, now) for status in statuses)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row, status in zip(rows, (None, *statuses), strict=True):
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        if status:
            yield from (f"    {remark}" for remark in _remarks(status, now) if remark)


def _cells(status: HostStatus, now: float) -> tuple[str, ...]:
    revisit = status.next_revisit
    return (
        status.host,
        status.state.replace("_", " "),
        "unpaced" if status.rate is None else f"{status.rate:.3g}/s",
        ", ".join(dict.fromkeys(each.state.replace("_", " ") for each in status.robots)) or "not fetched",
        f"{status.spent:,} of {'no limit' if status.budget is None else format(status.budget, ',')}",
        f"{status.threshold:.3g}" if status.threshold else "none",
        f"{status.backlog:,}",
        "none" if revisit is None else relative(revisit, now) if revisit > now else "due",
    )


def _remarks(status: HostStatus, now: float) -> Iterator[str]:
    yield pause_sentence(status, now)
    if status.rate_cause and not status.pause_cause:
        yield f"The rate is held down: {status.rate_cause}."
    for each in status.robots:
        if each.state not in ("ok", "absent") and each.detail != status.pause_cause:
            yield f"{each.origin}: {each.detail}"
