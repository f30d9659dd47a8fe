"""Feed formats for crawled text."""

from io import BytesIO
from typing import Any

import msgspec
from scrapy.exporters import CsvItemExporter, JsonLinesItemExporter

from googlebotlike.spreadsheet import as_text


class FastJsonLinesExporter(JsonLinesItemExporter):
    """Writes the same data as Scrapy's, several times as fast for the site spider's own items."""

    def export_item(self, item: Any) -> None:
        plain = type(item) is dict and all(type(value) in (str, int, bool) for value in item.values())
        if plain and self.fields_to_export is None and self.encoding == "utf-8":
            self.file.write(msgspec.json.encode(item) + b"\n")
        else:
            super().export_item(item)


class SpreadsheetSafeCsvExporter(CsvItemExporter):
    def __init__(self, file: BytesIO, **options: Any) -> None:
        # A file that is appended to has its header already.
        options.setdefault("include_headers_line", not (file.seekable() and file.tell()))
        super().__init__(file, **options)

    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        return as_text(super().serialize_field(field, name, value))
