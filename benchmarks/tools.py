"""What the benchmarks that drive a live crawl share."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# The tests' servers and runners serve here too.
sys.path.append(str(Path(__file__).parent.parent / "tests" / "support"))

import nginx
import web
from running import Workplace

__all__ = ["nginx", "web", "workplace"]


@contextmanager
def workplace() -> Iterator[Workplace]:
    with tempfile.TemporaryDirectory() as folder:
        work = Workplace(Path(folder))
        work.env["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""
        try:
            yield work
        finally:
            work.close()
