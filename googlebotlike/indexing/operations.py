"""What `resume`, `recrawl` and `forget` do to the store. A crawl may be running meanwhile."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import dropwhile, islice, takewhile
from typing import TypeVar

import msgspec

from googlebotlike.errors import UserError
from googlebotlike.inputs.seeds import seed_url
from googlebotlike.policy.blocks import after_resume
from googlebotlike.policy.pace import Pace
from googlebotlike.policy.robots import RobotsFile
from googlebotlike.policy.verdict import PageState
from googlebotlike.store.base import Batch, Ref, Store
from googlebotlike.store.bulk import STEP, make_due, place_when_due, requeue_held
from googlebotlike.store.listing import load
from googlebotlike.store.records import (
    COMMANDS,
    FORGOTTEN,
    PACE,
    ROBOTS,
    RUN_SETTINGS,
    Commands,
    Entry,
    HostState,
    Lane,
    RunSettings,
    Spaces,
    gone,
    pack,
    split_name,
)
from googlebotlike.urls import BadUrl, Target, digest, locate

T = TypeVar("T")


def refs_of(store: Store, crawler: str, targets: Iterable[Target]) -> dict[Target, Ref]:
    """Where each URL is stored, or else would be: a spider's own requests go by their fingerprints."""
    if load(store, Spaces(crawler).notes, RUN_SETTINGS, RunSettings).follows_links is not False:
        return {target: (target.host, target.key) for target in targets}
    from scrapy import Request
    from scrapy.utils.request import fingerprint

    return {target: (target.host, digest(fingerprint(Request(target.url)))) for target in targets}


def find_request(store: Store, crawler: str, target: Target) -> Entry | None:
    """A spider's own request for the URL."""
    if target.host not in store.hosts(crawler):
        return None
    from scrapy import Request
    from scrapy.utils.request import fingerprint

    ref = (target.host, digest(fingerprint(Request(target.url))))
    if found := store.find(crawler, [ref]):
        return found[ref]
    # A POST, an unfiltered request or a project's own fingerprinter has a key that no URL gives.
    from_host = dropwhile(lambda entry: entry.host != target.host, store.entries(crawler))
    same = (e for e in takewhile(lambda entry: entry.host == target.host, from_host) if _is_at(e, target))
    return max(same, key=lambda entry: entry.page.fetches[-1].at if entry.page.fetches else 0, default=None)


def _is_at(entry: Entry, target: Target) -> bool:
    with suppress(BadUrl):
        return locate(entry.page.url).key == target.key
    return False


def known_host(store: Store, crawler: str, typed: str) -> str:
    host = locate(seed_url(typed)).host
    if host not in store.hosts(crawler):
        raise UserError(f"{crawler} has no host {host}. `googlebotlike status --all` lists its hosts.")
    return host


def chosen_pages(store: Store, crawler: str, names: Sequence[str]) -> Iterator[Entry]:
    hosts = {known_host(store, crawler, name) for name in names if "/" not in name}
    refs = refs_of(store, crawler, (locate(seed_url(name)) for name in names if "/" in name))
    found = store.find(crawler, list(refs.values()))
    for target in [target for target, ref in refs.items() if ref not in found]:
        if not (entry := find_request(store, crawler, target)):
            raise UserError(f"{crawler} does not know {target.url}.")
        found[entry.ref] = entry
    yield from (entry for entry in found.values() if entry.host not in hosts)
    yield from (entry for entry in (store.entries(crawler) if hosts else ()) if entry.host in hosts)


def resume(store: Store, crawler: str, host: str, *, accept: bool) -> int:
    """Returns the number of held pages, which are due now."""
    spaces, now = Spaces(crawler), store.now()
    block = load(store, spaces.hosts, host, HostState).block

    def lift_block(state: HostState) -> None:
        state.block = after_resume(state.block, accept, now)

    def lift_pause(pace: Pace) -> None:
        pace.paused_until, pace.routes = 0.0, {}

    def ask_again(robots: RobotsFile) -> None:
        robots.retry_at = 0.0

    def tell_workers(commands: Commands) -> None:
        recent = {name: command for name, command in commands.resumed.items() if command[0] > now - 3600}
        commands.resumed = recent | {host: (now, accept)}

    _edit(store, spaces.hosts, [host], HostState, lift_block)
    _edit(store, PACE, [host], Pace, lift_pause)
    _edit(store, ROBOTS, [f"http://{host}", f"https://{host}"], RobotsFile, ask_again)
    _edit(store, spaces.notes, [COMMANDS], Commands, tell_workers, create=True)
    tiers = load(store, spaces.notes, RUN_SETTINGS, RunSettings).tiers or (0.0,)
    return requeue_held(store, crawler, host, max(block.until if block else 0.0, now) + tiers[0])


def recrawl(store: Store, crawler: str, pages: Iterable[Entry], *, deliver: bool) -> int:
    def patch_of(entry: Entry) -> dict[str, bool]:
        return {"redeliver": True} if deliver and entry.page.is_indexed else {}

    return make_due(store, crawler, (entry for entry in pages if entry.lane is Lane.REFRESH), patch_of)


def forget(store: Store, crawler: str, pages: Iterable[Entry]) -> tuple[int, int]:
    """Returns how many pages were removed, and how many of those were indexed."""
    spaces, remaining, removed, indexed = Spaces(crawler), iter(pages), 0, 0
    while step := list(islice(remaining, STEP)):
        batch = Batch(removals=[entry.ref for entry in step])
        for entry in step:
            batch.records |= {(space, entry.name): None for space in spaces.of_a_page}
            batch.records |= {(spaces.content, key): None for key in entry.fingerprint_keys}
            if entry.page.is_indexed:
                batch.changes.append(
                    pack(gone(entry.page.url, 0, "forgotten: `forget` removed it", "", store.now()))
                )
                batch.records[spaces.documents, entry.name] = batch.changes[-1]
                batch.records[spaces.undelivered, entry.name] = FORGOTTEN
        alternates = b"\n".join(store.get(spaces.alternates, [entry.name for entry in step]).values())
        for other in store.find(
            crawler, [split_name(name) for name in alternates.decode().splitlines()]
        ).values():
            if other.page.state is PageState.DUPLICATE and other.lane is Lane.REFRESH:
                batch.moves[other.ref] = place_when_due(other)
        store.commit(crawler, None, batch)
        removed, indexed = removed + len(step), indexed + len(batch.changes)

    def tell_workers(commands: Commands) -> None:
        commands.forgotten_at = store.now()

    _edit(store, spaces.notes, [COMMANDS], Commands, tell_workers, create=True)
    return removed, indexed


def _edit(
    store: Store,
    space: str,
    keys: list[str],
    kind: type[T],
    change: Callable[[T], None],
    *,
    create: bool = False,
) -> None:
    def apply(found: Mapping[str, bytes], now: float) -> dict[str, bytes]:
        records = {
            key: msgspec.json.decode(found.get(key, b"{}"), type=kind) for key in (keys if create else found)
        }
        for record in records.values():
            change(record)
        return {key: msgspec.json.encode(record) for key, record in records.items()}

    store.update(space, keys, apply)
