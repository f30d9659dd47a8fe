"""What is a change, a duplicate and a soft 404, through the real command."""

import itertools
import json
import time
import uuid

from running import by_path
from web import page, prose

DESCRIPTION = f"Sold by Acme Shop. {prose('the shop')}"
CITIES = "Oslo Bergen Lund Turku Riga Cork Ghent Porto Graz Brno".split()
TABLE = "<table><tr><th>Plan<th>Basic<th>Pro<tr><td>{}<td>{}<td>{}</table>"
EDITS = {
    "/cell": (TABLE.format("Limit", "00:20:00", "none"), TABLE.format("Limit", "08:00:00", "none")),
    "/column": (TABLE.format("Backups", "Yes", ""), TABLE.format("Backups", "", "Yes")),
    "/count": ("<p>The plan includes 10,000 views</p>", "<p>The plan includes 1,000 views</p>"),
    "/time": ("<pre>started 10:15:31</pre>", "<pre>started 11:47:52</pre>"),
    "/hash": ("<pre>9f86d081884c7d659a2feaa0</pre>", "<pre>60303ae22b998861bce3b28f</pre>"),
    "/quotes": ("<pre>echo 'a'</pre>", "<pre>echo ‘a’</pre>"),
    "/indent": ("<pre>if a:\n  b\n  c</pre>", "<pre>if a:\n  b\nc</pre>"),
    "/struck": ("<p>The pier is open.</p>", "<p><del>The pier is open.</del></p>"),
    "/link": ('<p>Read <a href="/cell">this</a>.</p>', '<p>Read <a href="/time">this</a>.</p>'),
    "/bare-time": ("<p>Duration</p><p>00:20:00</p>", "<p>Duration</p><p>08:00:00</p>"),
}


def article(name, extra="", head=""):
    return page(name, text=f"{prose(name)}</p>{extra}<p>{prose(name + ' again')}", head=head)


def named(title, heading):
    return f"<title>{title} | Acme Shop</title><main><h1>{heading}</h1><p>{DESCRIPTION}</p></main>"


def test_every_fact_is_delivered_and_no_noise(serve, work):
    ticks = itertools.count(1_700_000_000, 61)

    def clock():
        return time.strftime("%H:%M:%S", time.gmtime(next(ticks)))

    def noisy(hit):
        link = f'<a href="/cell?utm_source=a&amp;sid={uuid.uuid4().hex}">the limits</a>'
        return article(hit.path, f"<p>{clock()}</p><p>See {link} too.</p><p>{uuid.uuid4()}</p>")

    canonical = '<link rel="canonical" href="/wiki">'
    kept = {
        f"/product/{n}": named(f"Mug {chr(65 + n // 26)}{chr(97 + n % 26)}", f"Mug {n}") for n in range(100)
    }
    kept |= {f"/job/{city}": named(f"Welder - {city}", "Welder") for city in CITIES}
    kept |= {path: article(path, old) for path, (old, _) in EDITS.items()}
    kept |= {f"/noisy/{name}": noisy for name in CITIES}
    kept |= {"/wiki": article("Wiki"), "/careless": article("Another", head=canonical)}
    site = serve(
        kept | {"/": page("Home", *kept, "/alias", "/missing")},
        default=lambda hit: f"<title>Acme</title><p>{hit.path}</p><p>{clock()}</p>",
    )
    site.routes["/alias"] = article("Wiki", "<p>(Redirected from Alias)</p>", canonical)
    assert work.crawl(site.url).events == dict.fromkeys(["/", *kept], "new")
    rows = work.urls()
    assert (rows["/alias"]["state"], rows["/missing"]["state"]) == ("duplicate", "soft_404")

    site.routes |= {path: article(path, new) for path, (_, new) in EDITS.items()}
    live = json.loads(work.command("inspect", f"{site.url}link", "--live", "--json").stdout)["live"]
    assert live["changed"] and '"/time"' in live["comparison"]
    run = work.crawl(site.url, incremental=0)
    assert run.events == dict.fromkeys(EDITS, "changed")
    assert by_path(run.items)["/bare-time"]["reason"] == 'the text now says "08:00:00"'

    # The host's history now knows its clock and its token, so no page is fetched twice.
    site.log.clear()
    assert work.crawl(site.url, incremental=0).events == {}
    assert set(site.pages.values()) == {1}
