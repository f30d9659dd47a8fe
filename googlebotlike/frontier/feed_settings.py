"""Chooses the mode of each feed whose user named none, so that a run does not wipe out the one before."""

from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import urlparse

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, Settings
from scrapy.utils.misc import load_object
from w3lib.url import file_uri_to_path

from googlebotlike.config import read_config
from googlebotlike.errors import UserError
from googlebotlike.urls import redact

JSON_LINES = ("jsonlines", "jsonl", "jl")
CSV_EXPORTER = "googlebotlike.extensions.exporters.AppendingCsvExporter"


def local_path(uri: str | Path) -> Path | None:
    uri = str(uri)
    scheme = urlparse(uri).scheme
    if scheme == "file":
        return Path(file_uri_to_path(uri))
    return Path(uri) if not scheme or PureWindowsPath(uri).drive else None


def append_to_feeds(settings: Settings) -> None:
    """`-o` appends, even in a project whose FEED_MODE would refuse a second run.

    Remote storages overwrite by default. That suits a spider that emits everything on each run,
    so only an incremental one is kept from it.
    """
    incremental = read_config(settings).incremental
    if incremental:
        settings["FEED_EXPORTERS"].setdefault("csv", CSV_EXPORTER, "addon")
    feeds: BaseSettings = settings["FEEDS"]
    for uri in list(feeds):
        options: dict[str, Any] = dict(feeds[uri])
        priority = feeds.getpriority(uri) or 0
        from_command_line = (
            priority >= SETTINGS_PRIORITIES["cmdline"] > (settings.getpriority("FEED_MODE") or 0)
        )
        if "mode" in options or "overwrite" in options or (settings["FEED_MODE"] and not from_command_line):
            continue
        if not local_path(uri) and uri != "stdout:":
            if not incremental or "%(time)" in uri or "%(batch_time)" in uri:
                continue
            _require_appendable(uri, options, settings)
        feeds.set(uri, options | {"mode": "append"}, priority)


def _require_appendable(uri: str, options: dict[str, Any], settings: Settings) -> None:
    scheme = urlparse(uri).scheme
    if not (storage := settings.getwithbase("FEED_STORAGES").get(scheme)):
        return  # Scrapy refuses it
    if "append" not in getattr(load_object(storage), "supported_modes", ()):
        obstacle = f"{scheme}:// cannot be appended to"
    elif options.get("format", Path(uri).suffix.removeprefix(".")) not in JSON_LINES:
        obstacle = "only JSON Lines can be appended to a remote file"
    else:
        return
    raise UserError(
        f"Each run would replace the items of the last in the feed {redact(uri)}: {obstacle}. "
        'Put %(time)s in its name, or ask for that with -O or the feed option "mode": "overwrite".'
    )
