"""Tells a host that shuts us out from pages that really went away."""

from msgspec import Struct

WITNESSES = 9
CONFIRMED_AFTER_DAYS = 3


class Block(Struct):
    since: float
    until: float
    reason: str
    confirmed: bool = False
    well: int = 0  # pages that have answered as before since it was last seen


def keep_witness(witnesses: dict[int, str], key: int, url: str) -> None:
    """Keys are hashes, so the pages with the lowest are a fair sample."""
    witnesses[key] = url
    if len(witnesses) > WITNESSES:
        del witnesses[max(witnesses)]


def is_block(turned: int, well: int, unheard: int) -> bool | None:
    """The verdict of the witnesses, or None while those not yet heard could change it."""
    if well >= 2 and well >= 2 * turned:
        return False
    if turned >= 3 and turned > well + unheard:
        return True
    if unheard:
        return None
    return turned >= 2 and not well


def after_block_seen(block: Block | None, reason: str, day: float, now: float) -> Block:
    """Pause for as long as the block has lasted, from an hour to half a day."""
    since = block.since if block else now
    if now - since >= CONFIRMED_AFTER_DAYS * day:
        return Block(since, now, reason, confirmed=True)
    return Block(since, now + min(max(now - since, day / 24), day / 2), reason)
