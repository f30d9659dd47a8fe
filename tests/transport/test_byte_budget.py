import asyncio
import random
import tempfile

import pytest

from googlebotlike.transport import byte_budget
from googlebotlike.transport.byte_budget import MOST_IN_PROCESS, SMALL, SPILL, ByteBudget, Spool


@pytest.mark.parametrize("disk", ["sound", "full", "missing"])
def test_bodies_past_the_budget_go_to_disk_and_come_back_whole(disk, monkeypatch):
    monkeypatch.setattr(byte_budget, "MOST_ARRIVING", 500_000)
    if disk != "sound":
        path = "/dev/full" if disk == "full" else "/missing/file"
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda: open(path, "r+b"))  # noqa: SIM115
    budget, chance = ByteBudget(), random.Random(1)
    spools = {Spool(budget): bytearray() for _ in range(4)}
    for spool in chance.choices(list(spools), k=300):
        spool.add(data := chance.randbytes(chance.randrange(30_000)))
        spools[spool] += data
        assert disk != "sound" or budget.arriving <= 500_000 + 4 * SPILL
    for spool, body in spools.items():
        assert spool.read() == body
        spool.close()
    assert budget.arriving == 0


def test_large_bodies_wait_for_room_but_not_for_ever(monkeypatch):
    monkeypatch.setattr(byte_budget, "PATIENCE", 0.3)

    async def run():
        budget = ByteBudget()
        await budget.admit("larger than the budget", 2 * MOST_IN_PROCESS)
        second, third = (asyncio.create_task(budget.admit(name, MOST_IN_PROCESS)) for name in "ab")
        await budget.admit("small", SMALL)
        await asyncio.sleep(0)
        assert not second.done()
        budget.release("larger than the budget")
        await second
        assert not third.done()
        await asyncio.wait_for(third, 30)

    asyncio.run(run())
