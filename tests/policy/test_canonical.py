import random
from itertools import permutations

import pytest

from googlebotlike.policy.canonical import Candidate, prefer
from googlebotlike.urls import locate

A, B, HOME = "http://site.test/a", "http://site.test/b", "http://site.test/"
SECURE_A = "https://site.test/a"


def page(url, **hints):
    return Candidate(url, locate(url).key, **hints)


@pytest.mark.parametrize(
    ("winner", "loser", "why"),
    [
        (page(A, redirected_to=True, declared=B), page(B, declared=B, in_sitemap=True), "permanent redirect"),
        (page(A), page(B, declared=A, in_sitemap=True), "canonical"),
        (page(A, declared=f"{A}?utm_source=x"), page(B, in_sitemap=True), "names itself"),
        (page(A, in_sitemap=True), page(SECURE_A), "sitemap"),
        (page(SECURE_A), page(A, seed=True), "HTTPS"),
        (page(A), page(SECURE_A, declared=A), "canonical"),
        (page(HOME), page(A, redirected_to=True, in_sitemap=True), "home page"),
        (page(A), page(HOME, declared=A), "canonical"),
        (page(B), page(HOME, borrowed=True, in_sitemap=True, seed=True), "only redirects"),
        (page(A), page(f"{A}?ref=1"), "no query"),
        (page(A, seed=True), page(B), "seed"),
    ],
)
def test_the_stronger_hint_wins_whichever_came_first(winner, loser, why):
    replaces, reason = prefer(loser, winner)
    assert replaces
    assert why in reason
    assert prefer(winner, loser) == (False, reason)


@pytest.mark.parametrize("pair", [(page(A), page(B)), (page(A, declared=B), page(B, declared=A))])
def test_without_a_clear_hint_the_current_page_stays(pair):
    assert not any(prefer(*order)[0] for order in permutations(pair))


def test_no_hints_make_pages_replace_each_other_for_ever():
    rng, urls = random.Random(3), [A, B, HOME, SECURE_A, f"{A}?x=1", "https://site.test/"]
    flags = ["redirected_to", "borrowed", "in_sitemap", "seed"]
    for _ in range(300):
        pages = [
            page(url, declared=rng.choice([None, *urls]), **{flag: rng.random() < 0.3 for flag in flags})
            for url in urls
        ]
        current, reigns = rng.choice(pages), []
        while challengers := [other for other in pages if prefer(current, other)[0]]:
            reigns.append(current)
            current = rng.choice(challengers)
            assert current not in reigns
