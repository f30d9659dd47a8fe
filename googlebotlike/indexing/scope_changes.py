"""Brings the stored pages of a host into line with a scope that is not the one it was last crawled in."""

import logging
from collections.abc import Sequence
from itertools import islice

import msgspec
from msgspec import Struct

from googlebotlike.indexing.discovery import Discovery
from googlebotlike.store.base import Batch, Store
from googlebotlike.store.bulk import STEP, make_due, place_when_due, requeue_known, requeue_lane
from googlebotlike.store.records import Lane, Spaces
from googlebotlike.urls import digest

logger = logging.getLogger(__name__)


class HostScope(Struct):
    limits: str = ""  # whatever can keep a URL of the host out
    domains: tuple[str, ...] | None = None  # whose links its pages were read for; None if that is not known
    reading: str = ""  # whatever decides what is made of its pages
    in_file: bool = False


def scope_of(discovery: Discovery, host: str) -> HostScope:
    scope, sites = discovery.scope, discovery.scope.sites_on(host)
    limits = [
        (site.folder, site.allow, site.deny, site.max_pages, site.credentials.has_session) for site in sites
    ]
    reading = [
        (site.content, site.remove, site.ignore, site.follow_only, site.follow_only_listings, site.render)
        for site in sites
    ]
    return HostScope(
        f"{scope.patterns} {discovery.depth_limit} {discovery.follows_links}"
        + (_summed_up(limits) if any(site.in_file or site.scope == "path" for site in sites) else ""),
        scope.domains,
        _summed_up([rules for rules in reading if any(rules)]),
        any(site.in_file for site in sites),
    )


def _summed_up(rules: Sequence[object]) -> str:
    return (
        f" {digest(msgspec.json.encode(rules, enc_hook=lambda pattern: pattern.pattern)):x}" if rules else ""
    )


def apply_scope(
    store: Store, crawler: str, discovery: Discovery, *, whole_pass: bool
) -> tuple[set[str], int, list[str]]:
    """Returns the hosts whose pages must be read again for their links, how many indexed pages are kept
    though they have left the scope, and the hosts that have left the sites file.
    """
    spaces, known, has_host = Spaces(crawler), store.hosts(crawler), discovery.scope.has_host
    in_file = any(site.in_file for site in discovery.scope.sites)
    now = {host: scope_of(discovery, host) for host in known if has_host(host)}
    stored = store.get(spaces.scopes, known if in_file else list(now))
    before = {host: msgspec.json.decode(stored.get(host, b"{}"), type=HostScope) for host in (*now, *stored)}
    changed = {host for host in now if before[host].limits != now[host].limits}
    # Links to other hosts are not stored, so a new domain means reading the pages again.
    reread = {host for host in now if not set(now[host].domains or ()) <= set(before[host].domains or ())}
    requeue_lane(store, crawler, changed, Lane.OUT_OF_SCOPE)
    if whole_pass or reread:
        requeue_known(store, crawler, has_host if whole_pass else reread.__contains__)
    if stale := {host for host in now if before[host].reading != now[host].reading}:
        _read_again(store, crawler, stale)
    left_out = _set_aside(store, crawler, discovery, changed) if changed and discovery.is_narrowed else 0
    dropped = sorted(host for host in before.keys() - now.keys() if before[host].in_file)
    now |= {host: HostScope(reading=before[host].reading) for host in dropped}
    records = {
        (spaces.scopes, host): msgspec.json.encode(now[host]) for host in now if before[host] != now[host]
    }
    if records:
        logger.debug("The scope has changed for %d hosts", len(records))
        store.commit(crawler, None, Batch(records=dict(records)))
    return reread, left_out, dropped


def _read_again(store: Store, crawler: str, hosts: set[str]) -> None:
    entries = (
        entry for entry in store.entries(crawler) if entry.host in hosts and entry.lane is Lane.REFRESH
    )
    make_due(store, crawler, entries, lambda entry: {"recheck": True})


def _set_aside(store: Store, crawler: str, discovery: Discovery, hosts: set[str]) -> int:
    """Pages that the sites file leaves out are made due instead, for their `gone`."""
    indexed = (entry for entry in store.entries(crawler) if entry.host in hosts and entry.page.is_indexed)
    refused, total = (entry for entry in indexed if discovery.refusal(entry.page)), 0
    while step := list(islice(refused, STEP)):
        kept = {entry.ref: (Lane.OUT_OF_SCOPE, 0.0) for entry in step if not discovery.exclusion(entry.page)}
        due = {entry.ref: place_when_due(entry) for entry in step if entry.lane is not Lane.TAKEN}
        store.commit(crawler, None, Batch(moves=due | kept))
        total += len(kept)
    return total
