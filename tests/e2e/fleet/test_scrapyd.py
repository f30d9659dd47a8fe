"""A real Scrapyd, with our own egg and with a project that has the add-on."""

import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
from running import BIN, CHECKOUT, by_path, read_lines
from stock_spiders import NAMES, as_text, stock_items, stock_shop
from web import flat_site, wait_for

PACED = ["GOOGLEBOTLIKE_START_RATE=12", "GOOGLEBOTLIKE_MAX_RATE=12"]


class Scrapyd:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.folder, self.url = folder, f"http://127.0.0.1:{port}/"
        self.installed = folder / "installed"  # packages that the daemon finds ahead of any egg
        self.installed.mkdir(parents=True)
        (folder / "scrapyd.conf").write_text(
            f"[scrapyd]\nbind_address = 127.0.0.1\nhttp_port = {port}\npoll_interval = 0.2\nitems_dir = items\nmax_proc = 4\n"
        )
        command = [BIN / "scrapyd", "--pidfile=", "--logfile=scrapyd.log"]
        environment = os.environ | {"PYTHONPATH": str(self.installed)}
        self.process = subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True)

    def ask(self, service, **form):
        data = urlencode(form, doseq=True).encode() or None
        with build_opener(ProxyHandler({})).open(self.url + service, data) as response:
            reply = json.load(response)
        assert reply["status"] == "ok", reply
        return reply

    def is_up(self):
        with suppress(OSError):
            return self.ask("daemonstatus.json")

    def deploy(self, source):
        wait_for(self.is_up)
        done = subprocess.run([BIN / "scrapyd-deploy"], cwd=source, capture_output=True, text=True)
        assert '"status": "ok"' in done.stdout, done.stdout + done.stderr

    def finish(self, job):
        """Returns the job's items and its log."""
        wait_for(lambda: self.ask(f"status.json?job={job}")["currstate"] == "finished")
        log = next(self.folder.glob(f"logs/*/*/{job}.log")).read_text()
        assert "Traceback" not in log and "ERROR" not in log, log
        return read_lines(next(self.folder.glob(f"items/*/*/{job}.*")).read_text()), log

    def assert_resumes(self, site, project, **form):
        first = self.ask("schedule.json", project=project, url=site.url, **form)["jobid"]
        wait_for(lambda: len(site.pages) > 10)
        self.ask("cancel.json", project=project, job=first)
        before, log = self.finish(first)
        assert "'finish_reason': 'shutdown'" in log
        after, log = self.finish(self.ask("schedule.json", project=project, url=site.url, **form)["jobid"])
        assert "'finish_reason': 'finished'" in log
        assert before and after and by_path(before + after).keys() == site.routes.keys()
        assert {path for path, count in site.pages.items() if count > 1} <= {"/"}
        assert len(site.log) < 13 * (site.log[-1].at - site.log[0].at)


@pytest.fixture
def scrapyd(tmp_path):
    daemon = Scrapyd(tmp_path / "daemon")
    yield daemon
    os.killpg(daemon.process.pid, signal.SIGKILL)
    daemon.process.wait()


def test_our_egg_runs_its_own_code_and_resumes(scrapyd, serve, redis, tmp_path):
    source, witness = tmp_path / "checkout", tmp_path / "witness"
    for name in ("googlebotlike", "middlewares", "pipelines", "spiders"):
        shutil.copytree(CHECKOUT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
        # Installing the package is the usual way to get its libraries onto the daemon's machine.
        shutil.copytree(
            source / name, scrapyd.installed / "googlebotlike" / name.removeprefix("googlebotlike")
        )
    for name in ("setup.py", "setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / name, source)
    config = (CHECKOUT / "scrapy.cfg").read_text()
    (source / "scrapy.cfg").write_text(config.replace("http://localhost:6800/", scrapyd.url))
    with (source / "googlebotlike/page/model.py").open("a") as module:
        module.write(
            f"import sys\nprint(*sys.orig_argv, __file__, file=open({str(witness)!r}, 'a'), flush=True)\n"
        )
    scrapyd.deploy(source)
    site = serve(flat_site(60))
    scrapyd.assert_resumes(
        site, "googlebotlike", spider="site", setting=[*PACED, f"GOOGLEBOTLIKE_STORE={redis.url}"]
    )
    importers = witness.read_text().splitlines()
    for program in ("scrapyd.runner crawl", "googlebotlike.runtime.parser_process"):
        assert sum(program in line and ".egg/" in line for line in importers) >= 2, importers
    assert redis.client.xlen("gbl:changes:googlebotlike.site") == 61


def test_stock_spiders_give_the_same_items_and_resume(scrapyd, serve, redis, tmp_path):
    site, spiders = stock_shop(serve)
    package = tmp_path / "project" / "shop"
    package.mkdir(parents=True)
    (package.parent / "scrapy.cfg").write_text(
        f"[settings]\ndefault = shop.settings\n[deploy]\nurl = {scrapyd.url}\nproject = shop\n"
    )
    (package / "settings.py").write_text(
        'BOT_NAME = "shop"\nSPIDER_MODULES = ["shop"]\nADDONS = {"googlebotlike.Addon": 0}\n'
        f'GOOGLEBOTLIKE_MAX_RATE = 0\nGOOGLEBOTLIKE_SOFT_404 = False\nREDIS_URL = "{redis.url}"\n'
    )
    (package / "__init__.py").write_text(spiders)
    scrapyd.deploy(package.parent)

    def schedule(name, *settings):
        form = {"project": "shop", "spider": name, "setting": [f"GOOGLEBOTLIKE_CRAWLER={name}", *settings]}
        return scrapyd.ask("schedule.json", **form)["jobid"]

    stopped = schedule("rules", "DOWNLOAD_DELAY=0.5")
    wait_for(lambda: sum("item" in path for path in site.pages) > 2)
    scrapyd.ask("cancel.json", project="shop", job=stopped)
    before, log = scrapyd.finish(stopped)
    assert before and "'finish_reason': 'shutdown'" in log

    redis.client.lpush("fed:start_urls", json.dumps({"url": f"{site.url}shelf/0"}))
    jobs = {
        name: schedule(name, *["SCHEDULER=scrapy_redis.scheduler.Scheduler"] * (name == "fed"))
        for name in NAMES
    }
    items = {name: scrapyd.finish(job)[0] for name, job in jobs.items()}
    assert items["rules"] and (scrapyd.folder / ".googlebotlike").is_dir()
    items["rules"] += before
    assert {name: as_text(found) for name, found in items.items()} == stock_items(site)
