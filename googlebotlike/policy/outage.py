"""Tells an outage of our own network from the failure of a host."""

SERVERS_NEEDED = 3


class OutageWatch:
    """When several servers that were well fall silent, and none answers, the fault is ours."""

    def __init__(self) -> None:
        self._silent: set[str] = set()

    def answered(self) -> None:
        self._silent.clear()

    def is_ours(self, server: str, was_well: bool) -> bool:
        """Note that no connection could be made to a server."""
        if was_well and len(self._silent) < SERVERS_NEEDED:
            self._silent.add(server)
        return len(self._silent) >= SERVERS_NEEDED
