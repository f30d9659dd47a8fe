"""The ordinary CrawlSpider of examples/blog.py keeps a real WordPress fresh, across edits and deletions.

python benchmarks/blog_spider.py     exit code 1 on any fault
"""

import re
import sys
import time
from pathlib import Path

import apps
from apps.check import change, events_between
from tools import workplace

SPIDER = Path(__file__).parent.parent / "examples/blog.py"


def main() -> int:
    apps.prepare()
    with apps.WordPress() as blog, workplace() as work:
        mirror, faults, since = {}, [], 0

        def posts() -> dict[str, apps.TruePage]:
            return {url: page for url, page in blog.pages().items() if re.search(r"/\d{4}/\d\d/\d\d/", url)}

        def run(name: str, expected: dict[str, str]) -> None:
            """The mirror takes its posts from the spider's items, and its removals from the change log."""
            nonlocal since
            blog.requests()
            options = ("-a", f"url={blog.url}", "-s", "GOOGLEBOTLIKE_MAX_RATE=0")
            items = work.launch("scrapy", "runspider", SPIDER, *options).wait(timeout=900).items
            fetches, log = len(blog.requests()), work.export("--since", since)
            since = max((row["seq"] for row in log), default=since)
            events = {row["url"]: row["event"] for row in log}
            mirror.update((item["url"], item) for item in items)
            for url in [url for url, event in events.items() if event == "gone"]:
                mirror.pop(url, None)
            true = posts()
            missed = [url for url, event in expected.items() if events.get(url) != event]
            others = events.keys() - expected.keys()
            faults.extend(f"{name}: {url} is {expected[url]}, but got {events.get(url)}" for url in missed)
            faults.extend(f"{name}: {url} is only on one side" for url in mirror.keys() ^ true.keys())
            faults.extend(
                f"{name}: {url} is stale"
                for url in mirror.keys() & true.keys()
                if not all(paragraph in mirror[url]["text"] for paragraph in true[url].paragraphs)
            )
            reported = f"{len(expected) - len(missed)} of {len(expected)}"
            on_posts = len(others & true.keys())
            print(
                f"| {name} | {fetches} | {len(items)} | {reported} | {on_posts} | {len(others) - on_posts} |"
            )

        print("| Run | Requests | Items | Changes to posts reported | Other events on posts | On listings |")
        print("|---|---|---|---|---|---|")
        before = posts()
        run("First", dict.fromkeys(before, "new"))
        run("Nothing due", {})
        work.command("recrawl", "--all")
        run("All due, no edits", {})
        time.sleep(1)  # Last-Modified counts whole seconds
        titles = [title for title in blog.titles() if title in {page.title for page in before.values()}][::3]
        change(blog, titles)
        changes = events_between(before, posts())
        work.command("recrawl", "--all")
        run("All due, after edits", changes)
    print(*faults, sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
