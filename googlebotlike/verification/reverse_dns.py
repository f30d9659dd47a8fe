"""Forward-confirmed reverse DNS: anyone can give an address Google's name, but only Google the reverse."""

import re
from ipaddress import ip_address

import dns.asyncresolver
import dns.exception
import dns.resolver

from googlebotlike.errors import UserError
from googlebotlike.verification.verdict import Address, Confirmation, CrawlerClass, parse_address

MAX_NAMES = 5
GIVE_UP_AFTER = 200  # failures in a row

_APP_ENGINE = ".gae.googleusercontent.com"
# The rest of googleusercontent.com is rented cloud machines.
_GOOGLE_NAME = re.compile(r"([a-z0-9-]+\.)+(googlebot|google|gae\.googleusercontent)\.com")


class ReverseDns:
    def __init__(self, server: str | None, timeout: float) -> None:
        try:
            self._resolver = dns.asyncresolver.Resolver(configure=server is None)
        except dns.resolver.NoResolverConfiguration:
            raise UserError("this machine has no DNS server set up; name one with --dns") from None
        if server is not None:
            host, self._resolver.port = _server(server)
            self._resolver.nameservers = [host]
        self._resolver.lifetime = timeout
        self._resolver.timeout = timeout / 2  # leaves time to ask again after a lost packet
        self._failures = 0

    async def check(self, address: Address) -> Confirmation:
        if self._failures >= GIVE_UP_AFTER:
            return Confirmation(None, f"not looked up, after {GIVE_UP_AFTER} DNS failures in a row")
        try:
            evidence = await self._confirm(address)
        except (dns.exception.DNSException, OSError) as error:
            self._failures += 1
            timed_out = isinstance(error, dns.exception.Timeout)
            return Confirmation(None, "DNS gave no answer in time" if timed_out else "the DNS look-up failed")
        self._failures = 0
        return evidence

    async def _confirm(self, address: Address) -> Confirmation:
        names = sorted(
            name.lower().removesuffix(".") for name in await self._ask(address.reverse_pointer, "PTR")
        )
        if not names:
            return Confirmation(False, "the address has no name in DNS")
        google_names = [name for name in names if _GOOGLE_NAME.fullmatch(name)][:MAX_NAMES]
        if not google_names:
            return Confirmation(
                False, f"its name, {names[0]}, is not one of Google's crawlers", name=names[0]
            )
        for name in google_names:
            if address in map(ip_address, await self._ask(name, "A" if address.version == 4 else "AAAA")):
                reason = f"its name, {name}, leads back to it"
                return Confirmation(True, reason, _class_of(name), name, name.endswith(_APP_ENGINE))
        return Confirmation(False, f"its name, {name}, does not lead back to it", name=name)

    async def _ask(self, name: str, kind: str) -> list[str]:
        """An empty list only if DNS says that there is no such record."""
        try:
            return [record.to_text() for record in await self._resolver.resolve(f"{name}.", kind)]
        except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer):
            return []


def _class_of(name: str) -> CrawlerClass | None:
    if name.endswith(".googlebot.com"):
        return "common"
    if name.endswith(_APP_ENGINE) or name.startswith("google-proxy-"):
        return "fetcher"
    return "special" if name.startswith("rate-limited-proxy-") else None


def _server(text: str) -> tuple[str, int]:
    address = parse_address(text)
    port = re.fullmatch(r"(?:\[.*\]|[^:]*):(\d+)", text)
    number = int(port[1]) if port else 53
    if address is None or not 0 < number < 65536:
        raise UserError(f"--dns takes an address, such as 192.0.2.53 or [::1]:5353, not {text!r}")
    return str(address), number
