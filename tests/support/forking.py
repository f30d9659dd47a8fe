"""Runs the real command cheaply, by forking it from a process that has already imported Scrapy."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pkgutil import walk_packages

WORKER_LIFE = (
    4  # seconds after which Redis takes a killed worker for dead; the real time would be spent waiting
)
_TIME_LIMIT = 180  # seconds, after which SIGALRM ends a command


class Forker:
    """One command at a time."""

    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        environment = os.environ | {"TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": "", "OPENBLAS_NUM_THREADS": "1"}
        self._server = subprocess.Popen(
            [sys.executable, __file__], **pipes, env=environment, text=True, bufsize=1
        )
        self._running = None

    def run(self, arguments, folder, log):
        """The exit code, or minus the signal that ended it."""
        print(json.dumps([list(map(str, arguments)), str(folder), str(log)]), file=self._server.stdin)
        self._running = int(self._server.stdout.readline())
        code = int(self._server.stdout.readline())
        self._running = None
        return code

    def signal(self, number):
        """For another thread, while a command runs."""
        if running := self._running:
            with suppress(ProcessLookupError):
                os.kill(running, number)

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.signal(9)
        self._server.communicate()


def _preload():
    from scrapy.settings import default_settings

    import googlebotlike

    unneeded = ("render", "demo", "report", "warc", "verif", "simula", "__main__")
    names = [module.name for module in walk_packages(googlebotlike.__path__, "googlebotlike.")]
    names += ["googlebotlike.spiders.site", "aioftp"]
    for setting in ("EXTENSIONS_BASE", "DOWNLOADER_MIDDLEWARES_BASE", "SPIDER_MIDDLEWARES_BASE"):
        names += [path.rpartition(".")[0] for path in getattr(default_settings, setting)]
    for name in names:
        if not any(word in name for word in unneeded):
            with suppress(ImportError):
                import_module(name)


def _serve():
    """Returns only in a child, with its arguments."""
    for line in sys.stdin:
        arguments, folder, log = json.loads(line)
        if child := os.fork():
            print(child, flush=True)
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
            continue
        os.chdir(folder)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 1)
        os.dup2(1, 2)
        return arguments
    sys.exit()


if __name__ == "__main__":
    import gc
    import signal

    from googlebotlike.cli.main import main
    from googlebotlike.store import redis

    redis.WORKER_LIFE = WORKER_LIFE
    _preload()
    gc.freeze()
    arguments = _serve()
    signal.alarm(_TIME_LIMIT)
    os.cpu_count = lambda: 1  # so that one parser process is started, and not two
    code = main(arguments)
    sys.stderr.flush()
    os._exit(code)  # taking the interpreter apart would cost more than a small command does
