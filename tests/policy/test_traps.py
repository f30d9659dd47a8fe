import random
from datetime import date, timedelta
from pathlib import Path
from string import ascii_lowercase

import msgspec
import pytest
from trapcrawl import ORIGIN, Crawl, files_under
from trapsite import STYLES, TrapSite, document, gibberish

from googlebotlike.page.model import Analysis
from googlebotlike.policy import traps
from googlebotlike.urls import locate

FILLER = "Some filler that every page has."


def salad(rng, words=20):
    return " ".join(gibberish(rng) for _ in range(words))


def crawl_whole(links, text=lambda rng: FILLER, **options):
    """Crawl a site given as each path's links, and demand every page."""
    numbers = {path: n for n, path in enumerate(links)}

    def respond(path):
        return 200, document(f"Page {numbers[path]}", text(random.Random(path)), links[path], ["/"])

    crawl = Crawl(respond, len(links) + 1, **options)
    assert set(crawl.fetched) == set(links)
    return crawl


def crawl_endless(page_at, limit):
    crawl = Crawl(lambda path: (200, document(*page_at(path, random.Random(path)), ["/"])), limit)
    assert len(crawl.fetched) < limit
    return crawl


@pytest.mark.parametrize("seed", range(6))
def test_500_real_pages_among_four_traps_take_under_1000_fetches(seed):
    site = TrapSite(seed, **{name: options[seed % len(options)] for name, options in STYLES.items()})
    crawl = Crawl(site.respond, 1000, order=["rank", "breadth", "depth"][seed // 2])
    assert len(site.real) == 500
    assert set(site.real) <= set(crawl.fetched)
    assert len(crawl.fetched) < 1000
    kinds = {reason.partition(":")[0] for reason in crawl.refused.values()}
    assert {"endless calendar", "facet combinations", "endless generated pages"} <= kinds


NAMES = {
    "numbered": lambda n: f"/p/{n}",
    "hashed": lambda n: f"/d/{random.Random(n).getrandbits(64):x}",
    "grid": lambda n: f"/read?book={n // 20}&chapter={n % 20}",
    "posts": lambda n: f"/{2000 + n // 100}/{n % 12 + 1:02}/post-{n}",
    "turns": lambda n: "/t/" + "/".join("lr"[int(bit)] for bit in bin(n + 1)[3:]),
}
GRAPHS = {
    "chain": lambda n, size: [n + 1],
    "binary tree": lambda n, size: [2 * n + 1, 2 * n + 2],
    "wide tree": lambda n, size: range(5 * n + 1, 5 * n + 6),
    "random": lambda n, size: [n + 1, *random.Random(n).sample(range(size), 3)],
}


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("name", NAMES)
def test_a_dull_made_up_site_is_crawled_whole(name, graph):
    paths = ["/", *map(NAMES[name], range(1, 450))]
    crawl_whole({p: [paths[k] for k in GRAPHS[graph](n, 450) if k < 450] for n, p in enumerate(paths)})


@pytest.mark.parametrize("name", ["numbered", "hashed"])
def test_a_big_site_of_random_links_is_not_taken_for_a_farm(name):
    def respond(path):
        rng = random.Random(path)
        return 200, document("Product", salad(rng), [NAMES[name](n) for n in rng.sample(range(20_000), 4)])

    assert len(Crawl(respond, 600).fetched) == 600


@pytest.mark.parametrize("pager", ["/list?page={}", "/list/{}", "/list?kind=a&sort=b&page={}"])
def test_long_pagination_of_new_items_is_no_trap(pager):
    pages = ["/", *map(pager.format, range(2, 200))]
    links = {page: [f"/item/{n}", *pages[n + 1 : n + 2]] for n, page in enumerate(pages)}
    assert not crawl_whole(links | {f"/item/{n}": [] for n in range(len(pages))}).ever_refused


def test_pagination_that_runs_on_past_its_items_ends():
    def page_at(path, rng):
        if path.startswith("/item"):
            return path, salad(rng), []
        n = int(path.partition("=")[2] or 1)
        items = [f"/item/{n}-{k}" for k in range(3)] if n <= 50 else []
        return f"Page {n}", f"Showing page {n}.", [*items, f"/list?page={n + 1}"]

    assert sum(path.startswith("/item") for path in crawl_endless(page_at, 260).fetched) == 150


@pytest.mark.parametrize(
    ("address", "text"),
    [("/e?at={}", lambda rng: FILLER), ("/calendar/{}", salad)],
    ids=["known by its title", "filled with made-up text"],
)
def test_a_disguised_calendar_ends(address, text):
    def page_at(path, rng):
        n = int("".join(filter(str.isdigit, path)) or 740_000)
        return f"{date.fromordinal(n):%d %B %Y}", text(rng), [address.format(n - 1), address.format(n + 1)]

    assert crawl_endless(page_at, 200).refused


def test_a_diary_with_a_page_for_each_day_is_no_calendar():
    days = ["/", *(f"/diary/{date(2020, 1, 1) + timedelta(n):%Y/%m/%d}" for n in range(300))]
    crawl = crawl_whole({day: days[n + 1 : n + 2] for n, day in enumerate(days)}, lambda rng: salad(rng, 8))
    assert not crawl.ever_refused


def test_items_that_only_facets_lead_to_are_found():
    def page_at(path, rng):
        if path.startswith("/item"):
            return path, salad(rng), []
        chosen = dict(pair.split("=") for pair in path.partition("?")[2].split("&") if pair)
        first = int(chosen.get("kind", 0)) * 100 + int(chosen.get("page", 0)) * 5
        choices = [("kind", 3), ("page", 20), ("sort", 4), ("view", 3), ("size", 5), ("order", 2)]
        variants = [chosen | {name: str(value)} for name, count in choices for value in range(count)]
        links = ["/shop?" + "&".join(map("=".join, sorted(variant.items()))) for variant in variants]
        return "Shop", path, links + [f"/item/{n}" for n in range(first, first + 5)]

    assert sum(path.startswith("/item") for path in crawl_endless(page_at, 1000).fetched) == 300


FARMS = {
    "two links": lambda path, rng: [f"/f/{rng.getrandbits(40)}" for _ in range(2)],
    "thirty links": lambda path, rng: [f"/f/{rng.getrandbits(40):x}" for _ in range(30)],
    "seven digits": lambda path, rng: [f"/f/{rng.randrange(10**7)}" for _ in range(5)],
    "id and slug": lambda path, rng: [f"/f/{rng.getrandbits(30)}/{gibberish(rng)}" for _ in range(5)],
    "three folders": lambda path, rng: [f"/{rng.choice('abc')}/{rng.getrandbits(40)}" for _ in range(5)],
    "any depth": lambda path, rng: ["/" + salad(rng, rng.randint(2, 5)).replace(" ", "/") for _ in range(5)],
    "two parameters": lambda path, rng: [f"/f?a={rng.getrandbits(30)}&b={gibberish(rng)}" for _ in range(4)],
    "two folders in turn": lambda path, rng: [
        f"/{'ab'[path[1:2] == 'a']}/{rng.getrandbits(40)}" for _ in range(9)
    ],
    "sets of tags": lambda path, rng: [
        f"/t/{'+'.join(sorted({*path[3:].split('+'), t}))}" for t in ascii_lowercase
    ],
    "relatives": lambda path, rng: [f"/f/{stem}x{n}" for stem in (path[3:], path[3:-2]) for n in range(3)],
}


@pytest.mark.parametrize("farm", FARMS)
def test_a_link_farm_ends(farm):
    crawl = crawl_endless(lambda path, rng: (salad(rng, 3), salad(rng), FARMS[farm](path, rng)), 400)
    assert crawl.refused


def test_repeated_segments_can_be_real_beside_a_loop():
    steps = ["/", *(f"/step/{n}" for n in range(60)), "/a/", "/a/a/", "/a/a/a/"]

    def page_at(path, rng):
        if path.startswith("/loop/"):
            return path, FILLER, ["x/", "y/"]
        return path, salad(rng), [*steps[steps.index(path) + 1 :][:1], "/loop/"]

    crawl = Crawl(lambda path: (200, document(*page_at(path, random.Random(path)))), 200, order="breadth")
    assert "/a/a/a/" in crawl.fetched
    assert len(crawl.fetched) < 200
    assert all(reason.startswith("repeating path segments") for reason in crawl.refused.values())


def test_a_pattern_loses_its_share_is_sampled_ever_less_and_can_redeem_itself():
    state, shares = traps.Traps(), []
    days = (f"{ORIGIN}/on/{date(2020, 1, 1) + timedelta(n)}" for n in range(2000))
    for _ in range(50):
        traps.learn(state, next(days), Analysis(text="Nothing is on."), wasted=False, new_links=[])
        shares.append(traps.share(state, next(days)))
    assert shares == sorted(shares, reverse=True)
    assert (shares[0], shares[-1]) == (1, 0.1)

    passed = [traps.refusal(state, next(days), 5) is None for _ in range(1000)]
    assert sum(passed[:100]) > sum(passed[100:]) > 0
    assert not traps.reprieved(state)

    traps.learn(state, next(days), Analysis(), wasted=False, new_links=[f"{ORIGIN}/concert"])
    assert [traps.reprieved(state), traps.reprieved(state)] == [True, False]
    assert traps.refusal(state, next(days), 5) is None


def test_even_a_plain_chain_ends():
    assert traps.refusal(traps.Traps(), f"{ORIGIN}/p/1", traps.MAX_TRAIL) is None
    assert "endless chain" in traps.refusal(traps.Traps(), f"{ORIGIN}/p/1", traps.MAX_TRAIL + 1)


def test_any_urls_leave_the_state_small_and_storable():
    rng, state = random.Random(1), traps.Traps()
    parts = ["/", "/", "/", "?", "&", "=", ",", "2020-01", "a/a/a", "size-m", "é", "9" * 90, "x" * 200]

    def any_url():
        pieces = (rng.choice([*parts, gibberish(rng), gibberish(rng)]) for _ in range(rng.randrange(12)))
        return locate(f"{ORIGIN}/{''.join(pieces)}").url

    for _ in range(2000):
        links = [any_url() for _ in range(rng.randrange(10))]
        traps.learn(
            state, any_url(), Analysis(text=salad(rng, 5)), wasted=rng.random() < 0.3, new_links=links
        )
        assert 0 < traps.share(state, any_url()) <= 1
        traps.refusal(state, any_url(), 3)
    saved = msgspec.json.encode(state)
    assert len(saved) < 64_000
    assert msgspec.json.decode(saved, type=traps.Traps) == state


def test_nothing_is_refused_on_a_real_site():
    """benchmarks/traps.py crawls this site and three others whole."""
    root = Path("/usr/share/doc/sqlite3")
    if not (root / "index.html").exists():
        pytest.skip(f"{root} is not installed")
    crawl = Crawl(files_under(root), 150, start="/index.html")
    assert len(crawl.fetched) == 150 and not crawl.ever_refused
