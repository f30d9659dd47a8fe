"""When one of several proxies to a host is paused on its own."""

from msgspec import Struct

FAILING_AFTER = 3
LONGEST_BACKOFF = 3600.0
MOST_ROUTES = 200  # for one host; the oldest is forgotten


class Route(Struct, array_like=True):
    """Kept only from a failure until the next good answer."""

    streak: int = 0
    last_url: int = 0
    paused_until: float = 0.0
    cause: str = ""


def note_failure(
    routes: dict[str, Route], name: str, url: int, detail: str, wait: float, now: float
) -> Route:
    """`wait` is what the answer asked for, if anything."""
    route = routes[name] = routes.pop(name, Route())
    if len(routes) > MOST_ROUTES:
        del routes[next(iter(routes))]
    # One page that fails again says nothing of the route, nor does what was under way when it was paused.
    if url != route.last_url and route.paused_until <= now:
        route.streak, route.last_url = route.streak + 1, url
        backoff = min(2.0 ** min(route.streak - FAILING_AFTER, 20), LONGEST_BACKOFF)
        if route.streak >= FAILING_AFTER and backoff > wait:
            wait, detail = backoff, f"{route.streak} failures in a row, last {detail}"
    if wait and now + wait > route.paused_until:
        route.paused_until, route.cause = now + wait, detail
    return route
