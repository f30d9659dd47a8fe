"""Weighs what a visitor claims against what its address shows. No I/O."""

import re
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Literal, NamedTuple

Address = IPv4Address | IPv6Address
CrawlerClass = Literal["common", "special", "fetcher"]
# "google" is an address given on its own. "unstated" is a hit logged without its user agent.
Claim = CrawlerClass | Literal["google", "unstated"]
Result = Literal["real", "fake", "unknown", "other"]

_AGENTS: dict[CrawlerClass, str] = {
    "special": "adsbot-google|mediapartners-google|apis-google|google-safety",
    "common": "googlebot|storebot-google|googleother|google-(inspectiontool|cloudvertexbot|extended)",
    "fetcher": "feedfetcher-google|googleproducer|googlemessages|googleimageproxy"
    "|google-(read-aloud|site-verification|notebooklm|pinpoint|cws|agent)",
}
_WITH_PORT = re.compile(r"\[(.+)\](?::\d+)?|([\d.]+):\d+")


class Confirmation(NamedTuple):
    is_google: bool | None  # None if it could not be found out
    reason: str
    crawler_class: CrawlerClass | None = None
    name: str | None = None
    runs_customer_code: bool = False  # App Engine: the address is Google's, the program anyone's
    unchecked: tuple[CrawlerClass, ...] = ()  # classes that the range files do not cover


def judge(claim: Claim, evidence: Confirmation) -> tuple[Result, str]:
    if evidence.is_google is None:
        return "unknown", evidence.reason
    if evidence.runs_customer_code and claim in ("common", "special"):
        return "fake", "it claims to be a crawler, from an address that Google's customers fetch through"
    if evidence.is_google:
        return "real", evidence.reason
    if claim in evidence.unchecked:
        return "unknown", f"it claims the {claim} class, for which no range file was given"
    return "other" if claim == "unstated" else "fake", evidence.reason


@lru_cache(maxsize=1024)
def claim_of(user_agent: str) -> CrawlerClass | None:
    """Feed readers that say "like FeedFetcher-Google" claim nothing."""
    agent = user_agent.lower()
    if "google" not in agent:
        return None
    return next(
        (kind for kind, names in _AGENTS.items() if re.search(rf"(?<!like )\b({names})\b", agent)), None
    )


def parse_address(text: str) -> Address | None:
    """Also with a port, and IPv4 as a dual-stack server logs it."""
    if with_port := _WITH_PORT.fullmatch(text):
        text = with_port[1] or with_port[2]
    try:
        address = ip_address(text.partition("%")[0])
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
