"""Lays out the charts over time. Positions are percentages, so that they fit any width unscaled."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from googlebotlike.report.figures import byte_size, milliseconds, moment, period, size_unit
from googlebotlike.report.timeline import DAY, MINUTE, Point, Traffic
from googlebotlike.wording import counted

FEWEST_SLOTS = 8  # so that the bars of a very short crawl are still bars
TIME_LABELS = 4


class Mark(NamedTuple):
    x: float  # its middle
    height: float
    failed: float  # the part of the height that is drawn as failures
    tip: str


class Chart(NamedTuple):
    title: str
    kind: str  # bars or line
    colour: str
    slot: float  # the width of one step
    marks: list[Mark]
    levels: list[tuple[float, str]]  # heights with their labels
    times: list[tuple[float, str]]
    breaks: list[float]  # where a quiet time is left out
    highest: str


def charts_of(traffic: Traffic) -> list[Chart]:
    step, bursts = traffic.burst_step, traffic.bursts
    points = [point for burst in bursts for point in burst]
    # An empty slot stands for each quiet time.
    starts = list(accumulate((len(burst) + 1 for burst in bursts), initial=0))
    places = [
        start + index for start, burst in zip(starts, bursts, strict=False) for index in range(len(burst))
    ]
    slots = max(starts[-1] - 1, FEWEST_SLOTS)
    short, long = time_forms(traffic)
    every = math.ceil(slots / TIME_LABELS)
    times: list[tuple[float, str]] = []
    next_place = every // 2
    for place, point in zip(places, points, strict=True):
        if next_place <= place < slots - every // 4:
            next_place, label = place + every, moment(point.at, short)
            if not times or label != times[-1][1]:
                times.append((100 * (place + 0.5) / slots, label))
    times = times or [(50 / slots, moment(points[0].at, short))]
    breaks = [100 * (start - 0.5) / slots for start in starts[1:-1]]

    def chart(
        title: str,
        kind: str,
        colour: str,
        values: Sequence[tuple[float | None, int, str]],
        unit: tuple[int, str],
    ) -> Chart:
        top = _round_up(max(value or 0 for value, _, _ in values) / unit[0])
        scale = 100 / top / unit[0]
        marks = [
            Mark(
                100 * (place + 0.5) / slots, value * scale, failed * scale, f"{moment(point.at, long)}: {tip}"
            )
            for place, point, (value, failed, tip) in zip(places, points, values, strict=True)
            if value
        ]
        levels = [
            (50.0 * half, f"{_level(top * half / 2)} {unit[1] if half else ''}".strip()) for half in range(3)
        ]
        highest = max(values, key=lambda each: each[0] or 0)[2].partition(", ")[0]
        return Chart(title, kind, colour, 100 / slots, marks, levels, times, breaks, highest)

    requests = [(point.requests, point.failed, _requests_tip(point)) for point in points]
    sizes = [(point.bytes, 0, byte_size(point.bytes)) for point in points]
    waits = [(point.milliseconds, 0, milliseconds(point.milliseconds)) for point in points]
    slowest = max(point.milliseconds or 0 for point in points)
    return [
        chart(f"Requests per {period(step)}", "bars", "blue", requests, (1, "")),
        chart(f"Download per {period(step)}", "bars", "teal", sizes, size_unit(max(sizes)[0])),
        chart("Average response time", "line", "amber", waits, (1000, "s") if slowest > 1000 else (1, "ms")),
    ]


def time_forms(traffic: Traffic) -> tuple[str, str]:
    """For the axis, and for a single value."""
    step, span = traffic.burst_step, traffic.last - traffic.first
    if step >= DAY:
        return "%d %b" if span < 300 * DAY else "%b %Y", "%d %b %Y"
    clock = "%H:%M:%S" if step < MINUTE else "%H:%M"
    return "%d %b" if span >= 5 * DAY else "%a %H:%M" if span > DAY / 2 else clock, f"%d %b, {clock}"


def _requests_tip(point: Point) -> str:
    return counted(point.requests, "request") + (f", {point.failed:,} failed" if point.failed else "")


def _round_up(value: float) -> int:
    """A round number whose half is round too."""
    magnitude: int = 10 ** max(0, len(str(int(value))) - 2)
    return next(
        top * magnitude
        for top in (2, 4, 6, 8, 10, 12, 16, 20, 30, 40, 50, 60, 80, 100)
        if top * magnitude >= value
    )


def _level(value: float) -> str:
    if value >= 1e6:
        return f"{value / 1e6:g}M"
    return f"{value / 1000:g}K" if value >= 10_000 else f"{value:,.0f}"
