"""How often a cosmetic edit is taken for a change, and a real edit is missed.

    python benchmarks/changes.py [--rounds N] [--seed N] [--show]

Edits are injected into the HTML of real news and shop pages. Where they go is decided here, without the
product's help: real edits into the page's prose, price, headline or title; cosmetic ones anywhere.
Each edit meets a page and a host with no history. A cosmetic part is drawn anew for a second look; what
happens if it stays the same then, as behind a page cache, is counted too.
"""

import argparse
import gzip
import json
import random
import re
import sys
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import html_to_unicode

from googlebotlike.page.analysis import analyse
from googlebotlike.page.difference import Version, compare
from googlebotlike.policy.noise import HostNoise, PageNoise, judge_change

PAGES = Path(__file__).resolve().parents[2] / "shared/data/pages"
WORDS = [
    "harbour",
    "council",
    "winter",
    "garden",
    "railway",
    "museum",
    "budget",
    "festival",
    "bridge",
    "school",
    "river",
    "market",
]
TEMPLATE = re.compile(
    r"cookie|consent|gdpr|foot|site-header|^hidden |modal|dialog|"
    r"newsletter|related|recommend|banner|nav|menu|cart",
    re.I,
)
NOTICE = re.compile(r"cookie|copyright|©|newsletter", re.I)


def words(rng, count):
    return " ".join(rng.choices(WORDS, k=count)).capitalize()


def moment(rng):
    return datetime(2026, 1, 1) + timedelta(seconds=rng.randrange(30_000_000))


def teasers(rng):
    return (
        "<ul>"
        + "".join(f'<li><a href="/s/{rng.random()}">{words(rng, 6)}</a></li>' for _ in range(4))
        + "</ul>"
    )


def clock(form):
    return lambda rng: moment(rng).strftime(form)


def count(form, most=90_000):
    return lambda rng: form.format(rng.randrange(2, most))


def token(form):
    return lambda rng: form.format(f"{rng.getrandbits(128):032x}")


# Each kind has a telling class name, and spellings that a reader would know without it.
COSMETIC = {
    "clock": (
        "clock",
        [*map(clock, ["%H:%M:%S", "Server time: %H:%M", "%Y-%m-%dT%H:%M:%SZ", "%a, %d %b %Y %H:%M:%S GMT"])],
    ),
    "date of rendering": (
        "current-date",
        [
            *map(
                clock,
                ["Page generated on %B %d, %Y at %I:%M %p", "Today is %A, %d %B %Y", "Stand: %d.%m.%Y %H:%M"],
            ),
            *map(clock, ["Last updated %d/%m/%Y", "更新时间：%Y年%m月%d日 %H:%M"]),
            count("Rendered in 0.{} seconds"),
        ],
    ),
    "relative time": (
        "timeago",
        [
            count(form, 59)
            for form in ("{} minutes ago", "Posted {} days ago", "vor {} Minuten", "hace {} horas", "{}分前")
        ],
    ),
    "counter": (
        "view-count",
        [
            *map(
                count,
                ["{:,} views", "Comments ({})", "{} people are viewing this", "Просмотров: {}", "{} shares"],
            ),
            *map(count, ["This page has been viewed {:,} times.", "阅读 {}"]),
        ],
    ),
    "token": (
        "csrf-token",
        [*map(token, ["Request ID: {}", "{}", '<input type="hidden" value="{}">', "Ref {}"])],
    ),
    "ad": (
        "ad-slot",
        [lambda rng: f"Sponsored: {words(rng, 7)}", lambda rng: f'Ad · <a href="/c">{words(rng, 5)}</a>'],
    ),
    "related list": (
        "related-posts",
        [
            teasers,
            lambda rng: f"<h3>You may also like</h3>{teasers(rng)}",
            lambda rng: f"<h4>関連記事</h4>{teasers(rng)}",
        ],
    ),
    "sidebar": ("sidebar", [lambda rng: f"<aside><h3>{words(rng, 2)}</h3>{teasers(rng)}</aside>"]),
}
BLOCKS_ONLY = {"ad", "related list", "sidebar"}
FACTS = [
    ("The hearing is on 12 March 2026.", "The hearing is on 19 March 2026."),
    ("Deadline: 2026-05-01", "Deadline: 2026-05-08"),
    ("Doors open at 19:30.", "Doors open at 20:00."),
    (
        "The firm was founded 30 years ago by two sisters.",
        "The firm was founded 40 years ago by two sisters.",
    ),
    ("The council received 300 comments on the plan.", "The council received 800 comments on the plan."),
    ("SKU: 48a1c9e277", "SKU: 48a1c9e278"),
    ("In stock", "Sold out"),
    ("会議は2026年3月12日に開かれます。", "会議は2026年3月19日に開かれます。"),
    (
        "Die Sitzung findet am 12.03.2026 um 10:00 Uhr statt.",
        "Die Sitzung findet am 12.03.2026 um 11:00 Uhr statt.",
    ),
]
ROW = "<table><tr><th>Plan<th>Basic<th>Pro<tr><td>{}<td>{}<td>{}</table>"
SENTENCE = "The northern pier stays open to walkers throughout the works."
STRUCTURED = {
    "cell": [
        (ROW.format("Timeout", "00:20:00", "01:00:00"), ROW.format("Timeout", "08:00:00", "01:00:00")),
        (ROW.format("Traffic", "1,204 views", "any"), ROW.format("Traffic", "1,377 views", "any")),
        (ROW.format("Backups", "Yes", ""), ROW.format("Backups", "", "Yes")),
    ],
    "count in prose": [
        ("<p>The plan includes 10,000 views.</p>", "<p>The plan includes 1,000 views.</p>"),
        ("<p>Includes 10,000 views</p>", "<p>Includes 1,000 views</p>"),
        ("<ul><li>10,000 views<li>Email support</ul>", "<ul><li>1,000 views<li>Email support</ul>"),
    ],
    "time standing alone": [("<p>00:20:00</p>", "<p>08:00:00</p>"), ("<p>19:30</p>", "<p>20:00</p>")],
    "code": [
        ("<pre>Generated at 10:15:31</pre>", "<pre>Generated at 11:47:52</pre>"),
        ("<pre>9f86d081884c7d659a2feaa0</pre>", "<pre>60303ae22b998861bce3b28f</pre>"),
        ("<pre>echo 'ready'</pre>", "<pre>echo ‘ready’</pre>"),
        ("<pre>if ready:\n    start()\n    stop()</pre>", "<pre>if ready:\n    start()\nstop()</pre>"),
    ],
    "strike-through": [(f"<p>{SENTENCE}</p>", f"<p><{tag}>{SENTENCE}</{tag}></p>") for tag in ("s", "del")],
    "link target": [
        (
            f'<p>{SENTENCE} <a href="{old}">The notice</a></p>',
            f'<p>{SENTENCE} <a href="{new}">The notice</a></p>',
        )
        for old, new in [("/notice-1.pdf", "/notice-2.pdf"), ("/notice?id=7", "/notice?id=8")]
    ],
}
SLOT = "\ue000slot\ue000"


def in_template(node):
    while (node := node.parent) and node.tag not in ("body", "main"):
        names = f"{node.attrs.get('class')} {node.attrs.get('id')} {node.attrs.get('role')}"
        if node.tag in ("nav", "aside", "footer", "header", "a", "noscript"):
            return True
        # The wrapper of an article may have any name, such as "modal-enabled".
        if TEMPLATE.search(names) and not node.css_first("h1,[itemprop=articleBody],.entry-content"):
            return True
    return False


def prose(tree):
    """The longest runs of text in the page's body, outside what is plainly its template."""
    runs = [
        node
        for node in tree.body.traverse(include_text=True)
        if node.is_text_node
        and node.parent.tag in ("p", "div", "span", "li", "td")
        and len(node.text().strip()) > 15
    ]
    runs = [node for node in runs if not in_template(node) and not NOTICE.search(node.text())] or runs
    runs.sort(key=lambda node: -len(node.text().strip()))
    return [node for node in runs[:12] if 3 * len(node.text().strip()) > len(runs[0].text().strip())]


def cosmetic_edit(tree, rng):
    kind = rng.choice(list(COSMETIC))
    name, spellings = COSMETIC[kind]
    spell = rng.choice(spellings)
    label = rng.choice([f' class="{name}"', ""])
    place = rng.choice(["top", "bottom", "content", "content", "paragraph"])
    tag = "span" if place == "paragraph" and kind not in BLOCKS_ONLY else "div"
    if place == "top":
        tree.body.first_child.insert_before(SLOT)
    elif place == "bottom":
        tree.body.insert_child(SLOT)
    elif tag == "span":
        rng.choice(prose(tree)).parent.insert_child(SLOT)
    else:
        rng.choice(prose(tree)).parent.insert_after(SLOT)
    fillings = (f" <{tag}{label}>{spell(rng)}</{tag}>" for _ in range(3))
    return f"{kind}, {'with' if label else 'no'} class", *fillings


def real_edit(tree, rng):
    kind = rng.choice(
        [
            "title",
            "new paragraph",
            "lost text",
            "word",
            "word",
            "figure",
            "price",
            "fact",
            "fact",
            *STRUCTURED,
        ]
    )
    run = rng.choice(prose(tree))
    if kind == "title":
        run = tree.css_first("title").first_child
    elif kind == "figure":
        run = next((node for node in prose(tree) if re.search(r"\d", node.text())), run)
    text = run.text().replace("&", "&amp;").replace("<", "&lt;")
    if kind in STRUCTURED:
        run.parent.insert_after(SLOT)
        return kind, *rng.choice(STRUCTURED[kind])
    if kind in ("new paragraph", "price", "fact"):
        run.parent.insert_after(SLOT)
        old, new = {
            "new paragraph": ("", f"{words(rng, 25)}."),
            "price": [
                rng.choice(["${}.99", "{},00 €", "Now £{}"]).format(price)
                for price in rng.sample(range(999), 2)
            ],
            "fact": rng.choice(FACTS),
        }[kind]
        return kind, f"<p>{old}</p>", f"<p>{new}</p>"
    run.replace_with(SLOT)
    if kind == "lost text":
        return kind, text, ""
    digits = list(re.finditer(r"\d", text)) if kind == "figure" else []
    match = rng.choice(digits or list(re.finditer(r"\w+", text)))
    replacement = str((int(match[0]) + 1) % 10) if digits else "quince"
    return kind, text, text[: match.start()] + replacement + text[match.end() :]


def judge(url, source, edit, rng):
    tree = LexborHTMLParser(source, scripting=True)
    kind, *fillings = edit(tree, rng)
    markup = tree.html

    def read(filling):
        page = analyse(url, markup.replace(SLOT, filling).encode(), "text/html; charset=utf-8", [], [], ())
        return Version(page.title, page.text, page.evidence)

    delivered, history = read(fillings[0]), (PageNoise(), HostNoise(), 1)
    verdict = judge_change(compare(delivered, read(fillings[1])), *history, look=0)
    if looked_again := bool(verdict.look_again):
        verdict = judge_change(compare(delivered, read(fillings[-1])), *history, look=1)
    return kind, fillings[1], verdict.change, looked_again


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=20, help="edits of each sort to a page")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", action="store_true", help="print each wrong verdict")
    args = parser.parse_args()
    if not PAGES.is_dir():
        print(f"Skipped: the pages are not in {PAGES}.")
        return 0
    rng = random.Random(args.seed)
    pages = [
        (page["url"], html_to_unicode(None, gzip.decompress((PAGES / page["file"]).read_bytes()))[1])
        for page in json.loads((PAGES / "manifest.json").read_text())["pages"]
    ]
    rates = []
    for fault, edit in (("false changes", cosmetic_edit), ("missed changes", real_edit)):
        tried, wrong, second_looks, settled = Counter(), Counter(), 0, 0
        for url, source in pages:
            for _ in range(args.rounds):
                kind, filling, reason, looked_again = judge(url, source, edit, rng)
                second_looks += looked_again
                settled += looked_again and reason is None
                tried[kind] += 1
                if (reason is None) == (edit is real_edit):
                    wrong[kind] += 1
                    if args.show:
                        print(f"  {url[:40]} | {kind} | {filling.strip()[:90]!r} | {reason}")
        rates.append(wrong.total() / tried.total())
        print(f"{fault}: {wrong.total()} of {tried.total()} ({rates[-1]:.2%})")
        print(f"    {second_looks} second looks")
        if edit is cosmetic_edit:
            print(f"    behind a page cache: {(wrong.total() + settled) / tried.total():.2%}")
        for kind in sorted(tried):
            print(f"    {kind:32}{wrong[kind]:4} of {tried[kind]}")
    return int(max(rates) >= 0.02)


if __name__ == "__main__":
    sys.exit(main())
