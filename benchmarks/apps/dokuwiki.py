"""DokuWiki: 40 pages in four namespaces, each with two revisions. It is edited over XML-RPC."""

import hashlib
import shutil
from xmlrpc.client import ServerProxy

from . import texts
from .base import App, TruePage

_NAMESPACES = ("guides", "places", "projects", "reference")
_FOLDERS = "attic cache index locks log media media_attic media_meta meta pages tmp".split()
_SETTINGS = """<?php
$conf['title'] = 'Valley Handbook';
$conf['savedir'] = getenv('APP_FOLDER') . '/data';
$conf['useacl'] = 1;
$conf['superuser'] = '@admin';
$conf['remote'] = 1;
$conf['remoteuser'] = '@admin';
$conf['updatecheck'] = 0;
$conf['dnslookups'] = 0;
$conf['indexdelay'] = 0;  // by default, a page is noindex for five days after each edit
"""


class DokuWiki(App):
    """When private, it lets in `user` with `password`: by Basic authentication, or by the form at
    `login_url`, whose fields are `u` and `p`."""

    name = "dokuwiki"
    default_address = "127.0.1.1"
    root = "/usr/share/dokuwiki"
    router = "define('DOKU_CONF', getenv('APP_FOLDER') . '/conf/'); return false;"

    user, password = "reader", "a-reader-password"

    @property
    def login_url(self) -> str:
        return f"{self.origin}/doku.php?id=start&do=login"

    def make_private(self, private: bool = True) -> None:
        (self.folder / "conf/acl.auth.php").write_text(f"*\t@ALL\t{int(not private)}\n*\t@user\t1\n")

    def expire_sessions(self) -> None:
        """Log everyone out. The cookie alone would log a user in again, so its key goes too."""
        for path in [*(self.folder / "sessions").iterdir(), *self.folder.glob("data/meta/_htcookiesalt*")]:
            path.unlink()

    def expire_password(self) -> None:
        self._write_users("no longer " + self.password)
        self.expire_sessions()

    def restore_password(self) -> None:
        self._write_users(self.password)

    def pages(self) -> dict[str, TruePage]:
        stored = self._stored()
        home = {self.url: stored.pop("start")}
        return home | {f"{self.origin}/doku.php?id={name}": page for name, page in stored.items()}

    def add(self, title: str, text: str) -> None:
        name = _name("guides", title)
        self._put(name, f"====== {title} ======\n\n{text}\n")
        self._put("guides:start", self._stored()["guides:start"].source + f"  * [[{name}|{title}]]\n")

    def edit(self, title: str, text: str) -> None:
        name, page = self._find(title)
        self._put(name, f"{page.source}\n{text}\n")

    def delete(self, title: str) -> None:
        self._put(self._find(title)[0], "")

    def rename(self, title: str, new_title: str) -> None:
        """DokuWiki has no move, so its users copy the page, delete it, and mend the links."""
        name, page = self._find(title)
        new_name = _name(name.partition(":")[0], new_title)
        self._put(new_name, page.source.replace(title, new_title))
        self._put(name, "")
        for other, (_, source) in self._stored().items():
            if f"[[{name}|" in source:
                self._put(other, source.replace(f"[[{name}|{title}", f"[[{new_name}|{new_title}"))

    def _install(self) -> None:
        for name in _FOLDERS:
            (self.folder / "data" / name).mkdir(parents=True)
        (self.folder / "conf").mkdir()
        (self.folder / "conf/local.php").write_text(_SETTINGS)
        for name in ("plugins.php", "plugins.required.php", "manifest.json"):
            shutil.copy(f"/etc/dokuwiki/{name}", self.folder / "conf")
        self.restore_password()
        self.make_private(False)

    def _fill(self) -> None:
        names = {_name(_NAMESPACES[at % 4], title): title for at, title in enumerate(texts.titles(40))}
        links = [f"[[{name}|{title}]]" for name, title in names.items()]
        for at, (name, title) in enumerate(names.items()):
            source = (
                f"====== {title} ======\n\n{texts.paragraph(name, 1)}\n\n"
                f"===== Details =====\n\n{texts.paragraph(name, 2)}\n\n"
                f"^ Item ^ Count ^\n| Rooms | {at + 3} |\n| Doors | {2 * at + 5} |\n\n"
                f"See {links[at - 1]}, {links[at - 7]} and [[wanted:{at % 5}|a page yet to be written]].\n"
            )
            self._put(name, source)
            self._put(name, f"{source}\n{texts.paragraph(name, 3)}\n")
        for space in _NAMESPACES:
            listed = "".join(f"  * {link}\n" for link in links if link.startswith(f"[[{space}:"))
            self._put(
                f"{space}:start", f"====== {space.title()} ======\n\n{texts.paragraph(space)}\n\n{listed}"
            )
        listed = "".join(f"  * [[{space}:start|{space.title()}]]\n" for space in _NAMESPACES)
        self._put("start", f"====== Valley Handbook ======\n\n{texts.paragraph('start')}\n\n{listed}")

    def _stored(self) -> dict[str, TruePage]:
        folder = self.folder / "data/pages"
        sources = {
            ":".join(p.relative_to(folder).with_suffix("").parts): p.read_text()
            for p in folder.rglob("*.txt")
        }
        return {name: TruePage(text.partition("\n")[0].strip("= "), text) for name, text in sources.items()}

    def _find(self, title: str) -> tuple[str, TruePage]:
        return next((name, page) for name, page in self._stored().items() if page.title == title)

    def _put(self, name: str, source: str) -> None:
        with ServerProxy(f"http://admin:admin@{self.address}/lib/exe/xmlrpc.php") as api:
            api.wiki.putPage(name, source, {"sum": "Edited" if source else "Deleted"})

    def _write_users(self, password: str) -> None:
        users = [("admin", "admin", "admin,user"), (self.user, password, "user")]
        lines = (
            f"{user}:{hashlib.md5(secret.encode()).hexdigest()}:{user.title()}:{user}@wiki.invalid:{groups}\n"
            for user, secret, groups in users
        )
        (self.folder / "conf/users.auth.php").write_text("".join(lines))


def _name(namespace: str, title: str) -> str:
    return f"{namespace}:{title.lower().replace(' ', '_')}"
