"""Logging in by a form, against a scripted site."""

import asyncio
import time
from urllib.parse import parse_qsl

import pytest
from scrapy import Request
from scrapy.http import HtmlResponse

from googlebotlike.inputs.sites import make_site
from googlebotlike.transport.sessions import LoginFailed, SiteSession

HOME = "https://wiki.test/"
FORM = """
<form action=/search><input name=q></form>
<form method=post action="ACTION"><input type=hidden name=csrf value="a&amp;b"><input name=user value=guest>
<input type=password name=pw><input type=checkbox name=stay checked><input type=checkbox name=news>
<select name=realm><option>x<option selected value=y>Y</select><input name=off disabled>
<button name=do value=login></button><button name=do value=cancel></button></form>
"""


def answer(body="", status=200, url=HOME, **headers):
    return HtmlResponse(url, status, {"Content-Type": "text/html", **headers}, body, encoding="utf-8")


def session_with(*answers, **login):
    sent, waiting = [], list(answers)

    async def fetch(request):
        sent.append(request)
        await asyncio.sleep(0)
        return waiting.pop(0).replace(url=request.url)

    login = {"url": "/enter", "fields": {"user": "zoë", "pw": "hunter2"}, **login}
    return SiteSession(make_site({"url": HOME, "login": login}, {}).credentials, fetch), sent


def ensure(session, times=1, **options):
    async def together():
        await asyncio.gather(*(session.ensure(Request(HOME), **options) for _ in range(times)))

    asyncio.run(together())


def test_the_form_is_sent_once_with_its_own_values_and_ours():
    session, sent = session_with(answer(FORM.replace("ACTION", "?try=1")), answer("Hello"))
    ensure(session, times=5)
    _, post = sent
    assert (post.method, post.url) == ("POST", f"{HOME}enter?try=1")
    own = [("csrf", "a&b"), ("stay", "on"), ("realm", "y"), ("do", "login")]
    assert parse_qsl(post.body.decode()) == [*own, ("user", "zoë"), ("pw", "hunter2")]


@pytest.mark.parametrize(
    ("answers", "problem"),
    [
        ([answer(FORM.replace("ACTION", "https://other.test/"))], "it leads to https://other.test"),
        ([answer(FORM), answer(status=307, Location="http://wiki.test/")], "it leads to http://wiki.test"),
        ([answer(FORM.replace("ACTION", "javascript:go()"))], "sent by a script"),
        ([answer("Welcome")], "no form with the fields user, pw"),
        ([answer(FORM), answer(FORM)], "with the form again"),
    ],
)
def test_a_login_that_fails_says_why_and_is_not_tried_again_soon(answers, problem):
    session, sent = session_with(*answers)
    for _ in range(2):
        with pytest.raises(LoginFailed, match=problem):
            ensure(session)
    assert len(sent) == len(answers) and all(request.url.startswith(HOME) for request in sent)
    assert session.retry_at > time.monotonic() + 600


def test_a_server_error_is_not_taken_for_a_wrong_password():
    session, _ = session_with(answer(status=503))
    with pytest.raises(LoginFailed) as failure:
        ensure(session)
    assert failure.value.passing and session.retry_at < time.monotonic() + 60


def test_a_session_that_the_site_still_knows_is_kept():
    session, sent = session_with(answer(FORM), answer("Hello"), answer("Hello again"))
    ensure(session)
    started = session.started
    ensure(session, times=3, doubted_at=time.monotonic())
    assert len(sent) == 3 and session.started == started


@pytest.mark.parametrize(
    ("response", "plain", "with_marker"),
    [
        (answer("<a id=me>Ann</a>"), False, False),
        (answer("A shorter page about your password"), False, True),
        (answer(status=404), False, True),
        (answer(FORM), True, True),
        (answer(status=403), True, True),
        (answer(status=302, Location="/enter?next=/a"), True, True),
        (answer(status=302, Location="/a"), False, False),
        (answer(status=304), False, False),
        (answer(status=500), False, False),
        (answer("%PDF", **{"Content-Type": "application/pdf"}), False, False),
    ],
)
def test_what_looks_logged_out(response, plain, with_marker):
    assert session_with()[0].looks_logged_out(response) == plain
    assert session_with(logged_in="#me")[0].looks_logged_out(response) == with_marker


def test_logins_that_open_nothing_are_not_repeated_for_every_page(caplog):
    session, sent = session_with(answer(FORM), answer("Wrong password. Go back."))
    ensure(session)
    session.note_futile_login(f"{HOME}private")
    ensure(session, doubted_at=time.monotonic())
    assert len(sent) == 2 and "give login.logged_in" in caplog.text
