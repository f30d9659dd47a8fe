import random

import msgspec
import pytest

from googlebotlike.policy import parameters
from googlebotlike.urls import digest

ORIGIN = "http://site.test"


class Host:
    """Offers paths to the policy as the engine would; `content` says what each one shows."""

    def __init__(self, content):
        self.content, self.state = content, parameters.Parameters()
        self.fetched, self.dropped = set(), {}

    def offer(self, paths):
        for path in paths:
            if path in self.fetched:
                continue
            if verdict := parameters.redundant(self.state, ORIGIN + path):
                self.dropped[path] = verdict
                self.offer([verdict.url.removeprefix(ORIGIN)])
            else:
                self.fetched.add(path)
                parameters.learn(self.state, ORIGIN + path, digest(str(self.content(path)).encode()))
        return self


def bare(path):
    return path.partition("?")[0]


@pytest.mark.parametrize("order", [1, -1])
def test_a_useless_parameter_is_learned_whichever_url_comes_first(order):
    pairs = ([f"/item/{n}", f"/item/{n}?ref=list"][::order] for n in range(500))
    host = Host(bare).offer(path for pair in pairs for path in pair)
    assert len(host.dropped) > 450
    assert all(verdict.url == ORIGIN + bare(path) for path, verdict in host.dropped.items())
    assert "ref" in host.dropped[min(host.dropped)].reason


def test_variants_alone_teach_it_and_other_parameters_keep_their_spelling():
    paths = [f"/view?z=%7e{n % 5}&visit={n}x&a=1" for n in range(300)]
    host = Host(lambda path: path.partition("&")[0]).offer(paths)
    assert len(host.dropped) > 250
    assert {verdict.url for verdict in host.dropped.values()} == {
        f"{ORIGIN}/view?z=%7e{n}&a=1" for n in range(5)
    }


def test_a_parameter_can_matter_under_one_path_only():
    host = Host(lambda path: path if path.startswith("/shop/list") else bare(path))
    host.offer(f"/shop/{script}?sort=s{n}" for script in ("about", "list") for n in range(50))
    assert {bare(path) for path in host.dropped} == {"/shop/about"}


@pytest.mark.parametrize("name", ["page", "seite"])
def test_paging_is_not_lost_to_first_pages_or_pages_past_the_end(name):
    def content(path):
        number = int(path.partition("=")[2] or 1)
        return bare(path), number if number <= 30 else "nothing"

    host = Host(content).offer(f"/tag/{n}{query}" for n in range(20) for query in ("", f"?{name}=1"))
    host.offer(f"/tag/99?{name}={n}" for n in range(31, 60))
    wanted = [f"/tag/{tag}?{name}={n}" for tag in range(20) for n in range(2, 31)]
    assert host.offer(wanted).fetched >= set(wanted)


def test_an_untried_value_is_fetched():
    host = Host(bare).offer(f"/item/{n}{query}" for n in range(50) for query in ("", "?view=plain"))
    assert host.dropped
    assert "/item/3?view=reviews" in host.offer(["/item/3?view=reviews"]).fetched


def test_samples_thin_out_and_one_difference_unlearns_for_good():
    host = Host(bare).offer(["/a"])
    counts = [len(host.offer(f"/a?v=x{k}-{n}" for n in range(500)).fetched) for k in range(2)]
    assert counts[0] > counts[1] - counts[0] > 0
    assert not parameters.reprieved(host.state)

    host.content = str
    host.offer(f"/a?v=y{n}" for n in range(200))
    assert [parameters.reprieved(host.state), parameters.reprieved(host.state)] == [True, False]

    host.content, host.dropped = bare, {}
    assert not host.offer(f"/a?v=z{n}" for n in range(100)).dropped


def test_any_urls_leave_the_state_small_and_what_matters_is_never_dropped():
    rng = random.Random(2)
    names = ["a", "b", "c", "long" * 100, ""]

    def any_path():
        query = "&".join(f"{rng.choice(names)}={rng.randrange(3)}" for _ in range(rng.randrange(5)))
        return f"/{rng.choice('xyz') * rng.randrange(60)}?{query}".rstrip("?")

    host = Host(str).offer(any_path() for _ in range(4000))
    saved = msgspec.json.encode(host.state)
    assert not host.dropped
    assert len(saved) < 64_000
    assert msgspec.json.decode(saved, type=parameters.Parameters) == host.state
