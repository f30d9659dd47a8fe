"""The CPU time and memory of a running process and its descendants, from /proc."""

import os
from contextlib import suppress
from pathlib import Path


def family(pid: int) -> list[int]:
    children = []
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            children += map(int, (task / "children").read_text().split())
    return [pid, *(member for child in children for member in family(child))]


def _sum_of_fields(pid: int, fields: slice) -> int:
    total = 0
    for member in family(pid):
        with suppress(OSError):
            total += sum(
                map(int, Path(f"/proc/{member}/stat").read_text().rpartition(") ")[2].split()[fields])
            )
    return total


def cpu_seconds(pid: int) -> float:
    """With that of the children that have ended."""
    return _sum_of_fields(pid, slice(11, 15)) / os.sysconf("SC_CLK_TCK")


def resident_megabytes(pid: int) -> float:
    return _sum_of_fields(pid, slice(21, 22)) * os.sysconf("SC_PAGE_SIZE") / 1e6
