"""What is taken from a document, and the limits within which it is read."""

from dataclasses import dataclass, field

from googlebotlike.page.evidence import BlockKind, Lines
from googlebotlike.page.model import PageTooComplex

MAX_PAGES = 5000  # of a PDF
MAX_UNPACKED = 100 * 1024 * 1024  # bytes
MAX_TEXT = 15_000_000  # characters
# The parser process enforces these two.
MAX_SECONDS = 20  # of processor time
MAX_MEMORY = 1024 * 1024 * 1024


class UnreadableDocument(PageTooComplex):
    """The document is cut, encrypted, damaged, only scanned or past a limit, as the message says."""


@dataclass(slots=True)
class Extract:
    title: str = ""
    heading: str = ""
    links: dict[str, str] = field(default_factory=dict)  # each reference as written, and its text
    _kinds: list[str] = field(default_factory=list)
    _texts: list[str] = field(default_factory=list)
    _targets: dict[int, str] = field(default_factory=dict)
    _size: int = 0

    def add(self, text: str, kind: BlockKind = BlockKind.PROSE) -> None:
        """Add each line of a text. Only code keeps its blank lines."""
        self._size += len(text)
        if self._size > MAX_TEXT:
            raise UnreadableDocument(f"the document has over {MAX_TEXT:,} characters of text")
        lines = [line.rstrip() for line in text.splitlines()]
        lines = (lines or [""]) if kind is BlockKind.CODE else list(filter(None, lines))
        self._texts += lines
        self._kinds.append(kind * len(lines))
        if kind is BlockKind.HEADING and lines and not self.heading:
            self.heading = lines[0]

    def link(self, reference: str, text: str = "") -> None:
        """A link in, or near, the last line."""
        self.links.setdefault(reference, text)
        line = max(0, len(self._texts) - 1)
        self._targets[line] = f"{self._targets.get(line, '')} {reference.replace(' ', '%20')}".lstrip()

    def lines(self) -> Lines:
        return Lines("".join(self._kinds), self._targets, self._texts)


def too_large_unpacked() -> UnreadableDocument:
    return UnreadableDocument(f"the document unpacks to over {MAX_UNPACKED >> 20} MB")
