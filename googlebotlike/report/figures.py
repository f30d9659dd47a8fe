"""Sizes, times and shares as the report writes them."""

from datetime import UTC, datetime

MB = 1024 * 1024
SIZE_UNITS = ((1024**4, "TB"), (1024**3, "GB"), (MB, "MB"), (1024, "KB"), (1, "B"))
_PERIODS = ((7 * 86400, "week"), (86400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))


def size_unit(size: float) -> tuple[int, str]:
    return next((unit for unit in SIZE_UNITS if size >= unit[0]), SIZE_UNITS[-1])


def byte_size(size: float) -> str:
    factor, unit = size_unit(size)
    return f"{_rounded(size / factor)} {unit}"


def milliseconds(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{_rounded(value)} ms" if value < 1000 else f"{_rounded(value / 1000)} s"


def share(part: float, whole: float) -> str:
    percent = 100 * part / whole if whole else 0
    return "<1%" if 0 < percent < 1 else ">99%" if 99 < percent < 100 else f"{percent:.0f}%"


def period(seconds: float) -> str:
    """What follows "every": "day", or "15 minutes"."""
    exact = (unit for unit in _PERIODS if seconds % unit[0] == 0 and seconds < 100 * unit[0])
    size, unit = next(exact, None) or next(
        (unit for unit in _PERIODS[1:] if seconds >= unit[0]), _PERIODS[-1]
    )
    return unit if seconds == size else f"{_rounded(seconds / size)} {unit}s"


def moment(seconds: float, form: str = "%d %b %Y, %H:%M UTC") -> str:
    written = datetime.fromtimestamp(seconds, UTC).strftime(form)
    return written.removeprefix("0") if form.startswith("%d") else written


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 1):g}"
