"""Which site of a file a URL belongs to, and whether that admits it."""

import pytest

from googlebotlike.errors import UserError
from googlebotlike.indexing.scope import make_plan

SITES = """
[[site]]
url = "https://example.org/docs/"
scope = "path"
follow_only = ["listing", '/tag/']
headers = { X-Team = "search" }

[[site]]
url = "https://example.org/docs/api"
scope = "path"
deny = ['(?i)private']
max_rate = 2

[[site]]
url = "https://wiki.example.org/?key=hunter2"
login = { fields = { user = "ann" } }
"""


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "sites.toml").write_text(SITES)
    return path


def plan_of(file, url=None, deny=None, **rules):
    return make_plan(url, None, None, None, None, deny, rules, str(file or ""))


@pytest.mark.parametrize(
    ("url", "refusal"),
    [
        ("https://example.org/docs", None),
        ("http://www.example.org/docs/private", None),
        ("https://example.org/docs/api/Private", "it matches deny = '(?i)private'"),
        ("https://example.org/docs/apiary/private", None),
        ("https://example.org/docs2/", 'it is outside /docs/, and scope is "path"'),
        ("https://example.org/?next=/docs/", 'it is outside /docs/, and scope is "path"'),
        ("https://example.org/docs/logout", None),
        ("https://wiki.example.org/doku.php?id=a&do=logout&sectok=1", "it would end the login session"),
        ("https://wiki.example.org/users/sign_out", "it would end the login session"),
        ("https://wiki.example.org/logout-troubles", None),
        ("https://wiki.example.org/a.zip", "it matches the deny pattern"),
    ],
)
def test_the_site_with_the_longest_folder_decides(file, url, refusal):
    assert plan_of(file, deny=r"\.zip$").scope.refusal(url) == refusal


def test_rates_hold_for_a_host_and_credentials_for_an_origin(file):
    plan = plan_of(file)
    plan.scope.add_host("docs.example.net", like="example.org")
    assert [plan.scope.max_rate_of(host) for host in ("docs.example.net", "wiki.example.org")] == [2, None]
    assert set(plan.credentials) == {"https://example.org", "https://wiki.example.org"}
    assert "hunter2" not in repr([list(plan.seeds), [site.url for site in plan.scope.sites]])


def test_listings_are_only_followed_where_the_site_says_so(file):
    why = plan_of(file).scope.why_follow_only
    assert why("https://example.org/docs/a", "listing") and why("https://example.org/docs/tag/a", "content")
    assert not why("https://example.org/docs/a", "content") and not why(
        "https://wiki.example.org/", "listing"
    )


def test_a_file_that_has_gained_a_mistake_changes_nothing(file):
    plan = plan_of(file)
    file.write_text(SITES.replace("(?i)", "(").replace("wiki.", "other."))
    with pytest.raises(UserError, match="line 11: deny"):
        plan.read_sites()
    assert plan.scope.has_host("wiki.example.org") and len(plan.seeds) == 3


def test_flags_hold_for_each_url_given(file):
    plan = plan_of(None, "a.test/x/ a.test/y/ b.test", scope="path", headers=["X-Team: a:b"], content="main")
    assert [bool(plan.scope.refusal(f"https://a.test/{name}/1")) for name in "xyz"] == [False, False, True]
    assert plan.scope.site_of("https://b.test/1").content == "main"
    assert plan.credentials["https://b.test"].headers == {"X-Team": "a:b"}
    with pytest.raises(UserError, match="put it there"):
        plan_of(file, content="main")
