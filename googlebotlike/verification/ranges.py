"""Google's published lists of crawler addresses."""

import json
from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import get_args

from googlebotlike.errors import UserError
from googlebotlike.verification.verdict import Address, Confirmation, CrawlerClass

MAX_FILE_BYTES = 10 * 1024 * 1024

_CLASS_BY_WORD: dict[str, CrawlerClass] = {
    "special": "special",
    "triggered": "fetcher",
    "fetcher": "fetcher",
    "common": "common",
    "googlebot": "common",
}


class Ranges:
    def __init__(self, paths: Sequence[str]) -> None:
        # By IP version and number of host bits, then by the bits that are left.
        self._networks: dict[tuple[int, int], dict[int, Confirmation]] = {}
        files = [Path(path) for path in paths]
        for file in files:
            self._add(file)
        covered = {_class_of(file) for file in files}
        unchecked = tuple(kind for kind in get_args(CrawlerClass) if kind not in covered)
        self._absent = Confirmation(
            False, f"not in {' or '.join(file.name for file in files)}", unchecked=unchecked
        )

    async def check(self, address: Address) -> Confirmation:
        for (version, host_bits), networks in self._networks.items():
            if version == address.version and (found := networks.get(int(address) >> host_bits)):
                return found
        return self._absent

    def _add(self, file: Path) -> None:
        kind, name = _class_of(file), file.name.lower()
        customers = "fetchers" in name and "google" not in name.partition("fetchers")[2]
        for network in _read(file):
            host_bits = network.max_prefixlen - network.prefixlen
            evidence = Confirmation(True, f"in {network} of {file.name}", kind, runs_customer_code=customers)
            networks = self._networks.setdefault((network.version, host_bits), {})
            networks[int(network.network_address) >> host_bits] = evidence


def _class_of(file: Path) -> CrawlerClass:
    for word, kind in _CLASS_BY_WORD.items():
        if word in file.name.lower():
            return kind
    raise UserError(
        f"the name of {file} does not tell its crawler class; keep Google's own name, such as "
        "common-crawlers.json, special-crawlers.json or user-triggered-fetchers.json"
    )


def _read(file: Path) -> list[IPv4Network | IPv6Network]:
    with file.open("rb") as stream:
        data = stream.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise UserError(f"{file} is over the limit of {MAX_FILE_BYTES >> 20} MB for a range file")
    try:
        prefixes = [entry.get("ipv4Prefix") or entry["ipv6Prefix"] for entry in json.loads(data)["prefixes"]]
        networks = [ip_network(str(prefix), strict=False) for prefix in prefixes]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        networks = []
    if not networks:
        example = '{"prefixes": [{"ipv4Prefix": "192.0.2.0/27"}]}'
        raise UserError(f"{file} is not a list of ranges such as {example}; download it again")
    return networks
