import pytest

from googlebotlike.page.model import Analysis, Directives, Refresh
from googlebotlike.policy import robots
from googlebotlike.policy.verdict import TRANSITIONS, Event, Evidence, FetchResult, PageState, judge
from googlebotlike.urls import locate

URL, OTHER, NOW = "http://a.test/", locate("http://a.test/b"), 1000.0


@pytest.mark.parametrize(
    ("facts", "state", "permanent"),
    [
        ({"status": 200, "analysis": Analysis()}, "indexed", False),
        ({"status": 200, "media_type": "image/png"}, "unsupported_type", False),
        ({"status": 200, "unreadable": "too deep"}, "unreadable", False),
        ({"status": 200, "analysis": Analysis(), "soft_404": "like the probe"}, "soft_404", False),
        ({"status": 202, "analysis": Analysis(), "challenge": "a bot challenge"}, "forbidden", False),
        ({"status": 503, "challenge": "a bot challenge"}, "server_error", False),
        ({"status": 200, "analysis": Analysis(directives=Directives(noindex=True))}, "noindex", False),
        (
            {"status": 200, "analysis": Analysis(directives=Directives(unavailable_after=NOW))},
            "noindex",
            False,
        ),
        (
            {"status": 200, "analysis": Analysis(directives=Directives(unavailable_after=NOW + 1))},
            "indexed",
            False,
        ),
        ({"status": 200, "analysis": Analysis(refresh=Refresh(0, OTHER.url))}, "redirect", True),
        ({"status": 200, "analysis": Analysis(refresh=Refresh(5, OTHER.url))}, "redirect", False),
        ({"status": 200, "analysis": Analysis(refresh=Refresh(60, OTHER.url))}, "indexed", False),
        ({"status": 200, "analysis": Analysis(refresh=Refresh(0, URL))}, "indexed", False),
        ({"status": 301, "location": OTHER}, "redirect", True),
        ({"status": 307, "location": OTHER}, "redirect", False),
        ({"status": 410}, "not_found", False),
        ({"status": 401}, "forbidden", False),
        ({"status": 405}, "client_error", False),
        ({"status": 408}, "server_error", False),
    ],
)
def test_an_answer_gets_a_state_and_a_reason(facts, state, permanent):
    verdict = judge(FetchResult(URL, **facts), NOW)
    assert (verdict.state, verdict.permanent) == (state, permanent) and verdict.reason


def test_no_fault_removes_a_page():
    for status in (408, 429, *range(500, 600)):
        assert TRANSITIONS[True, judge(FetchResult(URL, status), NOW).evidence] == (False, None)
    assert [key for key, (_, event) in TRANSITIONS.items() if event is Event.GONE] == [
        (True, Evidence.ABSENCE)
    ]
    assert judge(FetchResult(URL, 404), NOW).state is PageState.NOT_FOUND


@pytest.mark.parametrize("status", [407, 408, 429, 500])
def test_a_robots_answer_that_is_not_the_sites_own_allows_nothing(status):
    assert robots.is_outage(status) and not robots.is_outage(403)
    assert (
        robots.standing(robots.after_outage(robots.RobotsFile(), "", False, NOW), NOW)[0]
        is robots.Standing.WAIT
    )
