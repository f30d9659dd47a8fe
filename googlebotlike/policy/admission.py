"""The priority threshold: which new URLs may be fetched at all.

The frontier asks before it takes a URL from the store. `export --all` and `inspect` ask for the reason.
"""


def refusal(priority: float, threshold: float, floor: float | None) -> str | None:
    """Why a URL that was never fetched must wait, if it must.

    `threshold` is the priority of the last URL that the host's budget can serve, or 0 while all fit.
    """
    if floor is not None and priority < floor:
        return f"its priority {priority:.3g} is under MIN_PRIORITY={floor:g}"
    if threshold and priority < threshold - 1e-12:
        return f"its priority {priority:.3g} is under the host's threshold {threshold:.3g}"
    return None
