"""MediaWiki on SQLite: 75 articles of three revisions each, five categories and ten redirects.

It is edited through api.php.
"""

import json
import sqlite3
from contextlib import closing
from typing import Any
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from . import texts
from .base import App, TruePage

_PASSWORD = "an-admin-password"
_CATEGORIES = ("Buildings", "History", "Nature", "Trade", "Transport")
_SETTINGS = """
$wgServer = getenv('APP_ORIGIN');
$wgSQLiteDataDir = getenv('APP_FOLDER') . '/data';
$wgCacheDirectory = getenv('APP_FOLDER') . '/cache';
$wgUploadDirectory = getenv('APP_FOLDER') . '/images';
$wgLocalisationCacheConf = ['class' => LocalisationCache::class, 'store' => 'array'] + $wgLocalisationCacheConf;
$wgJobRunRate = 0;
$wgMainCacheType = CACHE_ACCEL;
$wgPingback = $wgUseInstantCommons = $wgEnableEmail = false;
"""
_ARTICLES = """
    SELECT page_title, old_text FROM page
    JOIN slots ON slot_revision_id = page_latest JOIN content ON content_id = slot_content_id
    JOIN text ON 'tt:' || old_id = content_address
    WHERE page_namespace = 0 AND NOT page_is_redirect"""


class MediaWiki(App):
    name = "mediawiki"
    default_address = "127.0.1.2"
    root = "/usr/share/mediawiki"
    router = "define('MW_CONFIG_FILE', getenv('APP_FOLDER') . '/LocalSettings.php'); return false;"

    def pages(self) -> dict[str, TruePage]:
        with closing(sqlite3.connect(self.folder / "data/wiki.sqlite")) as database:
            database.text_factory = bytes
            rows = [(name.decode(), text.decode()) for name, text in database.execute(_ARTICLES)]
        return {
            f"{self.origin}/index.php/{name}": TruePage(name.replace("_", " "), text) for name, text in rows
        }

    def add(self, title: str, text: str) -> None:
        self._change("edit", title=title, text=text)
        self._change("edit", title="Main Page", appendtext=f"\n* [[{title}]]")

    def edit(self, title: str, text: str) -> None:
        self._change("edit", title=title, appendtext=f"\n\n{text}")

    def delete(self, title: str) -> None:
        self._change("delete", title=title)

    def rename(self, title: str, new_title: str) -> None:
        """The old title stays, as a redirect."""
        self._change("move", to=new_title, **{"from": title})

    def _install(self) -> None:
        options = {
            "dbtype": "sqlite",
            "dbname": "wiki",
            "dbpath": self.folder / "data",
            "confpath": self.folder,
            "server": self.origin,
            "scriptpath": "",
            "skins": "Vector",
            "pass": _PASSWORD,
        }
        arguments = (f"--{name}={value}" for name, value in options.items())
        self._run(*self._php(), f"{self.root}/maintenance/install.php", *arguments, "Valley Wiki", "Admin")
        settings = self.folder / "LocalSettings.php"
        movable = settings.read_text().replace(f"'{self.folder}", "getenv('APP_FOLDER') . '")
        settings.write_text(movable.replace(f'"{self.folder}', "getenv('APP_FOLDER') . \"") + _SETTINGS)

    def _start(self) -> None:
        super()._start()
        self._opener, self._token = build_opener(ProxyHandler({}), HTTPCookieProcessor()), ""

    def _fill(self) -> None:
        titles = texts.titles(75)
        aliases = {f"Old {title}": title for title in titles[::8]}
        for at, title in enumerate(titles):
            alias = f" It lies near [[Old {titles[at - 3]}]]." if f"Old {titles[at - 3]}" in aliases else ""
            source = (
                f"{texts.paragraph(title, 1)}\n\n== History ==\n{texts.paragraph(title, 2)}\n\n"
                f"See [[{titles[at - 1]}]], [[{titles[at - 11]}]] and [[Unwritten {at % 6}]].{alias}\n\n"
                f"[[Category:{_CATEGORIES[at % 5]}]]"
            )
            self._change("edit", title=title, text=source)
        for heading in ("Use", "Today"):
            for title in titles:
                self.edit(title, f"== {heading} ==\n{texts.paragraph(title, heading)}")
        for alias, title in aliases.items():
            self._change("edit", title=alias, text=f"#REDIRECT [[{title}]]")
        for category in _CATEGORIES:
            self._change("edit", title=f"Category:{category}", text=texts.paragraph(category, sentences=1))
        listed = [*titles[::10], *(f":Category:{category}" for category in _CATEGORIES)]
        source = texts.paragraph("main") + "\n" + "".join(f"\n* [[{title}]]" for title in listed)
        self._change("edit", title="Main Page", text=source)
        self.settle()

    def settle(self) -> None:
        settings = self.folder / "LocalSettings.php"
        self._run(*self._php(), f"{self.root}/maintenance/runJobs.php", f"--conf={settings}")

    def _change(self, action: str, **fields: str) -> None:
        if not self._token:
            token = self._call("query", meta="tokens", type="login")["tokens"]["logintoken"]
            self._call("login", lgname="Admin", lgpassword=_PASSWORD, lgtoken=token)
            self._token = self._call("query", meta="tokens")["tokens"]["csrftoken"]
        self._call(action, **fields, token=self._token, **{"assert": "user"})

    def _call(self, action: str, **fields: str) -> Any:
        form = urlencode({"action": action, "format": "json", **fields}).encode()
        with self._opener.open(f"{self.origin}/api.php", form) as response:
            answer = json.load(response)
        if "error" in answer:
            raise RuntimeError(f"{self.name}: {answer['error']}")
        return answer[action]
