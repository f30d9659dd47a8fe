"""Rendering: a React app crawled whole, and `auto` beside `always` where one page in ten needs it.

    python benchmarks/render.py [app] [mixed] [--pages N]

Needs the render extra and Chromium; `app` also needs npm, to build benchmarks/render_app.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "tests" / "support"))

from running import Workplace, by_path  # noqa: E402
from web import Site, page, prose  # noqa: E402

SHELL = '<!doctype html><div id="root"></div><script type="module" src="/dist/shop.js"></script>'
JAVASCRIPT = {"Content-Type": "text/javascript"}
TARGET = 3.0
# Every page loads this, so having scripts tells nothing.
SITE_SCRIPT = """
document.documentElement.className = "js";
for (const place of document.querySelectorAll("[data-from]"))
    fetch(place.dataset.from).then((answer) => answer.text()).then((html) => place.innerHTML = html);
"""


class Result(NamedTuple):
    texts: dict[str, str]
    states: Counter[str]
    rendered: int
    seconds: float

    def __str__(self) -> str:
        states = ", ".join(f"{count} {state}" for state, count in self.states.most_common())
        return f"{self.seconds:6.1f} s, {self.rendered:4} rendered; {states}"


def crawl(site: Site, mode: str) -> Result:
    with tempfile.TemporaryDirectory() as folder, closing(Workplace(Path(folder))) as work:
        started = time.monotonic()
        run = work.start(site.url, "-L", "INFO", render=mode).wait(timeout=3600)
        seconds = time.monotonic() - started
        rendered = re.search(r"'googlebotlike/render/pages': (\d+)", run.log)
        return Result(
            {path: item["text"] for path, item in by_path(work.export()).items()},
            Counter(row["state"] for path, row in work.urls().items() if path != "/sitemap.xml"),
            int(rendered[1]) if rendered else 0,
            seconds,
        )


def build_app() -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(HERE / "render_app", folder, dirs_exist_ok=True)
        for command in (["install", "--no-audit", "--no-fund"], ["run", "build"]):
            subprocess.run(["npm", "--silent", *command], cwd=folder, check=True, capture_output=True)
        return {
            f"/dist/{file.name}": (200, JAVASCRIPT, file.read_bytes())
            for file in Path(folder, "dist").iterdir()
        }


def app(pages: int) -> bool:
    products = [f"/product/{number}" for number in range(pages // 5)]
    categories = {f"/category/{number}": products[number::5] for number in range(5)}
    views = {"/": [*categories, "/product/withdrawn"], **categories, **{path: [] for path in products}}
    routes = build_app() | {"/robots.txt": 404, "/sitemap.xml": 404}
    for path, links in views.items():
        routes[f"/api{path}"] = json.dumps({"title": f"Shop {path}", "text": prose(path), "links": links})
    with closing(Site(routes, default=lambda hit: 404 if hit.path.startswith("/api/") else SHELL)) as site:
        print(f"React app: {len(views)} pages, 2 dead links and a router redirect")
        for mode in ("off", "auto"):
            site.log.clear()
            result = crawl(site, mode)
            whole = sum(prose(path) in result.texts.get(path, "") for path in views)
            print(f"  {mode:6} {result}; {whole} of {len(views)} with their text")
        fetches = max(count for path, count in site.pages.items() if path.startswith("/dist/"))
        print(f"  Most fetches of one script: {fetches}")
    return whole == len(views) == len(result.texts)


def mixed(pages: int) -> bool:
    """The pages that need it are scattered among the others, with the same script and static text too."""
    paths = [f"/{('news', 'guides', 'shop')[number % 3]}/{number}" for number in range(pages)]
    needy = random.Random(1).sample(paths, pages // 10)
    head = '<script defer src="/site.js"></script>'
    routes = {"/": page("Home", *paths, head=head), "/site.js": (200, JAVASCRIPT, SITE_SCRIPT)}
    routes |= {path: page(path, head=head, text=prose(path, 200)) for path in paths}
    for path in needy:
        routes[path] = routes[path].replace("</main>", f'<div data-from="/api{path}"></div></main>')
        routes[f"/api{path}"] = f'<p>{prose(f"more {path}", 200)}</p><a href="{path}-notes">Notes</a>'
        routes[f"{path}-notes"] = page(f"Notes {path}", head=head, text=prose(f"notes {path}", 200))
    print(
        f"Mixed site: {pages} pages and a home page; {len(needy)} get text, and a link to one more, by script"
    )
    with closing(Site(routes)) as site:
        results = {mode: crawl(site, mode) for mode in ("off", "auto", "always")}
    for mode, result in results.items():
        print(f"  {mode:6} {result}")
    auto, always = results["auto"], results["always"]
    same, ratio = auto.texts == always.texts, always.seconds / auto.seconds
    print(f"  auto finds {'the same' if same else 'OTHER'} pages and text, {ratio:.1f} times as fast")
    return same and ratio >= TARGET


def main() -> int:
    benchmarks = {"app": app, "mixed": mixed}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="app|mixed", default=list(benchmarks))
    parser.add_argument("--pages", type=int, default=300, help="of the mixed site; the app has a fifth")
    args = parser.parse_args()
    os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""
    met = [benchmarks[name](args.pages) for name in args.names]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
