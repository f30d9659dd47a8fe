"""Serves folders, such as four real documentation sites, from an nginx of our own on loopback.

with serve_doc_sites() as sites:
    crawl(*sites)  # the start URLs
    print(sum(hit.size for hit in sites.log()))
"""

from contextlib import AbstractContextManager
from pathlib import Path

from tools import nginx

Sites, serve_folders = nginx.Sites, nginx.serve_folders
DOC_SITES = {  # by Debian package
    "postgresql-doc-15": Path("/usr/share/doc/postgresql-doc-15/html"),
    "python-django-doc": Path("/usr/share/doc/python-django-doc/html"),
    "python3.11-doc": Path("/usr/share/doc/python3.11/html"),
    "sqlite3-doc": Path("/usr/share/doc/sqlite3"),
}


def serve_doc_sites(count: int = len(DOC_SITES), *, tls: Path | None = None) -> AbstractContextManager[Sites]:
    """The first `count` sites. The first is the quickest to crawl."""
    chosen = dict(list(DOC_SITES.items())[:count])
    if missing := [package for package, root in chosen.items() if not (root / "index.html").is_file()]:
        raise SystemExit(f"Some documentation sites are missing. Run: apt-get install {' '.join(missing)}")
    return serve_folders(chosen.values(), tls=tls)
