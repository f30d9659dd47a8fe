"""Runs the real commands in a folder of their own."""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

BIN = Path(sys.executable).parent
CHECKOUT = Path(__file__).parents[2]


def setting_options(settings):
    """Lower-case names are ours. Servers on loopback are unpaced, unless a test says otherwise."""
    named = {"max_rate": 0, **settings}
    pairs = (f"{'GOOGLEBOTLIKE_' * name.islower()}{name.upper()}={value}" for name, value in named.items())
    return [part for pair in pairs for part in ("-s", pair)]


def read_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def by_path(rows):
    return {"/" + row["url"].split("/", 3)[3]: row for row in rows}


def _start(command, folder, env, output, errors, forked):
    """Variables that Python reads as it starts need a new interpreter."""
    for path in (output, errors):
        path.write_bytes(b"")
    if forked and not any(name.startswith("PYTHON") for name in env):
        from preloaded import Forked

        return Forked(command, folder, os.environ | env, output, errors)
    with output.open("ab") as stdout, errors.open("ab") as stderr:
        return subprocess.Popen(command, cwd=folder, stdout=stdout, stderr=stderr, env=os.environ | env)


class Process:
    def __init__(self, command, folder, feed, env, forked=False):
        self.feed, self._log = feed, feed.with_suffix(".log")
        self.popen = _start(command, folder, env, self._log, self._log, forked)

    @property
    def log(self):
        return self._log.read_text()

    @property
    def items(self):
        text = self.feed.read_text() if self.feed.is_file() else ""
        return read_lines(text.rpartition("\n")[0])

    @property
    def events(self):
        return {path: item["event"] for path, item in by_path(self.items).items()}

    def wait(self, code=0, timeout=120):
        assert self.popen.wait(timeout) == code, self.log
        assert code or "Traceback" not in self.log, self.log
        return self

    def kill(self):
        self.popen.kill()
        self.popen.wait()
        return self


class Workplace:
    def __init__(self, folder, forked=False):
        self.folder, self.env, self.processes, self.forked = folder, {}, [], forked

    def launch(self, program, *arguments, feed=None):
        feed = self.folder / (feed or f"run{len(self.processes)}.jsonl")
        command = [BIN / program, *map(str, arguments), "-o", feed]
        self.processes.append(Process(command, self.folder, feed, self.env, self.forked))
        return self.processes[-1]

    def start(self, *arguments, feed=None, **settings):
        """Start `googlebotlike crawl`, with a feed of its own."""
        return self.launch("googlebotlike", "crawl", *arguments, *setting_options(settings), feed=feed)

    def crawl(self, *arguments, code=0, **settings):
        return self.start(*arguments, **settings).wait(code)

    def project(self, spiders, settings=""):
        """Make the folder a Scrapy project that has the add-on."""
        (self.folder / "scrapy.cfg").write_text("[settings]\ndefault = shop_settings\n")
        (self.folder / "shop_spiders.py").write_text("import scrapy\n" + textwrap.dedent(spiders))
        base = 'BOT_NAME = "shop"\nSPIDER_MODULES = ["shop_spiders"]\nADDONS = {"googlebotlike.Addon": 0}\n'
        (self.folder / "shop_settings.py").write_text(
            base + 'LOG_LEVEL = "INFO"\n' + textwrap.dedent(settings)
        )

    def start_spider(self, name, *arguments, feed=None, **settings):
        return self.launch("scrapy", "crawl", name, *arguments, *setting_options(settings), feed=feed)

    def spider(self, name, *arguments, code=0, **settings):
        return self.start_spider(name, *arguments, **settings).wait(code)

    def command(self, *arguments, code=0):
        command = [BIN / "googlebotlike", *map(str, arguments)]
        with tempfile.TemporaryDirectory() as scratch:
            output, errors = Path(scratch, "output"), Path(scratch, "errors")
            process = _start(command, self.folder, self.env, output, errors, self.forked)
            try:
                ended = process.wait(120)
            finally:
                process.kill()
            done = subprocess.CompletedProcess(command, ended, output.read_text(), errors.read_text())
        assert done.returncode == code and "Traceback" not in done.stderr, done.stderr
        return done

    def export(self, *arguments):
        return read_lines(self.command("export", *arguments).stdout)

    def urls(self, *arguments):
        """The rows of `export --all`, by path."""
        return by_path(self.export("--all", *arguments))

    def close(self):
        for process in self.processes:
            process.kill()
