"""Real DokuWiki, MediaWiki and WordPress, from Debian's packages, on loopback.

    apps.prepare()  # first of all: it restarts the program where only loopback exists
    with apps.MediaWiki() as wiki:
        wiki.edit(wiki.titles()[0], "Other words.")
        print(wiki.url, wiki.pages(), wiki.requests())

Each `with` gets its own copy of a filled application.
"""

from .base import App, TruePage
from .dokuwiki import DokuWiki
from .machine import prepare
from .mediawiki import MediaWiki
from .wordpress import WordPress

ALL: dict[str, type[App]] = {app.name: app for app in (DokuWiki, MediaWiki, WordPress)}

__all__ = ["ALL", "App", "DokuWiki", "MediaWiki", "TruePage", "WordPress", "prepare"]
