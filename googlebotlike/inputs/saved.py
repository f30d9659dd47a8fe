"""What the files that people save by hand or from a spreadsheet have in common."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from w3lib.encoding import read_bom

from googlebotlike.errors import UserError

MAX_LINE = 100_000
SEPARATORS = "\t;,|"

_FILLER = re.compile(r'[\s,;|"]*|"?sep=."?\s*', re.IGNORECASE)


class Row(NamedTuple):
    number: int  # of its first line
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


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
                yield line.lstrip("\ufeff").replace("\x1a", "")
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None


def is_filler(line: str) -> bool:
    """An empty line, an empty row, a comment, or a spreadsheet's note of its separator."""
    return bool(_FILLER.fullmatch(line)) or line.lstrip(' \t"').startswith("#")


def read_rows(path: str, lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Every row that has something in it."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield Row(number, cells)
            number = reader.line_num + 1
    except csv.Error:
        raise fault(path, number, "a quotation mark is never closed") from None


def fault(path: str, number: int, problem: object) -> UserError:
    return UserError(f"{path}, line {number}: {problem}")


def shown(text: str) -> str:
    """Quote typed text in a message. It may be too broken to find a password in, so drop all before an @."""
    _, at, rest = text.rpartition("@")
    return repr(f"...@{rest[:100]}" if at else rest[:100])
