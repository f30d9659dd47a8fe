"""The guard is tested as a function. Nothing is sent to any of these addresses."""

import asyncio

import pytest
from scrapy import Request

from googlebotlike.exceptions import PrivateAddress
from googlebotlike.http.dns import Resolver
from googlebotlike.http.meta import FROM_PUBLIC
from googlebotlike.policy.addresses import forbidden_address

PUBLIC = ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34"]
PRIVATE = [
    *(
        "127.0.0.1",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.0.9",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
    ),
    *("::1", "::", "fe80::1", "fc00::1", "fec0::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
]


@pytest.mark.parametrize("address", PRIVATE)
def test_only_a_private_source_may_lead_to_a_private_address(address):
    assert forbidden_address(True, [*PUBLIC, address]) == address
    assert forbidden_address(False, [address]) is None
    assert forbidden_address(True, PUBLIC) is None


@pytest.mark.parametrize("host", ["localhost", "2130706433", "0x7f.1", "127.1:8080", "[::1]"])
def test_every_spelling_of_loopback_is_seen_through(host):
    with pytest.raises(PrivateAddress):
        asyncio.run(Resolver().guard(Request(f"http://{host}/", meta={FROM_PUBLIC: True})))
