"""What the three applications share: a scratch folder, PHP's own web server, and a log of requests."""

import hashlib
import inspect
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

from filelock import FileLock

from . import machine, texts

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "googlebotlike-apps"

_LOG_REQUEST = """<?php
register_shutdown_function(fn() => file_put_contents(
    getenv('APP_FOLDER') . '/requests.log',
    "$_SERVER[REQUEST_METHOD] " . http_response_code() . " $_SERVER[REQUEST_URI]\\n",
    FILE_APPEND));
"""


class TruePage(NamedTuple):
    title: str
    source: str  # in the application's own markup

    @property
    def paragraphs(self) -> list[str]:
        """Those without markup, which any faithful copy of the page has word for word."""
        return re.findall(r"^[A-Z][A-Za-z0-9 .,]{20,}\.$", self.source, re.MULTILINE)


class Request(NamedTuple):
    status: int
    path: str


class App(ABC):
    """Pages are named by their titles. The first use fills the application, and later ones copy that."""

    name: ClassVar[str]  # also that of its Debian package
    default_address: ClassVar[str]
    root: ClassVar[str]
    router: ClassVar[str]  # PHP that runs before each request, and returns false to serve it as usual

    def __init__(self, address: str = "") -> None:
        self.address = address or self.default_address
        self.origin = f"http://{self.address}"
        self.url = f"{self.origin}/"

    @abstractmethod
    def pages(self) -> dict[str, TruePage]:
        """What the application's database holds, by URL."""

    @abstractmethod
    def add(self, title: str, text: str) -> None:
        """Publish a page, where a visitor can find it."""

    @abstractmethod
    def edit(self, title: str, text: str) -> None:
        """Add a paragraph to a page."""

    @abstractmethod
    def delete(self, title: str) -> None: ...

    @abstractmethod
    def rename(self, title: str, new_title: str) -> None:
        """Give a page another title and URL."""

    @abstractmethod
    def _install(self) -> None: ...

    @abstractmethod
    def _fill(self) -> None: ...

    def _start(self) -> None:
        (self.folder / "router.php").write_text(_LOG_REQUEST + self.router)
        (self.folder / "requests.log").write_text("")
        self._spawn(*self._php(), "-S", f"{self.address}:80", "-t", self.root, self.folder / "router.php")
        self._wait_for(lambda: socket.create_connection((self.address, 80)).close())

    def settle(self) -> None:  # noqa: B027
        """Finish the background work that changes leave, such as refreshing the pages that link to them."""

    def titles(self) -> list[str]:
        """Those of the ordinary pages: no home page, index or sample."""
        made_up = set(texts.titles(100))
        return sorted(page.title for page in self.pages().values() if page.title in made_up)

    def requests(self) -> list[Request]:
        """The GET requests since the last call."""
        log = self.folder / "requests.log"
        lines = [line.split(" ", 2) for line in log.read_text().splitlines()]
        log.write_text("")
        return [Request(int(status), path) for method, status, path in lines if method == "GET"]

    def __enter__(self) -> Self:
        if not machine.is_isolated():
            raise RuntimeError("These applications name real hosts: call apps.prepare() first.")
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=f"{self.name}-")))
            self._servers = stack.enter_context(ExitStack())
            self._copy_filled()
            self._start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *details: object) -> None:
        self._stack.close()

    def _copy_filled(self) -> None:
        recipe = inspect.getsource(inspect.getmodule(type(self))) + inspect.getsource(texts)
        version = hashlib.sha256((recipe + machine.version_of(self.name)).encode()).hexdigest()[:12]
        filled = CACHE / f"{self.name}-{version}"
        CACHE.mkdir(parents=True, exist_ok=True)
        with FileLock(CACHE / f"{self.name}.lock"):
            if filled.exists():
                shutil.copytree(filled, self.folder, symlinks=True, dirs_exist_ok=True)
                return
            with self._servers:
                self._install()
                self._start()
                self._fill()
            partial = shutil.copytree(self.folder, tempfile.mkdtemp(dir=CACHE), True, dirs_exist_ok=True)
            Path(partial).rename(filled)

    def _php(self) -> list[str]:
        (self.folder / "sessions").mkdir(exist_ok=True)
        options = {
            "opcache.enable_cli": 1,
            "apc.enable_cli": 1,
            "allow_url_fopen": 0,
            "sendmail_path": "/bin/true",
            "session.save_path": self.folder / "sessions",
        }
        return ["php", *(f"-d{name}={value}" for name, value in options.items())]

    @property
    def _environment(self) -> dict[str, str]:
        return {"PATH": os.environ["PATH"], "APP_FOLDER": str(self.folder), "APP_ORIGIN": self.origin}

    def _run(self, *command: str | Path) -> str:
        done = subprocess.run(command, env=self._environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{self.name}: {command[0]} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def _spawn(self, *command: str | Path) -> None:
        # setpriv ends the server even if this process is killed.
        with (self.folder / "servers.log").open("ab") as log:
            server = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *command], env=self._environment, stdout=log, stderr=log
            )
        self._servers.callback(server.wait)
        self._servers.callback(server.terminate)

    def _wait_for(self, attempt: Callable[[], object]) -> None:
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            try:
                attempt()
                return
            except (OSError, RuntimeError):
                time.sleep(0.1)
        raise RuntimeError(f"{self.name} did not start:\n{(self.folder / 'servers.log').read_text()}")
