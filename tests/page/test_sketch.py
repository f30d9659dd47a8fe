import random

import pytest

from googlebotlike.page.sketch import bands, overlap, sketch_of

ALPHABETS = {"latin": "abcdefghijklmnop   ", "chinese": [chr(0x4E00 + n) for n in range(500)]}


def sketched(text):
    return sketch_of(text.encode())


@pytest.mark.parametrize("script", ALPHABETS)
@pytest.mark.parametrize("shared", [0, 0.3, 0.7, 1])
def test_overlap_estimates_jaccard(script, shared):
    rng = random.Random(4)
    estimates = []
    for _ in range(20):
        a, b = ("".join(rng.choices(ALPHABETS[script], k=2000)) for _ in range(2))
        cut = int(2000 * shared)
        estimates.append(overlap(sketched(a), sketched(a[:cut] + b[cut:])))
    assert sum(estimates) / 20 == pytest.approx(shared / (2 - shared), abs=0.05)


@pytest.mark.parametrize("script", ALPHABETS)
def test_near_duplicates_share_a_band_and_strangers_none(script):
    rng = random.Random(5)
    for _ in range(30):
        text, other = ("".join(rng.choices(ALPHABETS[script], k=3000)) for _ in range(2))
        keys = set(bands(sketched(text)))
        assert all(0 <= key < 1 << 63 for key in keys)
        assert keys & set(bands(sketched(f"{text[:900]} 12 views {text[900:]}")))
        assert not keys & set(bands(sketched(other)))


def test_short_and_empty_texts():
    assert (sketched(""), bands(b""), overlap(b"", b"")) == (b"", [], 0)
    assert overlap(sketched("Gone"), sketched("gone")) == 1
    assert overlap(sketched("Gone"), sketched("Here")) == 0
    assert not set(bands(sketched("Gone"))) & set(bands(sketched("Here")))
    assert len(sketched("word " * 50_000)) == 128
