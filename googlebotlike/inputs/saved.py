"""What the files that people save by hand or from a spreadsheet have in common."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from w3lib.encoding import read_bom

from googlebotlike.errors import UserError

MAX_LINE = 100_000
SEPARATORS = "\t;,|"

_CODE_FENCE = re.compile(r"```\w*\s*")  # left by pasting from a chat or a wiki
_END = "\0"  # read_lines lets none through


class Row(NamedTuple):
    number: int  # of its first line
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def is_comment(self) -> bool:
        # A lone "#" can also head a column of row numbers.
        return self.cells[0].startswith("#") and (self.cells[0] != "#" or not any(self.cells[1:]))


def read_lines(path: str) -> Iterator[str]:
    try:
        with open(path, "rb") as raw:
            start = raw.peek(4)
            if start.startswith((b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0")):
                raise UserError(f"{path} is an archive or a workbook; unpack it, or save it as CSV")
            text = io.TextIOWrapper(raw, read_bom(start)[0] or "utf-8", errors="replace")
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    raise fault(path, number, f"the line is over {MAX_LINE:,} characters long")
                if "\0" in line:
                    raise fault(path, number, "this is not UTF-8 text; save the file as UTF-8")
                line = line.lstrip("\ufeff").replace("\x1a", "")
                yield "\n" if _CODE_FENCE.fullmatch(line) else line
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None


def read_rows(path: str, lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Every row that has something in it."""
    # An open quotation mark swallows the rest of the file in silence, and with it the end mark.
    reader = csv.reader(chain(lines, [_END]), delimiter=separator, skipinitialspace=True)
    number = 1
    with suppress(csv.Error):
        for cells in reader:
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                break
            if any(cells := [cell.strip() for cell in cells]):
                yield Row(number, cells)
            number = reader.line_num + 1
    raise fault(path, number, "a quotation mark is never closed")


def trial_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows, without comments, that a guess at the separator gives, as far as it works."""
    with suppress(UserError):
        yield from (row for row in read_rows("", lines, separator) if not row.is_comment)


def check_width(row: Row, header: list[str], separator: str) -> None:
    if header and any(row.cells[len(header) :]):
        raise UserError(f"more cells than headings; put quotes around a value with {separator!r} in it")


def fault(path: str, number: int, problem: object) -> UserError:
    return UserError(f"{path}, line {number}: {problem}")


def shown(text: str) -> str:
    """Quote typed text in a message. It may be too broken to find a password in, so drop all before an @."""
    _, at, rest = text.rpartition("@")
    return repr(f"...@{rest[:100]}" if at else rest[:100])
