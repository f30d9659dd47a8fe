"""Trains the main-content network on WCXB, or judges it by cross-validation. Needs PyTorch.

python benchmarks/train_extractor.py             # writes googlebotlike/page/network.npz
python benchmarks/train_extractor.py --folds 5   # each site is judged by a network that never saw it
"""

import argparse
import random
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch
from urllib.parse import urlsplit
from zlib import crc32

import numpy as np
import tldextract
import torch
import wcxb
from torch.nn.functional import binary_cross_entropy_with_logits, embedding_bag

from googlebotlike.page import network
from googlebotlike.page.document import HtmlDocument
from googlebotlike.page.features import Features, features_of
from googlebotlike.page.layout import Layout
from googlebotlike.page.metadata import declared_types, read_metadata
from googlebotlike.page.model import Analysis

NAME, AFFIX, CONTAINER, PASSED_DOWN, BLOCK, SHARED, CONTEXT = 16, 4, 24, 12, 48, 8, 32  # widths
LEAST_SITES = 40  # that use a token or an affix, for it to be learned
EPOCHS, BATCH, RATE, DECAY, FORGET = 6, 8, 0.005, 0.2, 0.4
RECALL = 1.5  # how many spare words a lost one is worth
SHINGLE = 4
ENTROPY = 0.2  # its weight beside the score
CREDIT = "Trained on the development set of WCXB, by Murrough Foley, CC BY 4.0"
domain_of = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)


class Example(NamedTuple):
    page: dict
    site: str
    features: Features
    tokens: list[set[str]]  # of each container
    labels: np.ndarray
    words: np.ndarray


def example_of(page: dict) -> Example | None:
    document = HtmlDocument(wcxb.html_of(page), xhtml=False)
    head = Analysis(title=document.title())
    read_metadata(head, document, "http://site.test/")
    types = declared_types(head, document)
    noscript = document.noscript()
    document.reduce_to_visible((), "")
    layout = Layout(document)
    if noscript and layout.size.sum() < 1000:
        noscript.reduce_to_visible((), "")
        layout = Layout(noscript)
    if not layout.texts:
        return None
    features = features_of(layout, head.title, types)
    tokens = [
        [token for names in features.names[start:end] for token in sorted(network.tokens_of(names))]
        for start, end in zip(features.wrappers, [*features.wrappers[1:], None], strict=True)
    ]
    blocks = [wcxb.words(text) for text in layout.texts]
    labels, words = labels_of(blocks, page["main_content"]), np.float32([len(block) for block in blocks])
    return Example(page, site_of(page), features, tokens, labels, words)


def site_of(page: dict) -> str:
    return domain_of(urlsplit(page["url"] or "").hostname or "").domain


def labels_of(blocks: list[list[str]], truth: str) -> np.ndarray:
    """The share of each block's words that stand in the truth, in runs. Copies share what it has of them."""
    wanted, found = wcxb.words(truth), [word for block in blocks for word in block]
    shingles = Counter(zip(*(wanted[at:] for at in range(SHINGLE)), strict=False))
    runs = list(zip(*(found[at:] for at in range(SHINGLE)), strict=False))
    covered, left = np.zeros(len(found)), shingles.copy()
    for at, run in enumerate(runs):
        if run in shingles:
            covered[at : at + SHINGLE] = 1
    lines = {tuple(wcxb.words(line)) for line in truth.split("\n")}
    labels, at = np.zeros(len(blocks), np.float32), 0
    for number, block in enumerate(blocks):
        own = runs[at : at + max(0, len(block) - SHINGLE + 1)]
        labels[number] = covered[at : at + len(block)].mean() if block else 0
        if len(block) > 2 * SHINGLE and labels[number] > 0.5:
            labels[number] *= 1 if sum(left[run] > 0 for run in own) > len(own) / 4 else 0.2
            left.subtract(own)
        elif tuple(block) in lines and block:
            labels[number] = max(labels[number], 0.6)
        at += len(block)
    return labels


def common(examples: list[Example], items_of) -> list:
    sites = Counter(item for _, item in {(e.site, item) for e in examples for item in items_of(e)})
    return sorted(item for item, count in sites.items() if count >= LEAST_SITES)


def joined(pages: list[Features]) -> Features:
    """Several pages as one, in tensors."""
    blocks = np.cumsum([0] + [len(page.blocks) for page in pages])
    containers = np.cumsum([0] + [len(page.containers) for page in pages])

    def join(field, offsets=None, axis=-1):
        arrays = [getattr(page, field) for page in pages]
        if offsets is not None:
            arrays = [array + offset for array, offset in zip(arrays, offsets, strict=False)]
        return torch.from_numpy(np.concatenate(arrays, axis))

    return pages[0]._replace(
        blocks=join("blocks", axis=0),
        containers=join("containers", axis=0),
        spans=join("spans", blocks),
        **{field: join(field, containers) for field in ("closing", "closed", "ancestors")},
    )


def initial_weights(sample: Features, tokens: int, affixes: int) -> dict[str, torch.Tensor]:
    shapes = {
        "container": (sample.containers.shape[1] + NAME, CONTAINER),
        "passed down": (CONTAINER, PASSED_DOWN),
        "block": (
            sample.blocks.shape[1] + 2 * AFFIX + PASSED_DOWN + len(sample.ancestors) * CONTAINER,
            BLOCK,
        ),
        "shared": (BLOCK, SHARED),
        "context": (BLOCK + len(sample.spans) * SHARED, CONTEXT),
        "output": (CONTEXT, 1),
    }
    weights = {name: torch.randn(shape) / shape[0] ** 0.5 for name, shape in shapes.items()}
    weights["passed down"] *= 0.3
    weights |= {f"{name} bias": torch.zeros(shape[1]) for name, shape in shapes.items()}
    weights["token vectors"] = torch.randn(tokens, NAME) * 0.02
    weights["affix vectors"] = torch.randn(affixes, AFFIX) * 0.02
    return {name: weight.requires_grad_() for name, weight in weights.items()}


def loss_of(logits: torch.Tensor, batch: list[Example]) -> torch.Tensor:
    """Cross-entropy by words, and a smooth form of the score itself. Each page counts the same."""
    sizes = torch.tensor([len(example.words) for example in batch])
    page = torch.arange(len(batch)).repeat_interleave(sizes)
    labels = torch.from_numpy(np.concatenate([example.labels for example in batch]))
    words = torch.from_numpy(np.concatenate([example.words for example in batch]))

    def by_page(values):
        return torch.zeros(len(batch)).index_add(0, page, values)

    chances, wanted = logits.sigmoid(), by_page(labels * words)
    errors = binary_cross_entropy_with_logits(
        logits, labels, reduction="none", pos_weight=torch.tensor(RECALL)
    )
    entropy = by_page(errors * (words + 2)) / (wanted + by_page(words + 2)) * 2
    score = (
        (1 + RECALL) * by_page(chances * labels * words) / (RECALL * wanted + by_page(chances * words) + 1)
    )
    return (entropy * ENTROPY - score).mean()


def train(examples: list[Example]) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    rng = random.Random(0)
    # Where most of the truth is not on the page, as when scripts supply it, there is nothing to learn.
    examples = [e for e in examples if e.labels @ e.words > 0.4 * len(wcxb.words(e.page["main_content"]))]
    tokens = common(examples, lambda e: {token for container in e.tokens for token in container})
    affixes = np.array([0, *common(examples, lambda e: set(e.features.affixes.ravel().tolist()))], np.uint64)
    row_of = {token: row for row, token in enumerate(tokens)}
    is_word = torch.tensor([token[0].isalpha() for token in tokens])
    prepared = []
    for example in examples:
        bags = [[row_of[token] for token in container if token in row_of] for container in example.tokens]
        rows, sizes = torch.tensor([row for bag in bags for row in bag]), torch.tensor(list(map(len, bags)))
        prepared.append(
            (example, rows, sizes, torch.from_numpy(network.affix_rows(affixes, example.features.affixes)))
        )

    weights = initial_weights(examples[0].features, len(tokens), len(affixes))
    optimiser = torch.optim.AdamW(weights.values(), RATE, weight_decay=DECAY, fused=True)
    starts = range(0, len(prepared), BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, RATE, total_steps=EPOCHS * len(starts), pct_start=0.1
    )
    for _ in range(EPOCHS):
        rng.shuffle(prepared)
        for start in starts:
            batch, rows, sizes, affix_rows = zip(*prepared[start : start + BATCH], strict=True)
            # Words are forgotten at random, so that the network also manages on sites that use others.
            remembered = (torch.rand(len(tokens)) > FORGET) | ~is_word
            sizes = torch.cat(sizes)
            names = embedding_bag(
                torch.cat(rows),
                weights["token vectors"] * remembered[:, None],
                sizes.cumsum(0) - sizes,
                mode="sum",
            )
            known = torch.rand(len(affixes)) > (1 if rng.random() < 0.15 else FORGET)
            affix_rows = torch.cat(affix_rows, 1)
            ends = torch.cat(list(weights["affix vectors"][affix_rows * known[affix_rows]]), 1)
            page = joined([example.features for example in batch])
            logits = network.forward(weights, page, names, ends, torch.cat)
            optimiser.zero_grad()
            loss_of(logits, batch).backward()
            torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
            optimiser.step()
            schedule.step()
    learned = {name: weight.detach().numpy() for name, weight in weights.items()}
    return learned | {"tokens": np.array(tokens), "affixes": affixes}


def fold_of(page: dict, folds: int) -> int:
    return crc32(site_of(page).encode()) % folds


def cross_validate(examples: list[Example], folds: int) -> None:
    """Scores the whole analysis, rules included, with each fold's network in place of the shipped one."""
    scored = []
    for fold in range(folds):
        unseen = network.Network(train([e for e in examples if fold_of(e.page, folds) != fold]))
        with patch("googlebotlike.page.content.shipped_network", return_value=unseen):
            pages = [page for page in wcxb.pages() if fold_of(page, folds) == fold]
            scored += [
                (page, wcxb.score(wcxb.analysed(page, wcxb.html_of(page)).text, page["main_content"]))
                for page in pages
            ]
    print(f"{'':16}F1     precision  recall")
    for kind, (f1, precision, recall) in wcxb.by_type(scored).items():
        print(f"{kind:16}{f1:.3f}  {precision:.3f}      {recall:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--folds", type=int, help="cross-validate, and write nothing")
    folds = parser.parse_args().folds
    torch.set_num_threads(1)
    examples = [example for page in wcxb.pages() if (example := example_of(page))]
    if folds:
        cross_validate(examples, folds)
    else:
        np.savez_compressed(Path(network.__file__).with_suffix(".npz"), credit=CREDIT, **train(examples))


if __name__ == "__main__":
    main()
