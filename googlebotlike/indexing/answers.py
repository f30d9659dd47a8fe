"""Gives a response, or the lack of one, its verdict, before anything is known of the page's past."""

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from googlebotlike.exceptions import BlockedByRobots, GivenUp, PrivateAddress
from googlebotlike.http.responses import body_digest, describe, header_lines
from googlebotlike.page.directives import directives_for, header_rules
from googlebotlike.page.model import Analysis, Directives
from googlebotlike.policy.verdict import FetchResult, PageState, Verdict, judge, judge_directives
from googlebotlike.runtime.analyser import Analyser
from googlebotlike.runtime.parser_pool import ParserFailed
from googlebotlike.store.records import Page

_STATES_OF_ERRORS: dict[type[BaseException], PageState] = {
    BlockedByRobots: PageState.BLOCKED_BY_ROBOTS,
    PrivateAddress: PageState.PRIVATE_ADDRESS,
    GivenUp: PageState.GIVEN_UP,
}


def judge_error(error: BaseException) -> Verdict:
    other = PageState.IGNORED if isinstance(error, IgnoreRequest) else PageState.SERVER_ERROR
    return Verdict(_STATES_OF_ERRORS.get(type(error), other), describe(error))


async def judge_response(
    analyser: Analyser, request: Request, response: Response, page: Page, now: float
) -> tuple[Verdict, FetchResult | None]:
    if response.status == 304 and page.digest:
        said = directives_for(analyser.tokens, header_rules(header_lines(response, b"X-Robots-Tag")))
        expiry = min(filter(None, (said.unavailable_after, page.unavailable_after)), default=None)
        noindex = said.noindex and "noindex" not in analyser.site_of(response.url).ignore
        return judge_directives(Directives(noindex, unavailable_after=expiry), 304, now), None
    try:
        result = await analyser.result_of(response, request.meta)
    except ParserFailed as error:
        return Verdict(PageState.ERROR, f"our parser failed on it: {error}"), None
    if page.request is None:
        return judge(result, now), result
    # A spider wants what it asks for, whatever its type or its directives, and Scrapy sees to refreshes.
    if 200 <= response.status < 300 and (result.analysis is None or result.analysis.refresh):
        result.analysis, result.unreadable = Analysis(digest=body_digest(response)), ""
    return judge(result, now, obey_noindex=False), result
