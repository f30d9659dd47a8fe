import time

from made_up_store import ORIGIN, SPACES, MadeUp, html

from googlebotlike.page.edits import pack_edit
from googlebotlike.report import history, lists
from googlebotlike.report.runs import begin_run
from googlebotlike.store.records import Document, pack
from googlebotlike.wording import iso_time

DAY = 86400


def log(site, path, event, at=None):
    document = Document(ORIGIN + path, event, 200, "", "", False, iso_time(at or time.time()), event, "")
    site.batch.changes.append(pack(document))


def next_run(site):
    history.save_snapshot(site.report().parts[0].inventory)
    begin_run(site.store, "site", is_first=False)


def test_a_page_counts_once_by_how_it_began_and_ended_the_period():
    site, now = MadeUp(), time.time()
    lives = {"/a": "new changed", "/b": "changed gone", "/c": "gone new", "/d": "new gone"}
    for path in lives:
        log(site, path, "new", now - 10 * DAY)
    for path, events in lives.items():
        entry = site.page(path)
        site.batch.records[SPACES.edits, entry.name] = pack_edit("same\nold", "same\nnew")
        for event in events.split():
            log(site, path, event, now - DAY)
    changes = site.facts(since=now - 2 * DAY).changes
    assert [(each.url[-2:], each.event, each.removed, each.added) for each in changes.pages] == [
        ("/a", "new", [], []),
        ("/c", "changed", ["old"], ["new"]),
        ("/b", "gone", [], []),
    ]
    assert (site.facts(since=0).changes.new, site.facts(since=now).changes.pages) == (2, [])
    assert "Only the first 5 of 12" in site.facts(since=0, most_events=5).changes.notes[0]
    assert site.facts().changes.since is None


def test_findings_are_new_or_fixed_against_the_last_run():
    site = MadeUp()
    site.page("/", markup=html("Home"), links=["/typo", "/a", "/b"])
    site.page("/typo", "not_found")
    for path in ("/a", "/b"):
        site.page(path, markup=html(path).replace("title", "b"))
    log(site, "/", "new")
    next_run(site)
    site.page("/", markup=html("Home"), links=["/a", "/b"])
    site.page("/a", markup=html("A"))
    site.page("/b", "not_found")
    log(site, "/b", "gone")

    for _ in range(2):  # a report's own snapshot does not become its baseline
        report = site.report()
        history.save_snapshot(report.parts[0].inventory)
        changes = report.facts.changes
        assert (changes.new, changes.gone) == (0, 1)
        assert {each.kind: (each.new, each.fixed) for each in changes.findings} == {
            "broken_links": (1, 1),
            "missing_titles": (0, 1),
        }
    assert {row["url"] for row in lists.rows(*report.parts[0], "fixed")} == {f"{ORIGIN}/typo", f"{ORIGIN}/a"}


def test_a_check_that_did_not_run_makes_nothing_new_or_fixed():
    site = MadeUp()
    site.page("/", links=["/typo"])
    site.page("/typo", "not_found")
    next_run(site)
    site.page("/", markup="<p>Untitled", links=["/typo"])
    assert "missing_titles" in site.findings() and not site.facts().changes.findings
    next_run(site)
    site.page("/", "forbidden")
    site.page("/typo", "forbidden")
    assert not any(each.fixed for each in site.facts().changes.findings)


def test_snapshots_level_off():
    site, start = MadeUp(), time.time()
    site.page("/")
    inventory = site.report().parts[0].inventory
    for hour in range(0, 24 * 60, 6):
        site.store.now = lambda hour=hour: start + 3600 * hour
        history.save_snapshot(inventory)
    assert 30 <= len(list(site.store.scan(SPACES.findings))) <= 33
