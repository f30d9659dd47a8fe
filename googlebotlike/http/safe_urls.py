"""Remembers w3lib's answers for URLs, since a site repeats its links on every page."""

import re
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TypeVar

from w3lib.url import safe_url_string

MAX_REMEMBERED = 16384
LONGEST_REMEMBERED = 1000  # characters

_NEEDS_NO_ESCAPE = re.compile(r"[\w.-]+", re.ASCII).fullmatch
_ANY_FRAGMENT = "#_"
Context = TypeVar("Context")


def remembered(rewrite: Callable[[str, Context], str]) -> Callable[[str, Context], str]:
    """For a pure function of a URL. Links to all the sections of one page share an answer."""
    cached: Callable[[str, Context], str] = lru_cache(MAX_REMEMBERED)(rewrite)

    @wraps(cached, assigned=("cache_info", "cache_clear"))
    def recall(url: str, context: Context) -> str:
        if len(url) > LONGEST_REMEMBERED:
            return rewrite(url, context)
        if "#" in url:
            address, _, fragment = url.partition("#")
            if _NEEDS_NO_ESCAPE(fragment):
                model = cached(address + _ANY_FRAGMENT, context)
                if model.endswith(_ANY_FRAGMENT):
                    return model[:-1] + fragment
        return cached(url, context)

    return recall


safe_url = remembered(safe_url_string)
