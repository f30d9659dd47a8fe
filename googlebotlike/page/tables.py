"""Keeps each value of a table in its column."""

import re

from selectolax.lexbor import LexborNode

from googlebotlike.page.markers import CELL, insert_after, insert_before, marker

_MOST_COLUMNS = 64  # that a span is followed across
_CELL = marker(CELL)
_ICON = "img,svg,i,span,input"
_TICK = re.compile(r"(?<![a-z])(?:check(?:mark|ed)?|tick|yes|true|ok)(?![a-z])", re.IGNORECASE)
_CROSS = re.compile(r"(?<![a-z])(?:cross|times|xmark|close|no|false|x)(?![a-z])", re.IGNORECASE)


def mark_cells(table: LexborNode) -> None:
    """Put a marker between columns, also where a cell spans several, and words in cells that are icons."""
    for group in table.iter():
        covered: dict[int, int] = {}  # the last row that a cell from above reaches, by column
        for number, row in enumerate(group.iter() if group.tag in ("thead", "tbody", "tfoot") else ()):
            column = 0
            for cell in row.iter():
                if cell.tag not in ("td", "th"):
                    continue
                if column:
                    insert_before(cell, _CELL)
                while covered and covered.get(column, -1) >= number:
                    insert_before(cell, _CELL)
                    column += 1
                attributes, width = cell.attributes, 1
                if "colspan" in attributes or "rowspan" in attributes:
                    width, height = min(_span(attributes.get("colspan")), _MOST_COLUMNS), 1
                    if column < _MOST_COLUMNS:
                        height = _span(attributes.get("rowspan"))
                    covered |= dict.fromkeys(range(column, column + width), number + height - 1)
                    if width > 1:
                        insert_after(cell, _CELL * (width - 1))
                column += width
                if cell.first_child and not cell.text_lexbor().strip():
                    _name_icon(cell)


def _span(value: str | None) -> int:
    digits = (value or "").strip()[:6]
    return max(1, int(digits)) if digits.isdecimal() else 1


def _name_icon(cell: LexborNode) -> None:
    for icon in cell.css(_ICON)[:4]:
        attributes = icon.attributes
        if attributes.get("type") == "checkbox":
            name: str | None = "✓" if "checked" in attributes else "✗"
        elif not (name := attributes.get("alt") or attributes.get("aria-label") or attributes.get("title")):
            hint = f"{attributes.get('class')} {(attributes.get('src') or '').rpartition('/')[2][:60]}"
            name = "✓" if _TICK.search(hint) else "✗" if _CROSS.search(hint) else None
        if name:
            icon.replace_with(name)
            return
