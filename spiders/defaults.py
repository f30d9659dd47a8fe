"""The Scrapy settings that suit the site spider. A project's own always win."""

from typing import Any

from scrapy.settings import BaseSettings

VALUES = {
    "GOOGLEBOTLIKE_INCREMENTAL": True,
    "GOOGLEBOTLIKE_CACHE_TTL": 3600,
    "GOOGLEBOTLIKE_PRUNE": True,
    "DOWNLOADER_MIDDLEWARE_RESPONSE_EXCEPTIONS": True,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    "FEED_EXPORT_ENCODING": "utf-8",
    "REMOTE_CONTROL_ENABLED": False,
    "RETRY_GIVE_UP_LOG_LEVEL": "INFO",
    "TELNETCONSOLE_ENABLED": False,
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
}
COMPONENTS: dict[str, dict[str, Any]] = {
    "ADDONS": {"googlebotlike.Addon": 0},
    "DOWNLOAD_HANDLERS": dict.fromkeys(("http", "https"), "googlebotlike.download_handler.DownloadHandler"),
    "DOWNLOADER_MIDDLEWARES": {
        "googlebotlike.middlewares.guard.AddressGuardMiddleware": 60,
        "googlebotlike.middlewares.seed_secrets.SeedSecretsMiddleware": 585,
    },
    "ITEM_PIPELINES": {"googlebotlike.pipelines.search.SearchIndexPipeline": 900},
    "FEED_EXPORTERS": {
        **dict.fromkeys(
            ("jsonl", "jsonlines", "jl"), "googlebotlike.extensions.exporters.FastJsonLinesExporter"
        ),
        "csv": "googlebotlike.extensions.exporters.SpreadsheetSafeCsvExporter",
        "xml": "googlebotlike.extensions.exporters.WellFormedXmlExporter",
    },
}
CREDENTIAL_MIDDLEWARES = {
    "googlebotlike.middlewares.credentials.LoginMiddleware": 575,  # between soft 404s (570) and decompression (590)
    "googlebotlike.middlewares.credentials.CredentialsMiddleware": 820,  # just before the cache (830)
}
_UNUSED_EXTENSIONS = {  # slow to import
    "REMOTE_CONTROL_ENABLED": "remote_control.RemoteControl",
    "TELNETCONSOLE_ENABLED": "telnet.TelnetConsole",
}


def apply_defaults(settings: BaseSettings, *, with_credentials: bool) -> None:
    settings.setdict(VALUES, priority="addon")
    for name, components in COMPONENTS.items():
        settings[name].update({key: value for key, value in components.items() if key not in settings[name]})
    for name, position in CREDENTIAL_MIDDLEWARES.items() if with_credentials else ():
        settings["DOWNLOADER_MIDDLEWARES"].setdefault(name, position)
    for switch, extension in _UNUSED_EXTENSIONS.items():
        if not settings.getbool(switch):
            settings["EXTENSIONS_BASE"].pop(f"scrapy.extensions.{extension}", None)
