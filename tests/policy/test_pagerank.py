import random

import numpy as np
import pytest

from googlebotlike.policy import pagerank as module
from googlebotlike.policy.pagerank import DAMPING, SEED_SHARE, pack_links, pagerank, unpack_links


def ranks(graph, seeds=()):
    pages = (
        (key, pack_links([to for to, _ in links], [w for _, w in links])) for key, links in graph.items()
    )
    keys, scores = pagerank(pages, seeds)
    return dict(zip(keys.tolist(), scores.tolist(), strict=True))


def dense_ranks(graph, seeds):
    """Solves the linear system outright."""
    keys = sorted({*graph, *(to for links in graph.values() for to, _ in links)})
    seeds = seeds & {*keys}
    jump = np.array([(1 - SEED_SHARE) / len(keys) + SEED_SHARE * (key in seeds) / len(seeds) for key in keys])
    follow = np.zeros((len(keys), len(keys)))
    for key, links in graph.items():
        for to, weight in links:
            follow[keys.index(to), keys.index(key)] += weight
    scores = np.linalg.solve(np.eye(len(keys)) - DAMPING * follow, jump)
    return dict(zip(keys, scores / scores.mean(), strict=True))


@pytest.mark.parametrize("block_bytes", [1000, module.BLOCK_BYTES])
@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_a_dense_computation(seed, block_bytes, monkeypatch):
    monkeypatch.setattr(module, "BLOCK_BYTES", block_bytes)
    rng = random.Random(seed)
    keys = [rng.getrandbits(63) for _ in range(80)]
    graph = {}
    for key in keys[:50]:  # the rest are never fetched
        targets = rng.choices(keys, k=rng.randrange(8))
        graph[key] = [(to, rng.uniform(0.5, 1) / len(targets)) for to in targets]
    seeds = {*keys[:3], 12345}
    assert ranks(graph, seeds) == pytest.approx(dense_ranks(graph, seeds), rel=1e-3)


def test_the_heavier_link_passes_more():
    scores = ranks({1: [(2, 0.8), (3, 0.2)]})
    assert scores[2] > scores[3] > scores[1]
    assert sum(scores.values()) == pytest.approx(3)


def test_a_seed_outranks_its_twin():
    scores = ranks({1: [(3, 1.0)], 2: [(3, 1.0)]}, seeds=[2])
    assert scores[2] > 2 * scores[1]


def test_graphs_without_links():
    assert ranks({}, seeds=[1]) == {}
    assert ranks({1: [], 2: []}) == pytest.approx({1: 1, 2: 1})


@pytest.mark.parametrize("links", [([], []), ([2**63 - 1, 0], [0.75, 0.25])])
def test_links_survive_packing(links):
    assert unpack_links(pack_links(*links)) == links
