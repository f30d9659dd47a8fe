"""Keeps crawled text from running as a formula when a CSV file is opened."""

from typing import Any

_STARTS_A_FORMULA = tuple("=+-@＝＋－＠")


def as_text(cell: Any) -> Any:
    if isinstance(cell, str) and (
        cell.lstrip().startswith(_STARTS_A_FORMULA) or cell.startswith(("\t", "\r"))
    ):
        return f"'{cell}"
    return cell
