"""Secret parameters in the URLs that a user gives. They exist in memory and on the wire, and nowhere between.

The crawl knows such a URL with REDACTED for the value. The value is put back as a request is sent, and
taken out again wherever an answer repeats it, as the links of a paginated list do.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from googlebotlike.policy.secrets import REDACTED, without_secrets
from googlebotlike.urls import locate

_SEPARATOR = re.compile(r"[?&;]")


class SeedSecrets:
    def __init__(self, urls: Iterable[str] = ()) -> None:
        located = (locate(url).url for url in urls if "=" in url and without_secrets(url) != url)
        hidden = {url: shown for url in located if (shown := without_secrets(url)) != url}
        # A value that is all that tells two seeds apart names a page, and opens no door.
        alike = Counter(hidden.values())
        self._hidden = {url: shown for url, shown in hidden.items() if alike[shown] == 1}
        self._real = {shown: url for url, shown in self._hidden.items()}
        self._without_tls = {_site_of(url) for url in self._hidden if url.startswith("http:")}
        values: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for url, shown in self._hidden.items():
            for real, redacted in zip(_SEPARATOR.split(url), _SEPARATOR.split(shown), strict=True):
                if real != redacted and not real.endswith("="):
                    values[_site_of(url), redacted].add(real)
        # A parameter with one value for a whole site is good for its other pages too.
        self._parameters: dict[str, dict[str, str]] = {}
        for (site, redacted), reals in values.items():
            if len(reals) == 1:
                self._parameters.setdefault(site, {})[redacted] = reals.pop()

    def __bool__(self) -> bool:
        return bool(self._hidden)

    def hide(self, url: str) -> str:
        """For one of the URLs that were given."""
        return self._hidden.get(locate(url).url, url) if "=" in url else url

    def reveal(self, url: str) -> str:
        if REDACTED not in url:
            return url
        if url in self._real:
            return self._real[url]
        parameters = self._parameters.get(_site_of(url), {})
        if url.startswith("http:") and _site_of(url) not in self._without_tls:
            return url
        return re.sub(r"(?<=[?&;])[^?&;#]+", lambda found: parameters.get(found[0], found[0]), url)

    def hide_in_answer(self, url: str, data: bytes) -> bytes:
        """A body or a header that came for a URL, without the secrets of that URL's site."""
        for redacted, real in self._parameters.get(_site_of(url), {}).items():
            whole_value = re.escape(real.encode()) + rb"(?![\w%~+/=-]|\.\w)"
            data = redacted.encode().join(re.split(whole_value, data))
        return data


def _site_of(url: str) -> str:
    """A redirect to https or to www. keeps the query."""
    return url.split("/", 3)[2].removeprefix("www.")
