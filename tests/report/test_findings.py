import random
import struct

import pytest
from made_up_store import ORIGIN, SPACES, MadeUp, html, paths

from googlebotlike.policy.robots import RobotsFile, after_outage
from googlebotlike.report import lists, table
from googlebotlike.report.buckets import Bucket, save
from googlebotlike.report.checks import googlebot
from googlebotlike.report.facts import EXAMPLES
from googlebotlike.store.records import ROBOTS, RUN_SETTINGS, RunSettings
from googlebotlike.urls import locate


def test_findings_are_ranked_by_harm_and_not_by_waste():
    site = MadeUp()
    site.robots("User-agent: Googlebot\nDisallow: /\n")
    site.page("/", links=["/typo", "/sorry"], size=3 * 2**20)
    site.page("/typo", "not_found", fetches=5, weight=0.1)
    site.page("/sorry", "soft_404", fetches=2, weight=0.5)
    site.page("/copy", "duplicate", target=f"{ORIGIN}/")
    for number in range(30):
        url = f"/{number}?id=1"
        site.page(f"{url}&ref=x", "duplicate", target=ORIGIN + url, fetches=int(number < 3))
    findings = site.findings()
    assert [(kind, each.urls, each.wasted_fetches) for kind, each in findings.items()] == [
        ("googlebot_shut_out", 1, 0),
        ("googlebot_differences", 34, 0),
        ("soft_404s", 1, 2),
        ("broken_links", 1, 5),
        ("duplicate_parameters", 30, 3),
        ("over_2_mb", 1, 0),
        ("duplicates", 1, 1),
    ]
    (example,) = findings["duplicate_parameters"].examples
    assert example.detail.endswith("only in “ref”")


@pytest.mark.parametrize(
    ("state", "kind", "condition"),
    [
        ("queued", "site_down", "unreachable"),
        ("server_error", "site_down", "failing"),
        ("forbidden", "site_refuses", "blocking"),
        ("blocked_by_robots", "site_disallowed", "disallowed"),
        ("noindex", "site_noindex", "nothing indexed"),
        ("not_found", "nothing_indexed", "nothing indexed"),
        ("redirect", "nothing_indexed", "nothing indexed"),
    ],
)
def test_a_site_that_gives_nothing_is_critical_and_no_page_check_is_clean(state, kind, condition):
    site = MadeUp()
    site.robots("User-agent: *\nDisallow: /\n" * (state == "blocked_by_robots"))
    if state == "queued":
        site.record(ROBOTS, ORIGIN, after_outage(RobotsFile(), "HTTP 503", False, 1.0))
    fetches = int(state not in ("queued", "blocked_by_robots"))
    site.page("/", state, fetches=fetches, target="https://elsewhere.test/" * (state == "redirect"))
    facts = site.facts()
    assert (facts.findings[0].kind, facts.findings[0].severity) == (kind, "critical")
    assert facts.host_conditions == {condition: 1}
    assert {each.kind for each in facts.checks if each.result == "clean"} <= {"site_down"}


def test_new_rules_shut_a_site_out_before_its_pages_are_due():
    site = MadeUp()
    site.page("/", links=["/a"])
    site.page("/a", "blocked_by_robots")
    site.robots("User-agent: *\nDisallow: /a\n")
    assert site.checks()["broken_links"] == "clean" and not site.findings()
    site.robots("User-agent: *\nDisallow: /\n")
    assert site.details("site_disallowed") == {"/": "line 2: Disallow: /. Googlebot is shut out too."}
    assert site.checks()["broken_links"] == "not_run"


def test_a_site_that_moved_to_a_crawled_host_or_has_a_private_one_is_well():
    site = MadeUp()
    site.redirect("/", "https://www.shop.test/")
    site.page("https://www.shop.test/", depth=0, links=["https://admin.shop.test/"])
    site.page("https://admin.shop.test/", "forbidden")
    assert site.findings().keys() == {"client_errors"}


def test_requests_that_failed_count_though_their_retries_did_not():
    site = MadeUp()
    site.page("/")
    save(site.store, "site", [Bucket(9, 9, 100, statuses={"200": 69, "503": 31})])
    assert "(31%)" in site.details("unreliable_server")["/"]
    assert site.checks()["server_errors"] == "partial" and site.facts().host_conditions == {"failing": 1}


def test_referrers_orphans_and_depths_agree_with_a_plain_count(monkeypatch):
    monkeypatch.setattr(table, "_BLOCK", 16)
    site, chance = MadeUp(), random.Random(1)
    pages, broken = ["/", *(f"/p{n}" for n in range(300))], [f"/broken{n}" for n in range(10)]
    graph = {path: {path, *chance.sample(pages + broken * 8, chance.randint(0, 4))} for path in pages}
    graph["/"] |= {"/p0", "/p1", "/p2"}
    for path, targets in graph.items():
        site.page(path, links=targets, in_sitemap=True)
    for path in broken:
        site.page(path, "not_found")
    findings = site.findings()

    def referrers(target):
        return {path for path in pages if target in graph[path] - {path}}

    orphans, found = {path for path in pages[1:] if not referrers(path)}, findings["sitemap_orphans"]
    assert found.urls == len(orphans) == EXAMPLES + found.examples_left_out
    assert paths(example.url for example in found.examples) < orphans
    assert len(findings["broken_links"].examples) == len(broken)
    for example in findings["broken_links"].examples:
        linking = referrers(example.url.removeprefix(ORIGIN))
        assert example.referrer_count == len(linking)
        assert paths(example.referrers) <= linking and len(example.referrers) == min(5, len(linking))
    listed = lists.rows(*site.report().parts[0], "broken_links")
    assert sorted((row["url"], row["linked_from"]) for row in listed) == sorted(
        (ORIGIN + path, ORIGIN + page) for path in broken for page in referrers(path)
    )

    depths, reached = {"/": 0}, ["/"]
    for path in reached:
        for target in graph.get(path, set()) - depths.keys():
            depths[target] = depths[path] + 1
            reached.append(target)
    deep = {path: f"{depths[path]} clicks from the start" for path in pages if depths.get(path, 0) > 4}
    assert site.details("deep_pages") == deep != {}


def test_a_broken_link_names_the_page_to_edit_until_it_is_fixed():
    site = MadeUp()
    site.page("/", links=["/a", "/old"])
    site.page("/a", links=["/gone", "/secret"])
    site.redirect("/old", "/older")
    site.redirect("/older", "/gone")
    site.page("/gone", "not_found", referrer=f"{ORIGIN}/older")
    site.page("/secret", "forbidden")
    (example,) = site.findings()["broken_links"].examples
    assert paths(example.referrers) == {"/", "/a"} and f"redirect from {ORIGIN}/old" in example.detail
    rows = lists.rows(*site.report().parts[0], "broken_links")
    assert {row["linked_from"]: row["link"] for row in rows} == {
        f"{ORIGIN}/": f"{ORIGIN}/old",
        f"{ORIGIN}/a": f"{ORIGIN}/gone",
    }
    assert site.details("client_errors") == {"/secret": "HTTP 403"}

    site.page("/", links=["/a"])
    site.page("/a")
    assert not site.findings()


def test_chains_that_share_hops_count_them_once():
    site = MadeUp()
    site.page("/", links=["/a", "/b", "/single", "/round"])
    hops = {"/a": "/c", "/b": "/c", "/c": "/end", "/single": "/end", "/round": "/about", "/about": "/round"}
    for source, target in hops.items():
        site.redirect(source, target)
    site.page("/end")
    chains = site.findings()["redirect_chains"]
    assert (chains.urls, chains.wasted_fetches) == (3, 5)
    assert {each.url[-2:]: (each.hops[-1], each.detail[:6]) for each in chains.examples} == {
        "/a": (f"{ORIGIN}/end", "2 hops"),
        "/b": (f"{ORIGIN}/end", "2 hops"),
        "nd": (f"{ORIGIN}/round", "a loop"),
    }
    assert site.facts().click_depths == {"0": 1, "1": 1}


def test_our_guess_at_a_sitemap_is_not_the_owners_missing_page():
    site = MadeUp()
    site.page("/")
    site.page("/sitemap.xml", "not_found", is_sitemap=True, source="robots.txt")
    assert [each.state for each in site.facts().states] == ["indexed", "sitemap_guess"]
    assert not site.findings() and site.checks()["sitemap_exclusions"] == "not_run"
    site.robots(f"Sitemap: {ORIGIN}/sitemap.xml")
    assert site.details("sitemap_errors") == {"/sitemap.xml": "HTTP 404"}


def test_a_sitemap_is_held_to_what_it_lists_now():
    site = MadeUp()
    site.page("/", links=["/hidden", "/moved"], in_sitemap=True)
    site.page("/hidden", "noindex", in_sitemap=True)
    site.page("/moved", "redirect", in_sitemap=True, target=f"{ORIGIN}/")
    sitemap = site.page("/sitemap.xml", "sitemap", is_sitemap=True)
    assert site.details("sitemap_exclusions").keys() == {"/hidden", "/moved"}
    site.batch.records[SPACES.listed, sitemap.name] = struct.pack("<q", locate(f"{ORIGIN}/moved").key)
    assert site.details("sitemap_exclusions") == {"/moved": f"HTTP 301; listed in {ORIGIN}/sitemap.xml"}


def test_differences_for_googlebot_go_by_our_own_token(monkeypatch):
    site = MadeUp()
    site.robots("User-agent: *\nDisallow: /a\n\nUser-agent: ourbot\nDisallow: /b\n")
    site.record(SPACES.notes, RUN_SETTINGS, RunSettings(tokens=("OurBot",)))
    for path in ("/a", "/b", "/same"):
        site.page(path, directives="nofollow", googlebot_directives="nofollow")
    site.page("/c", googlebot_directives="noindex")
    assert site.details("googlebot_differences") == {
        "/a": "robots.txt blocks Googlebot but not us, at line 2: Disallow: /a",
        "/b": "robots.txt blocks us but not Googlebot, at line 5: Disallow: /b",
        "/c": "robots tags say noindex to Googlebot, and nothing to us",
    }
    assert site.facts().notes == []
    monkeypatch.setattr(googlebot, "MATCHING_SECONDS", 1e-12)
    assert "for 3 URLs" in site.facts().notes[0]
    site.robots("User-agent: *\nDisallow: /a\n\nUser-agent: Googlebot-Image\nDisallow: /\n")
    assert site.facts().notes == []


def test_only_shells_that_were_not_rendered_need_rendering():
    site = MadeUp()
    site.page("/empty", shell=True)
    site.page("/filled", shell=True, rendering="it was rendered")
    site.page("/slow", ms=1500, fetches=3)
    assert site.details("needs_rendering").keys() == {"/empty"}
    assert site.details("slow_pages") == {"/slow": "it answers after 1.5 s"}


def test_reasons_are_grouped_and_their_counts_add_up():
    site = MadeUp()
    for number in range(40):
        site.page(
            f"/moved{number}", "redirect", reason=f"HTTP 301 to {ORIGIN}/{number}, which is out of scope"
        )
        site.page(f"/odd{number}", "unreadable", reason=f"fault {number}")
    moved, odd = site.facts().states
    (reason,) = moved.reasons
    assert (reason.reason, reason.urls) == ("HTTP 301 to another URL, which is out of scope", 40)
    assert reason.samples[0].replace("moved", "") + "," in reason.sample_reasons[0]
    assert len(odd.reasons) < 10 and sum(each.urls for each in odd.reasons) == odd.urls == 40


def test_titles_descriptions_and_h1s_of_indexed_pages_are_compared_within_a_host():
    site = MadeUp()
    site.page("/", markup=html("Home"))
    site.page("/twin", markup=html("Home"))
    site.page("https://other.test/", markup=html("Home"))
    site.page("/alias", markup=html("Home", '<link rel="canonical" href="/">'))
    site.page("/bare", markup="<title> </title><h1></h1>")
    site.page("/hidden", "noindex", markup="<title>Home</title>")
    for name, text in (("titles", "Home"), ("descriptions", "About Home"), ("h1s", "Home")):
        assert site.details(f"duplicate_{name}") == {"/": f"“{text}”", "/twin": f"“{text}”"}
        assert site.details(f"missing_{name}").keys() == {"/bare"}
    assert not site.details("canonical_conflicts")


def test_pages_without_audit_records_are_never_called_clean():
    site = MadeUp()
    site.page("/")
    site.page("/a")
    assert site.checks()["missing_titles"] == "not_run"
    site.page("/", markup=html("Home"))
    assert site.checks()["missing_titles"] == "partial"
    site.page("/a", markup=html("A"))
    site.page("/notes.txt", content_type="text/plain")
    assert site.checks()["missing_titles"] == "clean"


def test_canonicals_that_cannot_be_followed():
    def naming(*targets):
        return "".join(f'<link rel="canonical" href="{target}">' for target in targets)

    site = MadeUp()
    site.page("/", markup=html("Home", naming("/?utm_source=x")))
    site.page("/print", "duplicate", markup=html("Home", naming("/")), target=f"{ORIGIN}/")
    site.page("/gone", "not_found")
    site.redirect("/moved", "/")
    declared = {"/a": ["/gone"], "/b": ["/moved"], "/c": ["/a"], "/d": ["/"], "/e": ["/e", "/"]}
    for path, targets in declared.items():
        site.page(path, markup=html(path, naming(*targets)))
    assert {path: said.replace(ORIGIN, "") for path, said in site.details("canonical_conflicts").items()} == {
        "/a": "its canonical, /gone, is missing",
        "/b": "its canonical, /moved, redirects",
        "/c": "its canonical, /a, declares /gone in turn",
        "/d": "its canonical, /, has another title and other content",
        "/e": "it declares /e and /",
    }


def test_hreflang_must_be_returned():
    def alternates(*codes):
        return "".join(f'<link rel="alternate" hreflang="{code}" href="/{code}">' for code in codes)

    site = MadeUp()
    site.page("/en", markup=html("en", alternates("en", "de")))
    site.page("/de", markup=html("de", alternates("en", "de")))
    assert site.checks()["hreflang_errors"] == "clean"
    site.page("/en", markup=html("en", alternates("en", "de", "fr", "it")))
    assert site.checks()["hreflang_errors"] == "partial"
    site.page("/fr", markup=html("fr"))
    site.page("/it", "not_found")
    assert site.details("hreflang_errors") == {
        "/en": f"fr: {ORIGIN}/fr does not link back; it: {ORIGIN}/it is missing"
    }
