"""The kinds of finding: how grave each is, what it costs the site, and what to do about it."""

from typing import Literal, NamedTuple, get_args

Severity = Literal["critical", "error", "warning", "notice"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
# What must be in the store before a check can call a site clean.
Basis = Literal["pages", "links", "audits", "sitemaps", "own"]


class FindingKind(NamedTuple):
    severity: Severity
    basis: Basis  # "own": the check says itself whether it ran
    title: str
    harm: str
    remedy: str
    mended_in_links: bool = False  # so each linking page is listed
    grouped: bool = False  # URLs of one host with the same detail make one example


KINDS = {
    "site_down": FindingKind(
        "critical",
        "own",
        "The site is down",
        "Its pages or its robots.txt do not answer. Google stops crawling such a site, and in time drops its pages.",
        "Bring the server back. Check its DNS and certificate, and that /robots.txt answers 200 or 404.",
    ),
    "site_refuses": FindingKind(
        "critical",
        "pages",
        "The site turns the crawler away",
        "It answers with a refusal or a challenge instead of its pages.",
        "Let this crawler's user agent and address through the firewall or login, and check that Googlebot gets through too.",
    ),
    "site_disallowed": FindingKind(
        "critical",
        "pages",
        "robots.txt shuts the crawler out",
        "The start URL may not be fetched, so nothing that it links to is found.",
        "Remove or narrow the Disallow line. One that is left over from a staging site is the usual cause.",
    ),
    "site_noindex": FindingKind(
        "critical",
        "pages",
        "The whole site is marked noindex",
        "No page that was read may appear in search results.",
        "Remove noindex from the template's robots meta tag, or from the server's X-Robots-Tag header.",
    ),
    "nothing_indexed": FindingKind(
        "critical",
        "pages",
        "The site gave no page to index",
        "The start URL led to no usable page.",
        "Check the start URL. If the site has moved, crawl its new address.",
    ),
    "googlebot_shut_out": FindingKind(
        "critical",
        "pages",
        "Googlebot is shut out of the site",
        "This crawler is let in at the start URL, but Googlebot is not, so Google will not see what is reported here.",
        "Remove the robots.txt rule or the robots tag that names Googlebot.",
    ),
    "unreliable_server": FindingKind(
        "error",
        "pages",
        "Many requests fail",
        "Crawlers slow down on a site that often fails, even if it answers when asked again.",
        "Look in the server's error log for the times that the traffic chart marks as failed.",
    ),
    "server_errors": FindingKind(
        "error",
        "pages",
        "Server errors",
        "These URLs failed when last fetched. Crawlers slow down on a site that fails, and in time drop the pages.",
        "Mend the pages, or answer 404 if they are gone for good.",
        mended_in_links=True,
    ),
    "broken_links": FindingKind(
        "error",
        "pages",
        "Broken links",
        "These URLs are linked or listed, but answer 404 or 410.",
        "Correct the links on the pages named, or redirect the URL to its successor.",
        mended_in_links=True,
    ),
    "soft_404s": FindingKind(
        "error",
        "pages",
        "Soft 404s",
        "These pages say that nothing is there, but not with their status.",
        "Answer 404 or 410, so that crawlers stop asking, and correct the links.",
        mended_in_links=True,
    ),
    "googlebot_differences": FindingKind(
        "error",
        "pages",
        "Googlebot is told something else",
        "robots.txt or a robots tag treats Googlebot's token differently from this crawler's, so Google's result will differ from ours.",
        "Check that each rule is meant. A group for Googlebot replaces the group for *, and does not add to it.",
    ),
    "needs_rendering": FindingKind(
        "error",
        "pages",
        "Sites that need rendering",
        "These pages have next to no content until scripts run.",
        "Put the content in the HTML, or crawl with GOOGLEBOTLIKE_RENDER=auto to see it.",
        grouped=True,
    ),
    "traps": FindingKind(
        "error",
        "pages",
        "Crawl traps",
        "These URL patterns have no end, and stopped giving anything new.",
        "Stop linking past the last real page, or disallow the pattern in robots.txt.",
        grouped=True,
    ),
    "canonical_conflicts": FindingKind(
        "error",
        "audits",
        "Canonical conflicts",
        "These pages declare a canonical that cannot be followed, so a search engine chooses for itself.",
        "Declare one canonical: an indexable page with the same content, which names itself.",
    ),
    "sitemap_errors": FindingKind(
        "error",
        "pages",
        "Sitemaps that cannot be read",
        "These sitemaps are named in robots.txt, in an index or as a seed, but gave no list.",
        "Mend the sitemap, or stop naming it.",
    ),
    "over_15_mb": FindingKind(
        "error",
        "pages",
        "Pages over 15 MB",
        "Google's crawlers stop reading at 15 MB.",
        "Move inline images, scripts and data to files of their own.",
    ),
    "broken_images": FindingKind(
        "error",
        "own",
        "Broken images",
        "These images do not load.",
        "Restore the file, or correct the pages named.",
        mended_in_links=True,
    ),
    "client_errors": FindingKind(
        "warning",
        "pages",
        "Links that are refused",
        "These URLs are linked or listed, but answer 400, 401, 403 or another 4xx.",
        "Correct the links. If a page is private on purpose, disallow it in robots.txt or mark the links nofollow.",
        mended_in_links=True,
    ),
    "broken_external_links": FindingKind(
        "warning",
        "own",
        "Broken links to other sites",
        "These URLs answer 404 or 410, or their server fails.",
        "Correct or remove the links on the pages named.",
        mended_in_links=True,
    ),
    "sitemap_exclusions": FindingKind(
        "warning",
        "sitemaps",
        "Sitemap URLs that cannot be indexed",
        "A sitemap offers these URLs, but they are noindex, redirected, disallowed, missing or duplicates.",
        "List only the final, canonical URL of each page that should be found.",
    ),
    "hreflang_errors": FindingKind(
        "warning",
        "audits",
        "hreflang that is not returned",
        "A search engine ignores an alternate that does not link back, or cannot be indexed.",
        "Give every language version the same list of alternates, each by its final URL.",
    ),
    "invalid_json_ld": FindingKind(
        "warning",
        "audits",
        "Invalid JSON-LD",
        "This structured data cannot be read, so it earns no rich result.",
        "Write the block with a JSON encoder and give it an @context. Stray commas and quotes are the usual cause.",
    ),
    "missing_titles": FindingKind(
        "warning",
        "audits",
        "Missing titles",
        "A search result needs a title, and gets a made-up one.",
        "Give each page a <title> that says what it is about.",
    ),
    "duplicate_titles": FindingKind(
        "warning",
        "audits",
        "Duplicate titles",
        "These pages cannot be told apart in search results.",
        "Put what is particular to each page in its <title>.",
        grouped=True,
    ),
    "device_differences": FindingKind(
        "warning",
        "own",
        "Mobile and desktop differ",
        "Google indexes the mobile version, so what only the desktop version has is lost to it.",
        "Serve the same text, links and robots tags to both.",
    ),
    "over_2_mb": FindingKind(
        "warning",
        "pages",
        "Pages over 2 MB",
        "Googlebot reads the first 2 MB of a page for Search. Text and links after that are not seen.",
        "Move inline images, scripts and data to files of their own, or split the page.",
    ),
    "redirect_chains": FindingKind(
        "warning",
        "pages",
        "Redirect chains",
        "Each hop costs a fetch, and crawlers give up after ten.",
        "Redirect in one step, and link to the last URL.",
        mended_in_links=True,
    ),
    "duplicate_parameters": FindingKind(
        "warning",
        "pages",
        "Duplicates by parameter",
        "These query parameters make a new URL for the same content.",
        "Link to the plain URL, and name it in rel=canonical.",
        grouped=True,
    ),
    "slow_pages": FindingKind(
        "warning",
        "pages",
        "Slow pages",
        "These pages usually take over a second to start answering. Crawlers fetch less from a slow site.",
        "Cache the pages, or find the slow query behind them.",
    ),
    "unvisited_by_googlebot": FindingKind(
        "warning",
        "own",
        "Important pages that Googlebot did not fetch",
        "The access log has no verified fetch of these pages, so Google's copy is old or missing.",
        "Link to them from pages that Google does fetch, and list them in a sitemap with a true lastmod.",
    ),
    "googlebot_waste": FindingKind(
        "warning",
        "own",
        "Where Googlebot wastes its fetches",
        "Googlebot fetched these URLs, which gave it nothing to index.",
        "Stop linking to them, and disallow in robots.txt those that no search should find.",
    ),
    "duplicates": FindingKind(
        "notice",
        "pages",
        "Other duplicates",
        "These URLs have the content of another.",
        "Link to the canonical URL. Redirect the others to it, or name it in rel=canonical.",
        mended_in_links=True,
    ),
    "sitemap_orphans": FindingKind(
        "notice",
        "sitemaps",
        "Sitemap URLs that nothing links to",
        "No crawled page has a followed link to these URLs, so they get little weight.",
        "Link to them, or drop them from the sitemap.",
    ),
    "deep_pages": FindingKind(
        "notice",
        "links",
        "Pages more than four clicks deep",
        "Readers and crawlers seldom get this far from the start.",
        "Link to those that matter from a section page or an index.",
    ),
    "missing_descriptions": FindingKind(
        "notice",
        "audits",
        "Missing descriptions",
        "The snippet under a search result is then always cut from the page's text.",
        "Add a description meta tag that sums up the page, first where it matters most.",
    ),
    "duplicate_descriptions": FindingKind(
        "notice",
        "audits",
        "Duplicate descriptions",
        "A description that many pages share says nothing about any of them.",
        "Write one for each page, or leave the tag out.",
        grouped=True,
    ),
    "missing_h1s": FindingKind(
        "notice",
        "audits",
        "Missing h1s",
        "Search engines and screen readers look to the h1 for a page's subject.",
        "Make the page's headline an <h1>.",
    ),
    "duplicate_h1s": FindingKind(
        "notice",
        "audits",
        "Duplicate h1s",
        "These pages have the same h1s, so none says what its own page is about.",
        "Put each page's own headline in an <h1>.",
        grouped=True,
    ),
}
