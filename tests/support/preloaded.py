"""Starts our commands by forking a process that has imported Scrapy, which is most of what a short crawl costs."""

import io
import multiprocessing
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from scrapy.settings import default_settings

ENTRY_POINTS = {"googlebotlike": "googlebotlike.cli.main:main", "scrapy": "scrapy.cmdline:execute"}
_OURS = "addon scheduler download_handler spiders cli.main cli.crawl cli.export middlewares.cache"
_COMPONENTS = ("EXTENSIONS_BASE", "DOWNLOADER_MIDDLEWARES_BASE", "SPIDER_MIDDLEWARES_BASE")

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        *(f"googlebotlike.{name}" for name in _OURS.split()),
        *(path.rpartition(".")[0] for name in _COMPONENTS for path in getattr(default_settings, name)),
        *"scrapy.cmdline scrapy.core.downloader.handlers.http11 redis pytest".split(),
    ]
)


class Forked:
    """As much of a Popen as the tests use."""

    def __init__(self, command, folder, env, output, errors):
        self._command = [str(part) for part in command]
        self._process = _context.Process(target=_run, args=(self._command, folder, env, output, errors))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    @property
    def returncode(self):
        return self.poll()

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self._command, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self._process.kill()


def _run(command, folder, env, output, errors):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    for descriptor, path in ((1, output), (2, errors)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), descriptor)
    sys.stdout = io.TextIOWrapper(io.BufferedWriter(io.FileIO(1, "w", closefd=False)), "utf-8")
    sys.argv = command
    module, _, function = ENTRY_POINTS[Path(command[0]).name].partition(":")
    sys.exit(getattr(import_module(module), function)())
