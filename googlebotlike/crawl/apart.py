"""Runs work on the whole store in a process of its own, so that the crawl goes on meanwhile."""

import asyncio
import subprocess

import msgspec

from googlebotlike.crawl.session import Session
from googlebotlike.runtime.parser_pool import python_module


async def run_apart(session: Session, module: str, crawler: str) -> tuple[int, bytes, str]:
    """Returns the exit code, the output and the last of the errors. Cancelling it ends the process.

    The module reads [location, settings, crawler] from stdin, since the location may hold a password.
    """
    command, environment = python_module(module)
    order = msgspec.json.encode([session.location, session.store_settings, crawler], enc_hook=dict)
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        try:
            output, errors = await asyncio.to_thread(process.communicate, order)
        finally:
            process.kill()
    return process.returncode, output, errors.decode(errors="replace")[-300:].strip()
