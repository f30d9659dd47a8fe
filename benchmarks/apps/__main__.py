"""Checks the crawler on real DokuWiki, MediaWiki and WordPress. It installs what is missing, with apt-get.

python benchmarks/apps [NAME...]                  the check; exit code 1 on any fault
python benchmarks/apps [NAME...] --run COMMAND    serves them while a shell command runs
"""

import argparse
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import apps
from apps.check import check


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", metavar="NAME", nargs="*", help=f"of {', '.join(apps.ALL)}; default: all")
    parser.add_argument("--run", metavar="COMMAND")
    args = parser.parse_args()
    if unknown := set(args.names) - apps.ALL.keys():
        parser.error(f"no such application: {min(unknown)}")
    apps.prepare()
    chosen = [apps.ALL[name]() for name in args.names or apps.ALL]
    if args.run:
        with ExitStack() as stack:
            for app in chosen:
                print(f"{app.name}: {stack.enter_context(app).url}", file=sys.stderr)
            return subprocess.run(args.run, shell=True).returncode
    faults = []
    for app in chosen:
        with app:
            figures, found = check(app)
        if app is chosen[0]:
            print(f"| Application | {' | '.join(figures)} | Faults |\n{'|---' * (len(figures) + 2)}|")
        print(
            f"| {type(app).__name__} | {' | '.join(map(str, figures.values()))} | {len(found)} |", flush=True
        )
        faults += [f"{app.name}, {fault}" for fault in found]
    print(*faults, sep="\n")
    return 1 if faults else 0


sys.exit(main())
