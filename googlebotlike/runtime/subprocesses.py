"""Runs work on the whole store in a process of its own, so that the crawl goes on meanwhile."""

import asyncio
import subprocess
from collections.abc import Mapping
from typing import Any

import msgspec

from googlebotlike.runtime.parser_pool import python_module
from googlebotlike.store.location import portable_location


class StoreWorker:
    def __init__(self, location: str, settings: Mapping[str, Any]) -> None:
        self._location, self._settings = location, settings

    async def run(self, module: str, crawler: str) -> tuple[int, bytes, str]:
        """Returns the exit code, the output and the last of the errors. Cancelling it ends the process.

        The module reads [location, settings, crawler] from stdin, since the location may hold a password.
        """
        command, environment = python_module(module)
        given = msgspec.json.encode([*portable_location(self._location, self._settings), crawler])
        pipe = subprocess.PIPE
        with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, stderr=pipe) as process:
            try:
                output, errors = await asyncio.to_thread(process.communicate, given)
            finally:
                process.kill()
        return process.returncode, output, errors.decode(errors="replace")[-300:].strip()
