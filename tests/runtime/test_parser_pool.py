import asyncio
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from googlebotlike.runtime.framing import LENGTH
from googlebotlike.runtime.parser_pool import FULL_LOAD, ParserPool, python_module

HEAVY = b"<p>" + b"word " * (FULL_LOAD // 5)


def with_pool(use):
    async def run():
        pool = ParserPool(spare_a_core=False)
        try:
            async with asyncio.timeout(60):
                return await use(lambda body: pool.analyse("http://a.test/", body, "text/html", [], [], ()))
        finally:
            await pool.close()

    return asyncio.run(run())


def parsers():
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    return [
        int(pid) for pid in children if b"runtime.parser_process" in Path(f"/proc/{pid}/cmdline").read_bytes()
    ]


def test_a_small_page_passes_the_heavy_ones_that_wait():
    async def use(analyse):
        asked = [asyncio.create_task(analyse(body)) for body in (HEAVY, HEAVY, HEAVY, b"<p>small")]
        return [(await answer).text[:5] for answer in asyncio.as_completed(asked)]

    assert with_pool(use) == ["word ", "small", "word ", "word "]


def test_an_idle_parser_ends_and_another_starts_when_needed(monkeypatch):
    monkeypatch.setattr("googlebotlike.runtime.parser_pool.IDLE_LIMIT", 0.05)
    monkeypatch.setattr("googlebotlike.runtime.parser_pool.WATCH_INTERVAL", 0.02)

    async def use(analyse):
        await analyse(b"")
        while parsers():
            await asyncio.sleep(0.02)
        return await analyse(b"<p>again")

    assert with_pool(use).text == "again"


def test_a_parser_that_dies_costs_no_page():
    async def use(analyse):
        await analyse(b"")
        (parser,) = parsers()
        os.kill(parser, signal.SIGSTOP)
        asked = asyncio.gather(*map(analyse, (b"<p>one", HEAVY, HEAVY)), return_exceptions=True)
        await asyncio.sleep(0)
        os.kill(parser, signal.SIGKILL)
        return await asked

    assert [page.text[:4] for page in with_pool(use)] == ["one", "word", "word"]


@pytest.mark.parametrize("answered", [False, True])
def test_a_parser_whose_crawler_is_killed_ends_quietly(answered):
    ours, theirs = socket.socketpair()
    command, environment = python_module("googlebotlike.runtime.parser_process")
    with ours, theirs:
        parser = subprocess.Popen(
            command, env=environment, stdin=theirs, stdout=theirs, stderr=subprocess.PIPE
        )
        ours.sendall(LENGTH.pack(1) + b"?")
        if answered:
            ours.recv(1, socket.MSG_PEEK)
    assert parser.communicate(timeout=60)[1] == b""
