"""The seeds of a run. There may be millions, so each is located only when it is asked for."""

from collections.abc import Sequence
from functools import cached_property
from typing import overload

from googlebotlike.policy.seed_secrets import SeedSecrets
from googlebotlike.urls import Target, locate


class SeedList(Sequence[Target]):
    def __init__(self, urls: list[str], secrets: SeedSecrets) -> None:
        """Each URL is as seed_url gives it."""
        self._urls = [secrets.hide(url) for url in urls] if secrets else urls
        self.hosts = {host.rpartition("@")[2] for host in {url.split("/", 3)[2] for url in urls}}

    def __len__(self) -> int:
        return len(self._urls)

    @overload
    def __getitem__(self, index: int) -> Target: ...
    @overload
    def __getitem__(self, index: slice) -> list[Target]: ...
    def __getitem__(self, index: int | slice) -> Target | list[Target]:
        return [*map(locate, self._urls[index])] if isinstance(index, slice) else locate(self._urls[index])

    def has(self, url: str, key: int) -> bool:
        return url in self._spellings or key in self._keys

    @cached_property
    def _spellings(self) -> set[str]:
        return set(self._urls)

    @cached_property
    def _keys(self) -> set[int]:
        return {seed.key for seed in self}
