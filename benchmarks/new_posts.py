"""On real WordPress: which pages are listings, and how soon a new post is found. Exit code 1 on any fault.

python benchmarks/new_posts.py

The crawler's clock is moved on to each time at which the home page, a sitemap or a feed falls due. Each
post appears straight after a run, which is the longest wait.
"""

import sys
import time
from datetime import datetime

import apps
from apps import texts
from tools import workplace

CLOCK = "import time\nreal = time.time\ntime.time = lambda: real() + float(open('ahead').read())\n"
DAYS = (0, 3, 14)  # after the first crawl, on which posts appear
WAYS = {"Feeds, sitemaps and listings": [], "Sitemaps and listings": ["--deny", "/feed/"]}


def check_kinds(blog: apps.WordPress) -> list[str]:
    with workplace() as work:
        kinds = {item["url"]: item["kind"] for item in work.crawl(blog.url).items}
    true = blog.pages()
    archives = [kind for url, kind in kinds.items() if url not in true]
    mistaken = [url for url in true if kinds.get(url) != "content"]
    print(f"Listings: {archives.count('listing')} of {len(archives)} archives, ", end="")
    print(f"{len(mistaken)} of {len(true)} posts and pages\n")
    few = archives.count("listing") < 0.95 * len(archives)
    return [f"{url} is not held as content" for url in mistaken] + ["too few listings"] * few


def time_new_posts(blog: apps.WordPress, way: str) -> list[str]:
    with workplace() as work:
        (work.folder / "sitecustomize.py").write_text(CLOCK)
        work.env["PYTHONPATH"] = str(work.folder)

        def crawl_at(moment: float) -> set[str]:
            (work.folder / "ahead").write_text(str(moment - time.time()))
            return {item["title"] for item in work.crawl(blog.url, *WAYS[way]).items}

        def next_look() -> float:
            rows = (
                row for row in work.export("--all") if row["state"] == "sitemap" or row["url"] == blog.url
            )
            return min(datetime.fromisoformat(row["next_visit"]).timestamp() for row in rows) + 1

        start, waits = time.time(), []
        for day in DAYS:
            crawl_at(published := start + day * 86400)
            title = f"Willow Walk {day}"
            blog.add(title, texts.paragraph(way, title))
            titles: set[str] = set()
            while not any(title in found for found in titles):
                titles = crawl_at(now := next_look())
            waits.append(f"{(now - published) / 3600:.0f} h")
        return waits


def main() -> int:
    apps.prepare()
    with apps.WordPress() as blog:
        faults = check_kinds(blog)
    print(f"| The crawl may use | {' | '.join(f'Post on day {day}' for day in DAYS)} |\n|---|---|---|---|")
    for way in WAYS:
        with apps.WordPress() as blog:
            print(f"| {way} | {' | '.join(time_new_posts(blog, way))} |", flush=True)
    print(*faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
