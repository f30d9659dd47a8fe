"""Chooses the command, and turns faults into messages and exit codes."""

import argparse
import io
import os
import sys
from importlib import import_module

from googlebotlike.errors import StoreError, UserError
from googlebotlike.version import __version__

# Each is a module here with add_arguments(parser) and run(args). Only the chosen one is imported.
COMMANDS = {
    "crawl": "crawl sites, and write the pages that are new, changed or gone",
    "demo": "serve a small misbehaving site on loopback, and crawl it",
    "export": "write the indexed pages, the change log or every known URL",
    "inspect": "tell the whole story of one URL",
    "status": "show each host's rate, pause, robots.txt, budget and backlog",
    "report": "write the crawl's statistics and findings as one HTML file",
    "search": "search the indexed pages",
    "submit": "queue URLs at once, also into a running crawl",
    "recrawl": "make pages due now, or have them delivered again",
    "resume": "lift a host's pause, and release the events that are held back",
    "forget": "remove pages or hosts, with a `gone` for each indexed page",
    "views": "import views or clicks per URL from a CSV file",
    "copy": "copy the whole store: a backup, or a move between SQLite and Redis",
    "simulate": "replay a trace of page changes through the recrawl policy",
    "verify": "tell whether an address, or each visitor in an access log, is really Google",
}
EXIT_CODES = "exit codes: 0 done, 1 failed or answered no, 2 bad usage or input, 3 store fault"


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="googlebotlike", description="A polite, durable, fast crawler.", epilog=EXIT_CODES
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, epilog=EXIT_CODES)
        if argv[:1] == [name]:
            module = import_module(f"googlebotlike.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # crawled text may not fit the locale
    try:
        code: int = args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants. Keep Python's own last flush quiet.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (UserError, OSError) as error:
        print(f"googlebotlike: {error}", file=sys.stderr)
        return 3 if isinstance(error, StoreError) else 2
    except KeyboardInterrupt:
        return 130
    return code
