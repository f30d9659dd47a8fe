"""The Scrapy settings that suit the site spider. A project's own always win."""

import logging
from typing import Any

from scrapy import Spider
from scrapy.logformatter import LogFormatter
from scrapy.settings import BaseSettings

VALUES = {
    "GOOGLEBOTLIKE_INCREMENTAL": True,
    "GOOGLEBOTLIKE_CACHE_TTL": 3600,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    "FEED_EXPORT_ENCODING": "utf-8",
    "REMOTE_CONTROL_ENABLED": False,
    "RETRY_GIVE_UP_LOG_LEVEL": "INFO",
    "TELNETCONSOLE_ENABLED": False,
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
}
COMPONENTS: dict[str, dict[str, Any]] = {
    "ADDONS": {"googlebotlike.Addon": 0},
    "DOWNLOAD_HANDLERS": dict.fromkeys(("http", "https"), "googlebotlike.transport.handler.Transport"),
    "DOWNLOADER_MIDDLEWARES": {"googlebotlike.middlewares.guard.AddressGuardMiddleware": 60},
    "EXTENSIONS": {"googlebotlike.site.summary.Summary": 0, "googlebotlike.site.desktop.DesktopSampler": 0},
    "ITEM_PIPELINES": {"googlebotlike.pipelines.search.SearchIndexPipeline": 900},
    "FEED_EXPORTERS": {
        **dict.fromkeys(
            ("jsonl", "jsonlines", "jl"), "googlebotlike.extensions.exporters.FastJsonLinesExporter"
        ),
        "csv": "googlebotlike.extensions.exporters.SpreadsheetSafeCsvExporter",
    },
}
_OWN_COMPONENTS = ("DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "ITEM_PIPELINES", "EXTENSIONS")
_UNUSED_EXTENSIONS = {  # slow to import
    "REMOTE_CONTROL_ENABLED": "remote_control.RemoteControl",
    "TELNETCONSOLE_ENABLED": "telnet.TelnetConsole",
}
_IDLE_FOR_VISITS = (
    "cookies.CookiesMiddleware",
    "redirect.MetaRefreshMiddleware",
    "redirect.RedirectMiddleware",
    "uriuserinfo.UriUserInfoMiddleware",
)


class BriefLogFormatter(LogFormatter):
    """Scrapy builds two debug messages for each page, whatever the log level."""

    def crawled(self, *arguments: Any) -> Any:
        return None

    scraped = crawled  # type: ignore[assignment]


def apply_defaults(spider: Spider, settings: BaseSettings, *, makes_requests: bool) -> None:
    other_addons = [addon for addon in settings["ADDONS"] if "googlebotlike" not in str(addon)]
    plain = not (makes_requests or other_addons or any(settings[name] for name in _OWN_COMPONENTS))
    settings.setdict(VALUES, priority="addon")
    if settings["LOG_LEVEL"] not in ("DEBUG", logging.DEBUG) and not settings["LOG_LEVELS"]:
        settings.set("LOG_FORMATTER", BriefLogFormatter, "addon")
    for name, components in COMPONENTS.items():
        settings[name].update({key: value for key, value in components.items() if key not in settings[name]})
    for switch, extension in _UNUSED_EXTENSIONS.items():
        if not settings.getbool(switch):
            settings["EXTENSIONS_BASE"].pop(f"scrapy.extensions.{extension}", None)
    if plain:
        _leave_out_idle_parts(spider, settings)


def _leave_out_idle_parts(spider: Spider, settings: BaseSettings) -> None:
    """They do nothing for a visit, yet take a tenth of its time."""
    idle = [*_IDLE_FOR_VISITS]
    if not getattr(spider, "allowed_domains", None):
        idle.append("offsite.OffsiteMiddleware")
    if not (settings["HTTPAUTH_USER"] or settings["HTTPAUTH_PASS"]):
        idle.append("httpauth.HttpAuthMiddleware")
    # Scrapy imports a component that is merely set to None.
    for name in idle:
        settings["DOWNLOADER_MIDDLEWARES_BASE"].pop(f"scrapy.downloadermiddlewares.{name}", None)
    settings["SPIDER_MIDDLEWARES_BASE"].clear()
    settings["DOWNLOAD_HANDLERS_BASE"].clear()
