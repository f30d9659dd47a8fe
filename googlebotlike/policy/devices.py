"""Which pages desktop revisits, and how what it is shown differs from what mobile was."""

from dataclasses import dataclass

from googlebotlike.page.difference import Version, compare
from googlebotlike.page.model import Analysis
from googlebotlike.urls import locate
from googlebotlike.wording import counted

ONE_IN = 20


@dataclass(frozen=True, slots=True)
class View:
    """What one device got for a URL."""

    status: int
    redirect: str | None = None
    page: Analysis | None = None
    truncated: bool = False


def is_sampled(key: int, *, is_seed: bool) -> bool:
    """A key is a hash of the URL, so every run and every worker chooses the same pages."""
    return is_seed or key % ONE_IN == 0


def same_place(one: str | None, other: str | None) -> bool:
    return one == other or bool(one and other and locate(one).key == locate(other).key)


def differences(mobile: View, desktop: View) -> list[str]:
    """Plain sentences; none if the two are alike."""
    if not same_place(mobile.redirect, desktop.redirect):
        return [f"Mobile {_answer(mobile)}, but desktop {_answer(desktop)}."]
    if mobile.redirect:
        return []
    found = []
    if mobile.status != desktop.status:
        found.append(f"Mobile {_answer(mobile)}, but desktop {_answer(desktop)}.")
    if mobile.page and desktop.page:
        found += _instructions(mobile.page, desktop.page)
        # Two cuts of one page need not end at the same word.
        if not (mobile.truncated or desktop.truncated):
            found += _content(mobile.page, desktop.page)
            found += _own_links("mobile", mobile.page, desktop.page)
            found += _own_links("desktop", desktop.page, mobile.page)
    elif not found:
        found.append("Only mobile gets a page that can be read.")
    return found


def _answer(view: View) -> str:
    return f"is redirected to {view.redirect}" if view.redirect else f"gets HTTP {view.status}"


def _instructions(mobile: Analysis, desktop: Analysis) -> list[str]:
    def contrast(subject: str, on_mobile: str | None, on_desktop: str | None) -> str:
        return f"{subject}: {on_mobile or 'none'} on mobile, but {on_desktop or 'none'} on desktop."

    found = []
    if mobile.directives.words != desktop.directives.words:
        found.append(contrast("Directives", mobile.directives.words, desktop.directives.words))
    elif mobile.directives != desktop.directives:
        found.append("The unavailable_after dates differ.")
    if not same_place(mobile.canonical, desktop.canonical):
        found.append(contrast("Canonical", mobile.canonical, desktop.canonical))
    return found


def _content(mobile: Analysis, desktop: Analysis) -> list[str]:
    changes = (
        compare(Version(mobile.title, ""), Version(desktop.title, "")).change,
        compare(Version("", mobile.text), Version("", desktop.text)).change,
    )
    return [f"From mobile to desktop, {change}." for change in changes if change]


def _own_links(device: str, page: Analysis, other: Analysis) -> list[str]:
    shared = {link.key for link in other.links}
    own = [link.url for link in page.links if link.key not in shared]
    if not own:
        return []
    return [f"Only {device} has {counted(len(own), 'link')}, {'such as' if own[1:] else 'to'} {own[0]}"]
