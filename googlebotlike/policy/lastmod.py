"""Whether a host's sitemap dates can be believed, and what they then do to a visit."""

from msgspec import Struct

LISTING_WEEK = 7 * 86400.0  # a page that no sitemap has listed for two of these has left them
MEMORY = 0.98
LONGEST_DELAY_TIERS = 4


class Honesty(Struct, omit_defaults=True):
    """What revisits found, by what the sitemap had said."""

    true_alarms: float = 0.0
    false_alarms: float = 0.0
    true_silences: float = 0.0
    missed_changes: float = 0.0


def check_claim(honesty: Honesty, moved: bool, changed: bool) -> None:
    if moved:
        honesty.true_alarms = honesty.true_alarms * MEMORY + changed
        honesty.false_alarms = honesty.false_alarms * MEMORY + (not changed)
    else:
        honesty.true_silences = honesty.true_silences * MEMORY + (not changed)
        honesty.missed_changes = honesty.missed_changes * MEMORY + changed


def revised_due(
    honesty: Honesty, moved: bool, *, fetched_at: float, tier: float, due: float, next_read: float, now: float
) -> tuple[float, str] | None:
    """A page's new time and the reason, after its sitemap was read."""
    if moved:
        believed = honesty.false_alarms < 2 + honesty.true_alarms
        return (now, "its sitemap date moved") if believed and due > now else None
    proven = honesty.true_alarms + honesty.true_silences >= 4 and honesty.missed_changes < 0.5
    # The delay is bounded, so the dates keep being checked.
    later = min(next_read + tier / 2, fetched_at + LONGEST_DELAY_TIERS * tier)
    return (later, "its sitemap date has not moved") if proven and later > due else None
