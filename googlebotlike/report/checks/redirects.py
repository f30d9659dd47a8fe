"""Redirects that lead to more redirects."""

from googlebotlike.report.checks.links import is_wanted
from googlebotlike.report.findings import Findings
from googlebotlike.report.graph import Inlinks
from googlebotlike.report.table import UrlTable
from googlebotlike.store.records import TOO_MANY_REDIRECTS
from googlebotlike.wording import counted

KIND = "redirect_chains"


def check_redirects(table: UrlTable, graph: Inlinks, findings: Findings) -> None:
    urls, on_chains = table.urls, set()
    led_to = {target for source, target in graph.next_hop.items() if source != target}
    for number, url in enumerate(urls):
        if url.state != "redirect" or url.is_sitemap or not url.target:
            continue
        hops = graph.hops(number) if number in graph.next_hop else []
        chain = [each for each in dict.fromkeys([number, *hops]) if urls[each].state == "redirect"]
        endless = [urls[each].reason for each in chain if urls[each].reason.startswith(TOO_MANY_REDIRECTS)]
        if hops and hops[-1] in graph.next_hop:
            endless.append("a loop, or more hops than a crawler follows")
        if not endless and len(chain) < 2:
            continue
        # A later hop is the start of a chain too if a page links to it.
        is_start = number not in led_to or graph.inlinks(number) or (endless and not graph.exists)
        if is_start and is_wanted(number, table, graph):
            findings.hops[number] = targets = [urls[each].target for each in chain if urls[each].target]
            findings.found[KIND][number] = endless[0] if endless else counted(len(targets), "hop")
            findings.waste[KIND][number] = sum(urls[each].wasted for each in chain)
            on_chains.update(chain)
    findings.chain_waste = sum(urls[each].wasted for each in on_chains)
