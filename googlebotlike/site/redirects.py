"""Redirects: a permanent one moves a page, and a temporary one is followed on its behalf."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from scrapy.http.cookies import CookieJar

from googlebotlike.site.blocks import REFUSED, likeness_of_target
from googlebotlike.store.records import TOO_MANY_REDIRECTS, Page
from googlebotlike.urls import Target

if TYPE_CHECKING:
    from googlebotlike.site.filing import Filing

MAX_HOPS = 10
ENDLESS = f"{TOO_MANY_REDIRECTS}: a loop, or more than {MAX_HOPS} hops"
PERMANENT = (301, 308)
LONGEST_REFRESH = 30.0  # a page that moves on later than this is meant to be read


@dataclass(slots=True)
class Chain:
    """The hops followed for one page. Cookies live no longer than this."""

    target: Target
    from_public: bool = False
    hops: int = 0
    likeness: int = REFUSED  # of the first hop, should the host be sending every page that way
    cookies: CookieJar = field(default_factory=CookieJar)
    moves_to: tuple[Target, str] | None = None  # where the page has moved, unless the chain leads back


async def follow_redirect(filing: "Filing", target: Target | None, how: str, *, permanent: bool) -> None:
    job, page, site, response = filing.job, filing.page, filing.site, filing.response
    assert response
    if target is None:
        return await filing.exclude("redirect", f"{how} without a usable http or https Location")
    # A seed that is sent to a status or login page for a while does not bring that site into scope.
    if page.depth == 0 and (permanent or not filing.is_indexed or page.through_redirect):
        await site.seeds.widen_scope(filing.entry, target.host)
    chain = job.chain or Chain(target, likeness=likeness_of_target(target))
    if chain.hops + len(page.via) * (not page.is_sitemap) >= MAX_HOPS:
        # A page that was fine and now loops is an outage, not a move.
        if filing.is_indexed:
            return await filing.error(ENDLESS)
        return await filing.exclude("redirect", ENDLESS, target=target.url)
    if not site.plan.scope.has_host(target.host):
        if page.depth == 0 and filing.is_indexed:
            return await filing.error(f"{how} to {target.url}, which is out of scope")
        return await filing.exclude(
            "redirect", f"{how} to {target.url}, which is out of scope", chain.likeness, target=target.url
        )
    if permanent and not job.chain and site.follows_links and not page.is_sitemap:
        # One that sets a cookie may be a round trip, so it has to be followed first.
        if target.key != filing.entry.key and b"Set-Cookie" not in response.headers:
            return await move(filing, target, how)
        chain.moves_to = (target, how)
    if target.key == filing.entry.key:
        chain.moves_to = None
    if page.depth and not page.is_sitemap and (refusal := site.plan.scope.refusal(target.url)):
        return await filing.exclude(
            "redirect", f"{how} to {target.url}: {refusal}", chain.likeness, target=target.url
        )
    chain.cookies.extract_cookies(response, filing.request)
    chain.target, chain.from_public, chain.hops = target, filing.from_public, chain.hops + 1
    job.chain, job.request, job.again = chain, None, True
    return None


async def move(filing: "Filing", target: Target, how: str) -> None:
    page, frontier, discovery = filing.page, filing.frontier, filing.site.discovery
    # Challenges do not use 301, while a site may well move all its pages to one script.
    migrates = how.startswith("HTTP") and "?" in target.url
    if not migrates and await filing.held_back(
        likeness_of_target(target), f"its pages all lead to {target.url}"
    ):
        return
    ref, reason = (target.host, target.key), f"{how} to {target.url}"
    known = (await frontier.find([ref])).get(ref)
    if known is None:
        found = Page(target.url, source="redirect", referrer=page.url, depth=page.depth, redirected_to=True)
        found.via, found.from_public = [*page.via, page.url], filing.from_public
        discovery.offer(target, found, filing.entry.weight)
    elif known.page.state == "redirect" and (target.url in page.via or known.page.target == page.url):
        reason = f"{TOO_MANY_REDIRECTS}: {reason} closes a loop"
    elif not known.page.redirected_to:
        known.page.redirected_to = True
        if not frontier.job_for(ref):
            frontier.put(known, known.lane, known.rank)
    discovery.set_links(filing.entry, [target.key], [1.0])
    await filing.exclude("redirect", reason, target=target.url)
