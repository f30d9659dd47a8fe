import random

import pytest

from googlebotlike.urls import MAX_URL_LENGTH, BadUrl, OtherScheme, key_form, locate

BASE = "http://a.test/d/p?x=1"
PIECES = [
    *(
        "http://",
        "HTTPS://",
        "//",
        "/",
        "\\",
        ".",
        "..",
        "?",
        "#",
        "&",
        "=",
        ";",
        ":",
        "@",
        " ",
        "\t",
        "[",
        "]",
    ),
    *(
        "a.test",
        "B.Test",
        "bücher.test",
        ":80",
        ":8080",
        "[::1]",
        "é",
        "%",
        "%2f",
        "%41",
        "%2e",
        "%25",
        "4",
        "1",
    ),
    *("p", "utm_source=x", ";jsessionid=AB12", "\0", "\ud800"),
]


def located(seed):
    rng = random.Random(seed)
    for _ in range(5000):
        reference = "".join(rng.choices(PIECES, k=rng.randint(1, 7)))
        try:
            yield locate(reference, BASE)
        except BadUrl:
            continue


def test_locating_twice_changes_nothing():
    for target in located(1):
        assert locate(target.url) == target


def test_targets_are_fit_to_fetch_and_store():
    for target in located(2):
        assert target.url.isascii() and "#" not in target.url and " " not in target.url
        assert target.url.split("/")[2] == target.host == target.host.lower()
        assert "@" not in target.host
        assert 0 <= target.key < 1 << 63


def test_spellings_of_one_url_share_a_key_and_other_urls_do_not():
    rng = random.Random(3)
    for _ in range(500):
        pairs = [f"{name}={rng.randrange(9)}" for name in rng.sample("abcdefg", 3)]
        key = locate(f"http://a.test/~p?{'&'.join(pairs)}").key
        noisy = [*pairs, rng.choice(["utm_medium=x", "gclid=1", "PHPSESSID=ab12", ""])]
        rng.shuffle(noisy)
        assert locate(f"HTTP://user:pw@A.test:80/x/../%7ep?{'&'.join(noisy)}#f").key == key
        assert locate(f"http://a.test/~p?{'&'.join(pairs)}0").key != key
        assert locate(f"http://a.test/~P?{'&'.join(pairs)}").key != key


def test_a_session_id_in_the_path():
    first, second = (
        locate(f"/p;jsessionid={session}?id=3", BASE) for session in ("AB12.node7", "CD34.node2")
    )
    assert first.key == second.key
    assert key_form(first.url) == "http://a.test/p?id=3"


@pytest.mark.parametrize(("a", "b"), [("/a%2Fb", "/a/b"), ("?t=1&t=2", "?t=2&t=1"), ("?sid=1", "?sid=2")])
def test_meaningful_differences_stay(a, b):
    assert locate(a, BASE).key != locate(b, BASE).key


def test_refusals():
    with pytest.raises(OtherScheme):
        locate("mailto:a@a.test", BASE)
    with pytest.raises(BadUrl, match="longer"):
        locate("/" + "x" * MAX_URL_LENGTH, BASE)
    with pytest.raises(BadUrl) as refusal:
        locate("http://user:secret@[oops/")
    assert "secret" not in str(refusal.value)
