"""Keeps public pages from steering the crawler into private networks."""

from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_WRAPS_IPV4 = (ip_network("64:ff9b::/96"), ip_network("::/96"))


@lru_cache(maxsize=4096)
def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip.is_site_local:
            return False
        wrapped = IPv4Address(int(ip) & 0xFFFFFFFF) if any(ip in net for net in _WRAPS_IPV4) else None
        ip = ip.ipv4_mapped or ip.sixtofour or wrapped or ip
    return ip.is_global and not ip.is_multicast


def forbidden_address(from_public: bool, addresses: Iterable[str]) -> str | None:
    """The address, if any, to which a link or redirect with this source may not lead."""
    return next((address for address in addresses if not is_public(address)), None) if from_public else None
