"""A site's cookie session, which lives in memory alone, and the form login that starts it."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable
from urllib.parse import parse_qsl, urlsplit

from scrapy import Request
from scrapy.http import Response, TextResponse
from scrapy.http.cookies import CookieJar
from selectolax.lexbor import LexborHTMLParser

from googlebotlike.errors import StoreError
from googlebotlike.http.meta import MAX_BYTES, TRUNCATED
from googlebotlike.http.responses import HTML_TYPES, describe, media_type, redirect_target
from googlebotlike.inputs.sites import Credentials, Login
from googlebotlike.page.login_form import fill_in, find_form
from googlebotlike.policy.pace import is_passing_fault
from googlebotlike.politeness.fetcher import side_request
from googlebotlike.urls import BadUrl, origin_of

logger = logging.getLogger(__name__)

MAX_HOPS = 10
MAX_PAGE_BYTES = 2_000_000  # it is parsed in the event loop
# Trying a wrong password often would lock the account.
WAIT_AFTER_REFUSAL, WAIT_AFTER_FAULT, LONGEST_WAIT = 900.0, 10.0, 6 * 3600.0
_NAMES_A_LOGIN = re.compile(r"(?:log|sign)[-_]?[io]n", re.IGNORECASE)
Fetch = Callable[[Request], Awaitable[Response]]


class LoginFailed(Exception):
    def __init__(self, problem: str, *, passing: bool = False) -> None:
        super().__init__(problem)
        self.passing = passing


class SiteSession:
    def __init__(self, credentials: Credentials, fetch: Fetch) -> None:
        self.credentials, self._fetch = credentials, fetch
        self.cookies = CookieJar()
        self.started = 0.0  # when it last logged in; all times are monotonic
        self.failure: LoginFailed | None = None
        self.retry_at = 0.0
        self._checked, self._failures = 0.0, 0
        self._lock = asyncio.Lock()

    async def ensure(self, like: Request, *, doubted_at: float = 0.0) -> None:
        """Log in, unless the session is known to have been alive since that time. Raises LoginFailed."""
        assert self.credentials.login
        async with self._lock:
            if self.failure and time.monotonic() < self.retry_at:
                raise self.failure.with_traceback(None)
            if self._checked > doubted_at and not self.failure:
                return
            try:
                await self._log_in(self.credentials.login, like)
            except LoginFailed as failure:
                wait = (WAIT_AFTER_FAULT if failure.passing else WAIT_AFTER_REFUSAL) * 2 ** min(
                    self._failures, 16
                )
                self.failure, self.retry_at = failure, time.monotonic() + min(wait, LONGEST_WAIT)
                self._failures += 1
                raise
            self.failure, self._failures = None, 0

    def note_futile_login(self, url: str) -> None:
        """Either the page is forbidden to us, or the site refuses a password without showing it."""
        assert self.credentials.login
        if not self.credentials.login.logged_in and self._checked <= (now := time.monotonic()):
            logger.warning(
                "%s is refused even straight after a login. If the whole site is, check login.fields, "
                "and give login.logged_in.",
                url,
            )
            self._checked = now + WAIT_AFTER_REFUSAL

    def looks_logged_out(self, response: Response) -> bool:
        login = self.credentials.login
        assert login
        if response.status in (401, 403):
            return True
        if target := redirect_target(response):
            return _is_login_page(target.url, login)
        if response.status == 304 or is_passing_fault(response.status):
            return False
        if media_type(response.headers) not in HTML_TYPES or TRUNCATED in response.flags:
            return False
        if login.logged_in:
            return _tree(response).css_first(login.logged_in) is None
        may_have_form = (
            all(name.encode() in response.body for name in login.fields) or b"password" in response.body
        )
        return may_have_form and find_form(_tree(response), login.fields) is not None

    async def _log_in(self, login: Login, like: Request) -> None:
        asked_at = time.monotonic()
        page = await self._follow(side_request(login.url, like), like)
        form = find_form(_tree(page), login.fields)
        is_marked = bool(login.logged_in) and not self.looks_logged_out(page)
        if self.started and page.status < 400 and (is_marked or (form is None and not login.logged_in)):
            self._checked = asked_at  # the site still knows us
            return
        if form is None and self.started and page.status < 400:
            self.cookies.clear()  # it may hide its form from a session that it half remembers
            page = await self._follow(side_request(login.url, like), like)
            form = find_form(_tree(page), login.fields)
        if form is None:
            raise LoginFailed(
                f"login.url gives HTTP {page.status}, and no form with the fields {', '.join(login.fields)}"
            )
        try:
            url, body = fill_in(form, page.url, login.fields, getattr(page, "encoding", "utf-8"))
        except BadUrl:
            raise LoginFailed("its form is sent by a script; give a Cookie in headers instead") from None
        post = side_request(url, like).replace(method="POST", body=body)
        post.headers.update(
            {
                "Content-Type": "application/x-www-form-urlencoded",
                "Referer": page.url,
                "Origin": origin_of(url),
            }
        )
        answer = await self._follow(post, like)
        if answer.status >= 400 or self.looks_logged_out(answer):
            lacks = (
                " without logged_in" if login.logged_in else " with the form again" * (answer.status < 400)
            )
            raise LoginFailed(f"it was answered by HTTP {answer.status}{lacks}; check login.fields")
        logger.info("Logged in at %s", origin_of(login.url))
        self.started = self._checked = time.monotonic()

    async def _follow(self, request: Request, like: Request) -> Response:
        assert self.credentials.login
        for _ in range(MAX_HOPS):
            if (origin := origin_of(request.url)) != origin_of(self.credentials.login.url):
                raise LoginFailed(f"it leads to {origin}, and credentials go to the site's own origin alone")
            request.meta[MAX_BYTES] = MAX_PAGE_BYTES
            try:
                response = await self._fetch(request)
            except StoreError:
                raise
            except Exception as error:
                raise LoginFailed(describe(error), passing=True) from None
            if is_passing_fault(response.status):
                raise LoginFailed(f"HTTP {response.status}", passing=True)
            if (target := redirect_target(response)) is None:
                return response
            hop = side_request(target.url, like)
            if response.status in (307, 308):
                hop = hop.replace(method=request.method, body=request.body, headers=request.headers)
            request = hop
        raise LoginFailed("it redirects without end")


def _tree(response: Response) -> LexborHTMLParser:
    return LexborHTMLParser(response.text[:MAX_PAGE_BYTES] if isinstance(response, TextResponse) else "")


def _is_login_page(url: str, login: Login) -> bool:
    """A wrong guess costs one request."""
    ours, theirs = urlsplit(login.url), urlsplit(url)
    shares_query = not ours.query or set(parse_qsl(ours.query)) & set(parse_qsl(theirs.query))
    return bool((ours.path == theirs.path and shares_query) or _NAMES_A_LOGIN.search(url))


class Sessions:
    """One for each origin that has credentials."""

    def __init__(self, credentials_of: Callable[[str], Credentials | None], fetch: Fetch) -> None:
        self._credentials_of, self._fetch = credentials_of, fetch
        self._sessions: dict[str, SiteSession] = {}

    def get(self, origin: str) -> SiteSession | None:
        if (credentials := self._credentials_of(origin)) is None:
            return None
        session = self._sessions.get(origin)
        if session is None or session.credentials != credentials:  # the sites file may have been edited
            session = self._sessions[origin] = SiteSession(credentials, self._fetch)
        return session
