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
HELD_OUT_SITES = {  # for measuring only: profile and tune on the others
    "python-sqlalchemy-doc": Path("/usr/share/doc/python-sqlalchemy-doc/html"),
    "cmake-doc": Path("/usr/share/doc/cmake-data/html"),
    "git-doc": Path("/usr/share/doc/git-doc"),
    "apache2-doc": Path("/usr/share/doc/apache2-doc/manual/en"),
}


def serve_doc_sites(
    count: int = len(DOC_SITES), *, tls: Path | None = None, held_out: bool = False
) -> AbstractContextManager[Sites]:
    """The first `count` sites."""
    chosen = dict(list((HELD_OUT_SITES if held_out else DOC_SITES).items())[:count])
    if missing := [package for package, root in chosen.items() if not (root / "index.html").is_file()]:
        raise SystemExit(f"Some documentation sites are missing. Run: apt-get install {' '.join(missing)}")
    return serve_folders(chosen.values(), tls=tls)
