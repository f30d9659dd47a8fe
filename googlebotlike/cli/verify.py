"""`googlebotlike verify`: is this visitor really Google?"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict

from googlebotlike.errors import UserError
from googlebotlike.verification.access_log import Hit, LineCounts, read_hits
from googlebotlike.verification.ranges import Ranges
from googlebotlike.verification.reverse_dns import ReverseDns
from googlebotlike.verification.tally import Check, LogSummary, Visitor, summarise
from googlebotlike.verification.verdict import parse_address
from googlebotlike.wording import counted

_CLASS_NAMES = {
    "common": "common crawler",
    "special": "special-case crawler",
    "fetcher": "user-triggered fetcher",
    None: "no known crawler class",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "exit codes: 0 all that claim to be Google are, 1 some are fake or unknown, 2 bad input"
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="ADDRESS_OR_LOG",
        help="an IP address, or an access log (common or combined format, plain or gzip; - for stdin)",
    )
    add_method_options(parser)
    parser.add_argument(
        "--top", type=int, default=10, metavar="N", help="rows in each list for a log (default: 10)"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with every address")
    # Ignored, so that a script can pass them here as it does to the commands that read a store.
    parser.add_argument("--store", "--crawler", help=argparse.SUPPRESS)


def add_method_options(parser: argparse.ArgumentParser) -> None:
    method = parser.add_mutually_exclusive_group()
    method.add_argument(
        "--dns", metavar="ADDRESS[:PORT]", help="the DNS server to ask (default: this machine's)"
    )
    method.add_argument(
        "--ranges",
        metavar="FILE",
        action="append",
        help="decide by Google's range file, such as common-crawlers.json, and not by DNS; repeatable",
    )
    parser.add_argument(
        "--timeout", type=float, default=5, metavar="SECONDS", help="for each DNS question (default: 5)"
    )


def chosen_check(args: argparse.Namespace) -> Check:
    if not 0 < args.timeout <= 3600:
        raise UserError("--timeout takes seconds above 0 and up to 3600")
    return (Ranges(args.ranges) if args.ranges else ReverseDns(args.dns, args.timeout)).check


def run(args: argparse.Namespace) -> int:
    if not 0 < args.top <= 10**9:
        raise UserError("--top takes a number from 1 to 10^9")
    check = chosen_check(args)
    lines = LineCounts()
    summary = summarise(_hits(args.sources, lines), check, args.top)
    if args.json:
        print(json.dumps(_as_json(summary, lines), indent=2))
    else:
        only_addresses = summary.visitors and not any(total.pages for total in summary.totals.values())
        text = _list_addresses(summary, lines) if only_addresses else _describe_log(summary, lines, args.top)
        for line in text:
            print(_escaped(line))
    return 0 if summary.all_real else 1


def _hits(sources: list[str], lines: LineCounts) -> Iterator[Hit]:
    for source in sources:
        if address := parse_address(source.strip(" ,")):
            yield str(address), "google", "", ""
        else:
            yield from read_hits(source, lines)


def _as_json(summary: LogSummary, lines: LineCounts) -> dict[str, object]:
    totals = {
        result: total._asdict()
        | {"top_pages": [{"page": page, "hits": hits} for page, hits in total.top_pages]}
        for result, total in summary.totals.items()
    }
    visitors = [visitor._asdict() for visitor in summary.visitors]
    return {"all_real": summary.all_real, "lines": asdict(lines), "totals": totals, "visitors": visitors}


def _list_addresses(summary: LogSummary, lines: LineCounts) -> Iterator[str]:
    yield from map(_describe, summary.visitors)
    if lines.unreadable:
        yield f"Could not read {counted(lines.unreadable, 'line')}."


def _describe_log(summary: LogSummary, lines: LineCounts, top: int) -> Iterator[str]:
    unreadable = f", of which {lines.unreadable:,} could not be read" if lines.unreadable else ""
    yield f"{counted(lines.read, 'line')}{unreadable}."
    if lines.without_user_agent:
        bare = counted(lines.without_user_agent, "line")
        yield f"No user agent in {bare}: those can show real hits, not fakes."
    for result, total in summary.totals.items():
        yield ""
        if not total.hits:
            yield f"{result.title()}: no hits"
            continue
        hits, pages = counted(total.hits, "hit"), counted(total.pages, "page")
        yield f"{result.title()}: {hits} from {counted(total.addresses, 'address', 'addresses')} on {pages}"
        visitors = [visitor for visitor in summary.visitors if visitor.result == result]
        yield from _table([(_describe(visitor), visitor.hits) for visitor in visitors[:top]], total.addresses)
        yield from _table(total.top_pages, total.pages)


def _table(rows: list[tuple[str, int]], out_of: int) -> Iterator[str]:
    for text, hits in rows:
        yield f"{hits:>11,}  {text}"
    if out_of > len(rows):
        yield f"{'':>11}  and {out_of - len(rows):,} more"


def _describe(visitor: Visitor) -> str:
    kind = f" ({_CLASS_NAMES[visitor.crawler_class]})" if visitor.result == "real" else ""
    return f"{visitor.address} is {visitor.result}{kind}: {visitor.reason}"


def _escaped(text: str) -> str:
    """Visitors write the log, so it must not be able to steer a terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
