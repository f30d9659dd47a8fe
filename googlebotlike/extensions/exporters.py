"""Feed formats for crawled text."""

import csv
import logging
import os
from collections.abc import Mapping
from io import BytesIO
from typing import Any

import msgspec
from itemadapter import ItemAdapter
from scrapy.exporters import CsvItemExporter, JsonLinesItemExporter, XmlItemExporter
from scrapy.utils.serialize import ScrapyJSONEncoder

from googlebotlike.spreadsheet import as_text

logger = logging.getLogger(__name__)
_ENCODER = ScrapyJSONEncoder(ensure_ascii=False)
_SCALARS = frozenset((str, int, bool, float, type(None)))


class FastJsonLinesExporter(JsonLinesItemExporter):
    """Writes the same data as Scrapy's, several times as fast for the site spider's own items."""

    def export_item(self, item: Any) -> None:
        if self.fields_to_export is None and self.encoding == "utf-8" and _is_plain_json(item):
            self.file.write(msgspec.json.encode(item) + b"\n")
        else:
            super().export_item(item)


def as_json(item: Any) -> bytes:
    """An item as a JSON feed would have it, on one line."""
    return msgspec.json.encode(item) if _is_plain_json(item) else _ENCODER.encode(item).encode()


def _is_plain_json(value: Any) -> bool:
    """Scrapy has its own way with dates, decimals and items."""
    if type(value) is dict:
        if not all(type(key) is str for key in value):
            return False
        value = value.values()
    elif type(value) is not list:
        return False
    return all(type(part) in _SCALARS or _is_plain_json(part) for part in value)


class AppendingCsvExporter(CsvItemExporter):
    """A file that is appended to keeps its header and its columns."""

    def __init__(self, file: BytesIO, **options: Any) -> None:
        super().__init__(file, **options)
        self._unchecked_columns: set[str] | None = None
        if self.include_headers_line and hasattr(file, "seekable") and file.seekable() and file.tell():
            self.include_headers_line = False
            if os.path.isfile(path := str(getattr(file, "name", ""))):
                self._keep_columns(path)

    def _keep_columns(self, path: str) -> None:
        with open(path, encoding=self.encoding, errors="replace", newline="") as text:
            lines = (line.removeprefix("\ufeff") for line in text)
            header = next(filter(None, csv.reader(lines, self.csv_writer.dialect)), [])
        chosen = self.fields_to_export
        if isinstance(chosen, Mapping):
            self._wanted: dict[str, str] = {column: field for field, column in chosen.items()}
        else:
            self._wanted = {field: field for field in chosen or ()}
        # A column that the user has not chosen stays empty, as no field has an empty name.
        self.fields_to_export = [self._wanted.get(column, "") if chosen else column for column in header]
        self._unchecked_columns, self._path = set(header), path

    def export_item(self, item: Any) -> None:
        if (columns := self._unchecked_columns) is not None:
            wanted = list(self._wanted or ItemAdapter(item).field_names())
            if columns.isdisjoint(wanted):
                raise ValueError("the first line of the file names none of the item's fields")
            if missing := [name for name in wanted if name not in columns]:
                logger.warning(
                    "%s has no column for %s. Start a new file to get them.", self._path, ", ".join(missing)
                )
            self._unchecked_columns = None
        super().export_item(item)


class SpreadsheetSafeCsvExporter(AppendingCsvExporter):
    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        nested = isinstance(value, dict) or (
            isinstance(value, list) and not all(isinstance(part, str) for part in value)
        )
        if nested and "serializer" not in field:
            return _ENCODER.encode(value)
        return as_text(super().serialize_field(field, name, value))


class WellFormedXmlExporter(XmlItemExporter):
    """The keys of JSON-LD are a page's own text, and cannot be names of elements."""

    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        if name == "structured_data" and "serializer" not in field:
            return msgspec.json.encode(value).decode()
        return super().serialize_field(field, name, value)
