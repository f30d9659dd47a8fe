import random

from made_up_store import ORIGIN, MadeUp

from googlebotlike.report import googlebot, links
from googlebotlike.report.findings import EXAMPLES
from googlebotlike.store.records import RUN_SETTINGS, RunSettings, Spaces


def paths(urls):
    return {url.removeprefix(ORIGIN) for url in urls}


def test_findings_are_ranked_by_wasted_fetches():
    site = MadeUp()
    site.page("/gone", "not_found", fetches=2)
    site.page("/sorry", "soft_404", fetches=5)
    site.page("/big", size=3 * 2**20)
    site.page("/copy", "duplicate", target=f"{ORIGIN}/big")
    for number in range(30):
        site.page(
            f"/{number}?id=1&ref=x", "duplicate", target=f"{ORIGIN}/{number}?id=1", fetches=int(number < 3)
        )
    findings = site.findings()
    assert [(kind, each.urls, each.wasted_fetches) for kind, each in findings.items()] == [
        ("soft_404s", 1, 5),
        ("duplicate_parameters", 30, 3),
        ("broken_links", 1, 2),
        ("duplicates", 1, 1),
        ("over_2_mb", 1, 0),
    ]
    (example,) = findings["duplicate_parameters"].examples
    assert example.detail.endswith("only in “ref”")


def test_referrers_and_orphans_agree_with_a_plain_count(monkeypatch):
    monkeypatch.setattr(links, "BLOCK_PAGES", 16)
    site, chance = MadeUp(), random.Random(1)
    pages, broken = [f"/p{n}" for n in range(300)], [f"/broken{n}" for n in range(10)]
    graph = {path: {path, *chance.sample(pages + broken * 8, chance.randint(0, 3))} for path in pages}
    for path, targets in graph.items():
        site.page(path, links=targets, in_sitemap=True)
    for path in broken:
        site.page(path, "not_found")
    findings = site.findings()

    def referrers(target):
        return {path for path in pages if target in graph[path] - {path}}

    orphans, found = {path for path in pages if not referrers(path)}, findings["sitemap_orphans"]
    assert found.urls == len(orphans) == EXAMPLES + found.examples_left_out
    assert paths(example.url for example in found.examples) < orphans
    assert len(findings["broken_links"].examples) == len(broken)
    for example in findings["broken_links"].examples:
        linking = referrers(example.url.removeprefix(ORIGIN))
        assert example.referrer_count == len(linking)
        assert paths(example.referrers) <= linking and len(example.referrers) == min(5, len(linking))


def test_chains_that_share_hops_count_them_once():
    site = MadeUp()
    for source, target in {"/a": "/c", "/b": "/c", "/c": "/end", "/single": "/end"}.items():
        site.page(source, "redirect", target=ORIGIN + target)
    site.page("/end")
    chains = site.findings()["redirect_chains"]
    assert (chains.urls, chains.wasted_fetches) == (2, 3)
    assert [example.hops for example in chains.examples] == [[f"{ORIGIN}/c", f"{ORIGIN}/end"]] * 2


def test_differences_for_googlebot_go_by_our_own_token(monkeypatch):
    site = MadeUp()
    site.robots("User-agent: *\nDisallow: /a\n\nUser-agent: ourbot\nDisallow: /b\n")
    site.record(Spaces("site").notes, RUN_SETTINGS, RunSettings(tokens=("OurBot",)))
    for path in ("/a", "/b", "/same"):
        site.page(path, directives="nofollow", googlebot_directives="nofollow")
    site.page("/c", googlebot_directives="noindex")
    assert {each.url[-2:]: each.detail for each in site.findings()["googlebot_differences"].examples} == {
        "/a": "robots.txt blocks Googlebot but not us, at line 2: Disallow: /a",
        "/b": "robots.txt blocks us but not Googlebot, at line 5: Disallow: /b",
        "/c": "robots tags say noindex to Googlebot, and nothing to us",
    }
    assert site.facts().notes == []
    monkeypatch.setattr(googlebot, "MATCHING_SECONDS", 1e-12)
    assert "for 3 URLs" in site.facts().notes[0]


def test_only_shells_that_were_not_rendered_need_rendering():
    site = MadeUp()
    site.page("/empty", shell=True)
    site.page("/filled", shell=True, rendering="it was rendered")
    assert paths(each.url for each in site.findings()["needs_rendering"].examples) == {"/empty"}


def test_reasons_are_grouped_and_their_counts_add_up():
    site = MadeUp()
    for number in range(40):
        site.page(
            f"/moved{number}", "redirect", reason=f"HTTP 301 to {ORIGIN}/{number}, which is out of scope"
        )
        site.page(f"/odd{number}", "unreadable", reason=f"fault {number}")
    moved, odd = site.facts().states
    assert [(each.reason, each.urls) for each in moved.reasons] == [
        ("HTTP 301 to another URL, which is out of scope", 40)
    ]
    assert len(odd.reasons) < 10 and sum(each.urls for each in odd.reasons) == odd.urls == 40
