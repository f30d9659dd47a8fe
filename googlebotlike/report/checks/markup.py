"""The audit of what pages say about themselves: titles, descriptions, h1s, canonicals, hreflang, JSON-LD."""

from collections.abc import Iterable

from googlebotlike.page.audit import Audit, unpack_audit
from googlebotlike.report.findings import Findings
from googlebotlike.report.table import GOOD, WAITING, Url, UrlTable
from googlebotlike.wording import counted

_UNUSABLE = {
    "redirect": "redirects",
    "not_found": "is missing",
    "soft_404": "is a soft 404",
    "noindex": "is marked noindex",
    "blocked_by_robots": "is blocked by robots.txt",
    "forbidden": "is refused",
    "client_error": "is refused",
    "server_error": "fails",
}


class _Texts:
    """One of the texts that each page of a host should have of its own."""

    def __init__(self, missing: dict[int, str], repeated: dict[int, str]) -> None:
        self._missing, self._repeated = missing, repeated
        self._firsts: dict[int, int] = {}

    def add(self, number: int, host: str, text: str) -> None:
        if not text:
            self._missing[number] = ""
        elif (first := self._firsts.setdefault(hash((host, text)), number)) != number:
            self._repeated[number] = self._repeated.setdefault(first, f"“{text}”")


class MarkupChecks:
    """Only pages that can be indexed are held to account."""

    def __init__(self, table: UrlTable, findings: Findings, declared: dict[int, str]) -> None:
        """`declared` has the canonical of each page that names a URL other than its own."""
        self._table, self._findings = table, findings
        self._declared = {number: url for number, url in declared.items() if table.number_of(url) != number}
        self._alternates: dict[int, dict[int | None, str]] = {}  # the language of each, by its number
        self.audited: set[int] = set()

    def run(self, records: Iterable[tuple[int, bytes]]) -> None:
        urls, found = self._table.urls, self._findings.found
        titles, descriptions, h1s = (
            _Texts(found[f"missing_{name}"], found[f"duplicate_{name}"])
            for name in ("titles", "descriptions", "h1s")
        )
        for number, record in records:
            url, audit = urls[number], unpack_audit(record)
            url.title = audit.title
            self.audited.add(number)
            if audit.packed_alternates:
                numbered = ((self._table.number_of(other), code) for code, other in audit.alternates())
                self._alternates[number] = dict(numbered)
            if url.state not in GOOD:
                continue
            if audit.canonicals or audit.json_ld_errors:
                self._faults(number, audit)
            if number in self._declared:
                continue  # it asks to be taken for another page, so it may well have that one's title
            titles.add(number, url.host, audit.title)
            descriptions.add(number, url.host, audit.description)
            h1s.add(number, url.host, audit.h1)
        for number, canonical in self._declared.items():
            if conflict := self._canonical_conflict(urls[number], canonical):
                self._findings.add("canonical_conflicts", number, f"its canonical, {canonical}, {conflict}")
        self._check_alternates()

    def _faults(self, number: int, audit: Audit) -> None:
        if audit.canonicals:
            self._findings.add("canonical_conflicts", number, f"it declares {' and '.join(audit.canonicals)}")
        for error in audit.json_ld_errors:
            self._findings.add("invalid_json_ld", number, error)

    def _canonical_conflict(self, url: Url, canonical: str) -> str | None:
        if url.state not in GOOD and url.state != "duplicate":
            return None
        if (number := self._table.number_of(canonical)) is None:
            return None
        named = self._table.urls[number]
        if named.state in _UNUSABLE:
            return _UNUSABLE[named.state]
        if number in self._declared:
            return f"declares {self._declared[number]} in turn"
        if named.state == "duplicate":
            return f"is a duplicate of {named.target}"
        if named.state == "indexed" and url.state == "indexed" and named.title != url.title:
            return "has another title and other content"
        return None

    def _check_alternates(self) -> None:
        urls, unknown = self._table.urls, 0
        for number, alternates in self._alternates.items():
            if urls[number].state not in GOOD:
                continue
            for other, code in alternates.items():
                if other is None or urls[other].state in WAITING:
                    unknown += 1
                elif fault := _UNUSABLE.get(urls[other].state):
                    self._findings.add("hreflang_errors", number, f"{code}: {urls[other].url} {fault}")
                elif other not in self.audited:
                    unknown += 1
                elif other != number and number not in self._alternates.get(other, ()):
                    self._findings.add(
                        "hreflang_errors", number, f"{code}: {urls[other].url} does not link back"
                    )
        if unknown:
            self._findings.partial["hreflang_errors"] = (
                f"At least {counted(unknown, 'alternate')} could not be checked, since the crawl has not read them."
            )
