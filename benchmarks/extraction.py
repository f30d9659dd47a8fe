"""Word F1 of the main content on WCXB's pages, and its cost, beside trafilatura and Resiliparse.

    pip install trafilatura resiliparse
    OPENBLAS_NUM_THREADS=1 python benchmarks/extraction.py [--every N] [--speed]

The shipped network was trained on these pages, so its scores here flatter it. For scores on sites that it has
not seen, run `train_extractor.py --folds 5`.
"""

import argparse
import gc
import time

import trafilatura
import wcxb
from resiliparse.extract.html2text import extract_plain_text

from googlebotlike.page.model import Options

TARGET = 6  # times as fast as trafilatura, both with Markdown and metadata
BATCH = 50  # pages to a turn
OURS, THEIRS = "googlebotlike, Markdown", "trafilatura, Markdown"
EXTRACTORS = {
    "googlebotlike": lambda page, html: wcxb.analysed(page, html).text,
    "trafilatura": lambda page, html: trafilatura.extract(html.decode(errors="replace"), url=page["url"]),
    "Resiliparse": lambda page, html: extract_plain_text(html.decode(errors="replace"), main_content=True),
}
WITH_MARKDOWN = {
    OURS: lambda page, html: wcxb.analysed(page, html, Options(markdown=True)).markdown,
    THEIRS: lambda page, html: trafilatura.extract(
        html.decode(errors="replace"),
        url=page["url"],
        output_format="markdown",
        with_metadata=True,
        include_links=True,
    ),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth page")
    parser.add_argument("--speed", action="store_true", help="only time Markdown and metadata")
    args = parser.parse_args()
    pages = wcxb.pages()[:: args.every]
    # Apart, so that neither of our two passes finds the other's work in a cache.
    contenders = WITH_MARKDOWN if args.speed else EXTRACTORS
    seconds, scored = dict.fromkeys(contenders, 0.0), {name: [] for name in contenders}
    gc.freeze()  # for all alike, as in a parser process
    gc.set_threshold(50_000)
    for batch in (pages[at : at + BATCH] for at in range(0, len(pages), BATCH)):
        sources = [(page, wcxb.html_of(page)) for page in batch]
        for name, extract in contenders.items():
            start = time.process_time()
            texts = [extract(page, html) or "" for page, html in sources]
            seconds[name] += time.process_time() - start
            if not args.speed:
                scored[name] += [
                    (page, wcxb.score(text, page["main_content"]))
                    for page, text in zip(batch, texts, strict=True)
                ]
    for name in contenders:
        print(f"{name}: {seconds[name] / len(pages) * 1000:.1f} ms of CPU a page, on {len(pages)} pages")
        for kind, scores in () if args.speed else wcxb.by_type(scored[name]).items():
            print("    {:16}F1 {:.3f}  precision {:.3f}  recall {:.3f}".format(kind, *scores))
    if not args.speed:
        return 0
    print(f"{seconds[THEIRS] / seconds[OURS]:.1f} times as fast; the target is {TARGET}")
    return int(seconds[THEIRS] < TARGET * seconds[OURS])


if __name__ == "__main__":
    raise SystemExit(main())
