"""The findings that show in the link graph."""

from googlebotlike.report.findings import Findings
from googlebotlike.report.graph import Inlinks
from googlebotlike.report.table import GOOD, UrlTable

DEEPEST = 4  # clicks
_KINDS = {"not_found": "broken_links", "forbidden": "client_errors", "client_error": "client_errors"}


def is_wanted(number: int, table: UrlTable, graph: Inlinks) -> bool:
    """Whether a link, a sitemap or a seed still leads to the URL. Without a graph, any may."""
    ways = (table.urls[each] for each in (number, *graph.redirects_to.get(number, ())))
    return (
        not graph.exists
        or bool(graph.inlinks(number))
        or any(url.in_sitemap or url.is_start or url.is_given for url in ways)
    )


def check_links(table: UrlTable, graph: Inlinks, findings: Findings) -> None:
    for number, (url, depth) in enumerate(zip(table.urls, graph.depths, strict=True)):
        if depth > DEEPEST and url.state in GOOD:
            findings.found["deep_pages"][number] = f"{depth} clicks from the start"
        elif url.state in _KINDS and not url.is_sitemap and is_wanted(number, table, graph):
            linked = [hop for hop in graph.redirects_to.get(number, ()) if graph.inlinks(hop)]
            via = f", through the redirect from {', '.join(table.urls[hop].url for hop in linked[:3])}"
            findings.found[_KINDS[url.state]][number] = url.reason + via * bool(linked)
