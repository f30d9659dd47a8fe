"""Brings the stored pages of a host into line with a scope that is not the one it was last crawled in."""

import logging
from itertools import islice

import msgspec
from msgspec import Struct

from googlebotlike.indexing.discovery import Discovery
from googlebotlike.store.base import Batch, Store
from googlebotlike.store.bulk import STEP, requeue_known, requeue_lane
from googlebotlike.store.records import Lane, Spaces

logger = logging.getLogger(__name__)


class HostScope(Struct):
    limits: str = ""  # whatever can keep a URL of the host out
    domains: tuple[str, ...] | None = None  # whose links its pages were read for; None if that is not known


def scope_of(discovery: Discovery) -> HostScope:
    limits = f"{discovery.scope.patterns} {discovery.depth_limit} {discovery.follows_links}"
    return HostScope(limits, discovery.scope.domains)


def apply_scope(
    store: Store, crawler: str, discovery: Discovery, *, whole_pass: bool
) -> tuple[set[str], int]:
    """Returns the hosts whose pages must be read again, and how many indexed pages have left the scope."""
    spaces, now = Spaces(crawler), scope_of(discovery)
    hosts = list(filter(discovery.scope.has_host, store.hosts(crawler)))
    stored = store.get(spaces.scopes, hosts)
    before = {host: msgspec.json.decode(stored.get(host, b"{}"), type=HostScope) for host in hosts}
    changed = {host for host in hosts if before[host].limits != now.limits}
    # Links to other hosts are not stored, so a new domain means reading the pages again.
    reread = {host for host in hosts if not set(now.domains or ()) <= set(before[host].domains or ())}
    requeue_lane(store, crawler, changed, Lane.OUT_OF_SCOPE)
    if whole_pass or reread:
        requeue_known(store, crawler, discovery.scope.has_host if whole_pass else reread.__contains__)
    left_out = _set_aside(store, crawler, discovery, changed) if changed and discovery.is_narrowed else 0
    records = {(spaces.scopes, host): msgspec.json.encode(now) for host in hosts if before[host] != now}
    if records:
        logger.debug("The scope has changed for %d hosts", len(records))
        store.commit(crawler, None, Batch(records=dict(records)))
    return reread, left_out


def _set_aside(store: Store, crawler: str, discovery: Discovery, hosts: set[str]) -> int:
    indexed = (entry for entry in store.entries(crawler) if entry.host in hosts and entry.page.is_indexed)
    refused, total = (entry for entry in indexed if discovery.refusal(entry.page)), 0
    while step := list(islice(refused, STEP)):
        store.commit(crawler, None, Batch(moves={entry.ref: (Lane.OUT_OF_SCOPE, 0.0) for entry in step}))
        total += len(step)
    return total
