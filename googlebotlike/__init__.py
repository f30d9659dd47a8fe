"""A Scrapy add-on, and a crawler on top of it, that crawls as Googlebot is documented to."""

import os
from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

from googlebotlike.version import __version__

# In the checkout this folder hides the installed package, which holds the three mapped folders.
__path__ = extend_path(__path__, __name__)
# Scrapyd puts a deployed egg behind an installed copy, though the egg is what should run.
__path__ = sorted(__path__, key=lambda folder: not folder.endswith(f".egg{os.sep}{__name__}"))
__all__ = ["Addon", "CrawlError", "__version__", "acrawl", "crawl"]

if TYPE_CHECKING:
    from googlebotlike.addon import Addon
    from googlebotlike.api.client import acrawl, crawl
    from googlebotlike.errors import CrawlError

_HOMES = {"Addon": "addon", "CrawlError": "errors", "acrawl": "api.client", "crawl": "api.client"}


def __getattr__(name: str) -> Any:
    # Importing Scrapy takes half a second, which most commands do not need to pay.
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
