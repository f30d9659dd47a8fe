"""Lays out the charts over time. Positions are percentages, so that they fit any width unscaled."""

import math
from collections.abc import Sequence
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


def charts_of(traffic: Traffic) -> list[Chart]:
    points, step = traffic.points, traffic.step
    slots = max(len(points), FEWEST_SLOTS)
    short, long = _time_forms(step, slots * step)
    every = math.ceil(slots / TIME_LABELS)
    times = [
        (100 * (index + 0.5) / slots, moment(points[0].at + index * step, short))
        for index in range(every // 2, slots - every // 4, every)
    ]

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
                100 * (index + 0.5) / slots, value * scale, failed * scale, f"{moment(point.at, long)}: {tip}"
            )
            for index, (point, (value, failed, tip)) in enumerate(zip(points, values, strict=True))
            if value
        ]
        levels = [
            (50.0 * half, f"{_level(top * half / 2)} {unit[1] if half else ''}".strip()) for half in range(3)
        ]
        return Chart(title, kind, colour, 100 / slots, marks, levels, times)

    requests = [(point.requests, point.failed, _requests_tip(point)) for point in points]
    sizes = [(point.bytes, 0, byte_size(point.bytes)) for point in points]
    waits = [(point.milliseconds, 0, milliseconds(point.milliseconds)) for point in points]
    slowest = max(point.milliseconds or 0 for point in points)
    return [
        chart(f"Requests per {period(step)}", "bars", "blue", requests, (1, "")),
        chart(f"Download per {period(step)}", "bars", "teal", sizes, size_unit(max(sizes)[0])),
        chart("Average response time", "line", "amber", waits, (1000, "s") if slowest > 1000 else (1, "ms")),
    ]


def _time_forms(step: int, span: int) -> tuple[str, str]:
    """For the axis, and for a mark's tip."""
    if step >= DAY:
        return "%d %b" if span < 300 * DAY else "%b %Y", "%d %b %Y"
    clock = "%H:%M:%S" if step < MINUTE else "%H:%M"
    return "%d %b" if span >= 5 * DAY else "%a %H:%M" if span > DAY else clock, f"%d %b, {clock}"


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
