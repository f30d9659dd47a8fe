"""Which of two pages with the same content stands for both."""

from collections.abc import Callable

from msgspec import Struct

from googlebotlike.urls import key_form


class Candidate(Struct, array_like=True):
    url: str
    key: int
    declared: str | None = None  # its rel=canonical
    redirected_to: bool = False  # a permanent redirect leads here
    borrowed: bool = False  # its content came through a temporary redirect from another URL
    in_sitemap: bool = False
    seed: bool = False


def prefer(current: Candidate, challenger: Candidate) -> tuple[bool, str]:
    """Whether the challenger should replace the current canonical, and why the winner wins.

    Every hint is a fact about one page alone, so pages fall into one order, and no set of them can
    replace each other in a circle, whatever their hints say.
    """
    for holds, reason in _HINTS:
        verdict = holds(challenger)
        if verdict != holds(current):
            return verdict, reason
    return False, "it was indexed first, and no hint favours the other"


def _defers(page: Candidate) -> bool:
    return page.declared is not None and key_form(page.declared) != key_form(page.url)


def _is_home(page: Candidate) -> bool:
    return page.url.split("/", 3)[3] == "" and not _defers(page)


_HINTS: list[tuple[Callable[[Candidate], bool], str]] = [
    (lambda page: not page.borrowed, "the other only redirects, for now, to this content"),
    (_is_home, "it is the home page"),
    (lambda page: page.redirected_to, "a permanent redirect leads to it"),
    (lambda page: not _defers(page), "the other page names a different URL as its canonical"),
    (lambda page: page.declared is not None and not _defers(page), "it names itself as canonical"),
    (lambda page: page.in_sitemap, "it is in a sitemap"),
    (lambda page: page.url.startswith("https:"), "HTTPS is preferred to HTTP"),
    (lambda page: "?" not in page.url, "it has no query"),
    (lambda page: page.seed, "it is a seed"),
]
