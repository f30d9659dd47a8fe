"""DokuWiki, private behind its login, MediaWiki and WordPress, as one crawl from one sites file.

python benchmarks/sites_file.py     exit code 1 on any fault
"""

import sys
import threading
import time
from contextlib import ExitStack

import apps
from tools import workplace

SITES = """
[[site]]
url = "{dokuwiki.url}"
deny = ['do=']
login = {{ url = "{dokuwiki.login_url}", fields = {{ u = "{dokuwiki.user}", p = "${{WIKI_PASSWORD}}" }} }}

[[site]]
url = "{mediawiki.url}"
deny = ['[?&](action|oldid|diff)=', 'Special:(?!AllPages)']
content = "#mw-content-text"

[[site]]
url = "{wordpress.url}"
follow_only = ["listing"]
remove = ["#comments"]
"""


def main() -> int:
    apps.prepare()
    with ExitStack() as stack:
        running = {name: stack.enter_context(app()) for name, app in apps.ALL.items()}
        wiki, work, faults = running["dokuwiki"], stack.enter_context(workplace()), []
        wiki.make_private()
        work.env["WIKI_PASSWORD"] = wiki.password
        sites = work.folder / "sites.toml"
        sites.write_text(SITES.format(**running))
        print(
            "| Run | Fetches | Of the login form | Events | True pages held | Other pages held |\n|---|---|---|---|---|---|"
        )

        def run(name: str, expected: dict[str, str] | None, *, code: int = 0, whole: bool = True) -> None:
            for app in running.values():
                app.settle()
                app.requests()
            crawl = work.start("--sites", sites, incremental=int(not whole)).wait(code, timeout=900)
            asked = [request for app in running.values() for request in app.requests()]
            events = {item["url"]: item["event"] for item in crawl.items}
            true = {url for app in running.values() for url in app.pages()}
            held = {row["url"] for row in work.export()}
            left_out = {url for url, event in (expected or {}).items() if event == "gone"}
            faults.extend(f"{name}: {url} is not held" for url in true - held - left_out)
            for url in events.keys() | expected.keys() if expected is not None else ():
                if events.get(url) != expected.get(url) and (url in true or not expected):
                    faults.append(f"{name}: {url} gave {events.get(url)}, not {expected.get(url)}")
            logins = sum("do=login" in request.path for request in asked)
            print(
                f"| {name} | {len(asked)} | {logins} | {len(events)} | {len(true & held)} of {len(true)} | {len(held - true)} |",
                flush=True,
            )

        run("First", None)

        time.sleep(1)  # Last-Modified counts whole seconds
        edited = {}
        for app in running.values():
            title = app.titles()[5]
            app.edit(title, "The ferry now leaves at noon, and no longer at dawn.")
            edited |= {url: "changed" for url, page in app.pages().items() if page.title == title}
        run("One edit in each", edited)

        over = threading.Event()

        def keep_expiring() -> None:
            while not over.wait(2):
                wiki.expire_sessions()

        threading.Thread(target=keep_expiring, daemon=True).start()
        run("The wiki's sessions end every 2 s", {})
        over.set()

        wiki.expire_password()
        run("Its password has expired (exit code 1)", {}, code=1)
        wiki.restore_password()

        sites.write_text(sites.read_text().replace("['do=']", "['do=', 'id=places:']"))
        narrowed = {url: "gone" for url in wiki.pages() if "id=places:" in url}
        run("`deny` gains one of its namespaces", narrowed, whole=False)

        files = (path for path in work.folder.rglob("*") if path.is_file())
        faults += [
            f"{path.name} has the password" for path in files if wiki.password.encode() in path.read_bytes()
        ]
    print(*faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
