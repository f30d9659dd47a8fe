import pytest

from googlebotlike.page.analysis import analyse
from googlebotlike.policy.challenges import is_challenge

SCRIPT = '<script src="/check.js"></script>'
SHELL = f'<title>Shop</title><noscript>You need to enable JavaScript.</noscript><div id="root"></div>{SCRIPT}'


def verdict(status, body, headers=()):
    page = analyse("http://site.test/a", body.encode(), "text/html; charset=utf-8", [], [], ())
    return is_challenge(status, dict(headers), page)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (202, f"<title></title>{SCRIPT}"),
        (202, '<meta http-equiv="refresh" content="0;/.well-known/captcha/">'),
        (200, f"<title>Just a moment...</title>{SCRIPT}"),
        (200, f"<title>Just a moment...</title><h1>site.test</h1><p>Verifying you are human.</p>{SCRIPT}"),
        (200, f"<title>site.test</title><p>Checking your browser before accessing site.test.</p>{SCRIPT}"),
        (403, "<title>site.test</title><h1>Hold on</h1><p>Please verify you are a human</p>"),
    ],
)
def test_challenges_are_named(status, body):
    assert "bot challenge" in verdict(status, body)


def test_a_vendors_header_is_enough():
    assert "x-amzn-waf-action" in is_challenge(202, {"x-amzn-waf-action": "challenge"}, None)
    assert "cf-mitigated" in verdict(403, SHELL, {"cf-mitigated": "challenge"})


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (200, SHELL),
        (200, SCRIPT),
        (200, f"<title>Shop</title><p>Loading, please wait</p>{SCRIPT}"),
        (202, "<title>Export</title><p>Your export has been queued.</p>"),
        (200, "<title>Just a moment</title><h1>Just a moment</h1><p>A poem about waiting.</p>"),
        (200, f"<title>Contact</title><h1>Contact</h1><p>Name</p><p>Confirm you are human</p>{SCRIPT}"),
        (200, f"<title>Bot verification</title><p>Checking your browser. {'How it works. ' * 60}</p>"),
    ],
)
def test_shells_forms_and_articles_are_no_challenge(status, body):
    assert verdict(status, body, {"server": "cloudflare", "cf-ray": "8a1b"}) is None
