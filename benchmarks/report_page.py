"""Times the report's page in Chromium, as CPU time of its main thread.

python benchmarks/big_store.py STORE --urls 100000 --hosts 1
googlebotlike report --store STORE -o report.html
python benchmarks/report_page.py report.html
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright


def measure(path: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page()
        devtools = page.context.new_cdp_session(page)
        devtools.send("Performance.enable")

        def spent() -> float:
            metrics = devtools.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")

        def save() -> None:
            with page.expect_download():
                page.click("#save")

        steps = {
            "open": lambda: page.goto(path.resolve().as_uri()),
            "save every URL as CSV": save,
            "the first search": lambda: page.fill("#search", "docs"),
            "another search": lambda: page.fill("#search", "s"),
            "sort by URL": lambda: page.select_option("#order", "URL"),
            "open the first URL": lambda: page.click("#table button"),
        }
        print(f"{path.stat().st_size / 2**20:.0f} MB\n\n| Step | CPU seconds |\n|---|---|")
        for name, step in steps.items():
            before = spent()
            step()
            print(f"| {name} | {spent() - before:.2f} |")


if __name__ == "__main__":
    measure(Path(sys.argv[1]))
