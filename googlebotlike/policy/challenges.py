"""Knows a bot challenge: an answer that tests the client, in place of the page that was asked for."""

import re
from collections.abc import Mapping

from googlebotlike.page.model import Analysis

_LONGEST_TEXT = 600  # characters
_MOST_LINKS = 3  # to the vendor, and its terms

# These are sent only with a challenge, unlike the headers that merely show a vendor's presence.
_HEADERS = {
    "x-amzn-waf-action": ("challenge", "captcha"),
    "cf-mitigated": ("challenge",),
    "x-vercel-mitigated": ("challenge",),
    "sg-captcha": ("challenge",),
}
_TITLE = re.compile(
    r"""(?: just\ a\ moment | one\ moment,\ please | attention\ required!\ \|\ cloudflare | ddos-guard
    | (?:human|bot)\ verification | client\ challenge | robot\ (?:check|challenge\ screen)
    | vercel\ security\ checkpoint | pardon\ our\ interruption | making\ sure\ you.re\ not\ a\ bot
    | you\ are\ being\ redirected(?=\.\.\.) ) \W*""",
    re.VERBOSE | re.IGNORECASE,
)
_DEMAND = re.compile(
    r"""^\W* (?:please\ )? (?: checking\ (?:your\ browser | if\ the\ site\ connection\ is\ secure)
    | (?:verify(?:ing)?|confirm|prove)\ (?:that\ )?you(?:\ are|.re)\ (?:a\ )?(?:human|not\ a\ (?:ro)?bot)
    | enable\ javascript\ and\ cookies\ to\ continue | enable\ js\ and\ disable\ any\ ad\ blocker )""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)


def is_challenge(status: int, headers: Mapping[str, str], analysis: Analysis | None) -> str | None:
    """What shows that the answer is a challenge, if it is one. Header names are in lower case."""
    for name, values in _HEADERS.items():
        if (value := headers.get(name, "").strip().lower()) in values:
            return f"a bot challenge ({name}: {value})"
    if analysis is None or len(analysis.text) > _LONGEST_TEXT or len(analysis.links) > _MOST_LINKS:
        return None
    # An application's shell is as empty, but comes as 200.
    if status == 202 and (analysis.shell or (analysis.refresh and not analysis.text)):
        return "a bot challenge (HTTP 202 with only a script)"
    demand = _DEMAND.search(analysis.text)
    # Either alone could be a brief page about such things, or a form with a captcha.
    is_bare = analysis.shell or not analysis.text
    if _TITLE.fullmatch(analysis.title) and (demand or is_bare or status != 200):
        return f"a bot challenge (“{analysis.title}”)"
    if demand and (analysis.shell or status != 200 or (demand.start() == 0 and not analysis.links)):
        return f"a bot challenge (“{demand[0].strip()}”)"
    return None
