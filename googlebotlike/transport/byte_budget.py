"""Bounds the memory that bodies take, however many large ones arrive at once.

No server is made to wait: past a budget, what arrives goes to temporary files. A large body is read
back only when the pages before it leave room, since each takes several times its size to process.
"""

import asyncio
import tempfile
from collections.abc import Hashable
from contextlib import suppress
from typing import IO

SMALL = 512 * 1024  # such a body never waits
SPILL = 128 * 1024  # bytes that are worth a write
MOST_ARRIVING = 32 * 2**20
MOST_IN_PROCESS = 32 * 2**20
PATIENCE = 20.0  # then one more is let in: those that hold the budget may be waiting for it


class ByteBudget:
    def __init__(self) -> None:
        self.arriving = 0  # bytes in memory
        self._in_process: dict[Hashable, int] = {}
        self._line = asyncio.Lock()
        self._released = asyncio.Event()

    async def admit(self, holder: Hashable, size: int) -> None:
        """Wait for room for a body, which counts until its holder is released."""
        if size > SMALL:
            async with self._line:
                with suppress(TimeoutError):
                    while self._in_process and sum(self._in_process.values()) + size > MOST_IN_PROCESS:
                        self._released.clear()
                        await asyncio.wait_for(self._released.wait(), PATIENCE)
                self._in_process[holder] = size

    def release(self, holder: Hashable) -> None:
        if self._in_process.pop(holder, None):
            self._released.set()


class Spool:
    """A body as it arrives. It must be closed."""

    def __init__(self, budget: ByteBudget) -> None:
        self._budget = budget
        self._file: IO[bytes] | None = None
        self._can_spill = True
        self._spilled = self.size = 0
        self._parts: list[bytes] = []  # what follows the spilled bytes

    def add(self, data: bytes) -> None:
        self._parts.append(data)
        self.size += len(data)
        self._budget.arriving += len(data)
        if self._can_spill and self.size - self._spilled > SPILL and self._budget.arriving > MOST_ARRIVING:
            try:
                self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
                self._file.writelines(self._parts)
                self._file.flush()
            except OSError:
                self._can_spill = False  # a full disk is no reason to lose the page
            else:
                self._drop_parts()

    def read(self) -> bytes:
        if not self._file:
            return b"".join(self._parts)
        # Past the buffer, which may hold what the disk refused.
        with open(self._file.fileno(), "rb", closefd=False) as file:
            file.seek(0)
            return b"".join([file.read(self._spilled), *self._parts])

    def close(self) -> None:
        self._drop_parts()
        if self._file:
            with suppress(OSError):
                self._file.close()

    def _drop_parts(self) -> None:
        self._budget.arriving -= self.size - self._spilled
        self._parts, self._spilled = [], self.size
