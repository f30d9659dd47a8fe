"""How well and how fast real PDFs are read, beside Poppler's pdftotext.

    apt-get install poppler-utils r-doc-pdf debian-reference-en debian-policy maint-guide-ja maint-guide-ru
    python benchmarks/documents.py [FOLDER...]

No PDF comes with its true text, so the score is word F1 against another reader's. Each file is also cut in
half, which must be noticed.
"""

import argparse
import gzip
import re
import resource
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from googlebotlike.page.analysis import analyse
from googlebotlike.page.documents.model import UnreadableDocument

FOLDERS = ["/usr/share/doc", "/usr/share/R/doc", "/usr/share/debian-reference"]
WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


def pdfs(folders):
    """Each distinct file, by its name."""
    found = {}
    for path in sorted(path for folder in folders for path in Path(folder).rglob("*.pdf*")):
        if path.is_file() and path.name.endswith((".pdf", ".pdf.gz")):
            body = path.read_bytes()
            found.setdefault(gzip.decompress(body) if path.suffix == ".gz" else body, path.name)
    return [(name, body) for body, name in found.items()]


def read(body):
    return analyse("http://site.test/manual", body, "", [], [], ())


def poppler(body):
    def spent():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = spent()
    text = subprocess.run(
        ["pdftotext", "-", "-"], input=body, capture_output=True, check=True
    ).stdout.decode()
    return text, spent() - start


def word_f1(ours, theirs):
    a, b = (Counter(WORD.findall(text.lower())) for text in (ours, theirs))
    return 2 * (a & b).total() / (a.total() + b.total())


def notices_cut(body):
    try:
        read(body[: len(body) // 2])
    except UnreadableDocument as error:
        return "cut" in str(error)
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", nargs="*", default=FOLDERS)
    files = pdfs(parser.parse_args().folders)
    if not files or not shutil.which("pdftotext"):
        print("Skipped: this needs pdftotext and some PDFs.")
        return 0
    total, scores = Counter(), []
    print("| File | Pages | Links | F1 | CPU s | pdftotext | Title |\n" + "|---" * 7 + "|")
    for name, body in files:
        start = time.process_time()
        try:
            page = read(body)
        except UnreadableDocument as error:
            print(f"| {name} | {error} |")
            continue
        seconds = time.process_time() - start
        text, their_seconds = poppler(body)
        pages = text.count("\f")
        scores.append(word_f1(page.text, text))
        total.update(pages=pages, ours=seconds, theirs=their_seconds, cuts=notices_cut(body))
        print(
            f"| {name} | {pages} | {len(page.links)} | {scores[-1]:.3f} | {seconds:.2f} | {their_seconds:.2f} "
            f"| {page.title[:40]} |"
        )
    print(f"{len(scores)} of {len(files)} read, {total['pages']} pages; {total['cuts']} cuts noticed")
    print(f"Word F1: mean {sum(scores) / len(scores):.3f}, least {min(scores):.3f}")
    print(
        f"Pages a CPU second: {total['pages'] / total['ours']:.0f}; pdftotext {total['pages'] / total['theirs']:.0f}"
    )
    return int(total["cuts"] < len(files) or min(scores) < 0.95)


if __name__ == "__main__":
    sys.exit(main())
