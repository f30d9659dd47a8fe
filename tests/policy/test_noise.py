import itertools
import random

import msgspec
import pytest

from googlebotlike.page.analysis import analyse
from googlebotlike.page.change import nearly_same, same_content
from googlebotlike.page.difference import Version, compare
from googlebotlike.page.evidence import Lines
from googlebotlike.policy.noise import HOST_PROOFS, MAX_LOOKS, HostNoise, PageNoise, judge_change

PROSE = "The harbour wall was rebuilt after the winter storms, at a cost that surprised the council. " * 3
NAMES = ["cod", "eels", "crabs", "kelp", "gulls", "seals", "nets", "ropes", "tides", "piers"]


def html(middle):
    body = f"<title>Wall</title><main><h1>Wall</h1><p>{PROSE}</p>{middle}<p>{PROSE} The end.</p></main>"
    page = analyse("http://site.test/wall", body.encode(), "text/html; charset=utf-8", [], [], ())
    return Version(page.title, page.text, page.evidence)


def version(text=(), outside=(), items=(), *, prose=False):
    """A page with these lines in its text, beside it (as links, or as prose), and in a list of links."""
    kinds = "p" * (1 + len(text)) + "l" * len(items) + "P" * len(outside)
    links = {1 + len(text) + number: f"/{item.split()[-1]}" for number, item in enumerate(items)}
    lines = Lines(kinds, links, [PROSE, *text, *items, *outside])
    lines.strict = list(range(len(kinds) - len(outside), len(kinds))) * prose
    return Version("Wall", lines.text(), lines.evidence())


def clock(second):
    return f"{second // 3600 % 24:02}:{second // 60 % 60:02}:{second % 60:02}"


class Watched:
    """A page that is visited as the crawler would, with its history stored in between."""

    keys = itertools.count()

    def __init__(self, serve, host=None):
        self.serve, self.host, self.key = serve, host or HostNoise(), next(self.keys)
        self.delivered, self.noise, self.fetches = serve(), PageNoise(), 0

    def visit(self, looks=range(MAX_LOOKS + 1)):
        for look in looks:
            self.fetches += 1
            now = self.serve()
            verdict = judge_change(compare(self.delivered, now), self.noise, self.host, self.key, look=look)
            self.noise = msgspec.json.decode(msgspec.json.encode(self.noise), type=PageNoise)
            if not verdict.look_again:
                self.delivered = now if verdict.change else self.delivered
                return verdict.change
        raise AssertionError("the looks do not end")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "<table><tr><td>Limit<td>00:20:00<tr><td>a<td>b</table>",
            "<table><tr><td>Limit<td>08:00:00<tr><td>a<td>b</table>",
        ),
        ("<table><tr><th>A<th>B<tr><td>Yes<td></table>", "<table><tr><th>A<th>B<tr><td><td>Yes</table>"),
        ("<pre>Generated at 10:15:31</pre>", "<pre>Generated at 11:47:52</pre>"),
        ("<pre>Request ID: 9f86d081884c</pre>", "<pre>Request ID: 60303ae22b99</pre>"),
        ("<pre>echo 'a'</pre>", "<pre>echo ‘a’</pre>"),
        ("<pre>if a:\n  b\n  c</pre>", "<pre>if a:\n  b\nc</pre>"),
        ("<p>The pier is open.</p>", "<p><s>The pier is open.</s></p>"),
        ('<p>Read <a href="/v1.pdf">the notice</a>.</p>', '<p>Read <a href="/v2.pdf">the notice</a>.</p>'),
        ("<p>Read the notice.</p>", '<p>Read <a href="/v2.pdf">the notice</a>.</p>'),
    ],
)
def test_tables_code_and_structure_are_content_beyond_doubt(old, new):
    assert compare(html(old), html(new)).change and compare(html(new), html(old)).change


@pytest.mark.parametrize(
    "spell",
    [
        lambda n: version([clock(n)]),
        lambda n: version([f"Sivu luotu 4.1.2027 {clock(n)}"]),
        lambda n: version([f"{random.Random(n).getrandbits(128):032x}"]),
        lambda n: version([f"Ann Lee {n} views"]),
        lambda n: version(items=[f"All about {name}" for name in random.Random(n).sample(NAMES, 3)]),
        lambda n: version(outside=["Offers", f"Fly to {NAMES[n % 10]} for ${n}", "Contact"]),
        lambda n: version(outside=[f"Today we think of {NAMES[n % 10]}."], prose=True),
        lambda n: version(outside=["Duration", clock(n)], prose=True),
        lambda n: html(f'<p>Get <a href="/get?id=7&amp;sig={n}">the notice</a> here.</p>'),
    ],
)
def test_a_part_in_doubt_is_noise_if_it_differs_on_every_fetch_and_an_edit_if_it_holds_still(spell):
    ticks = itertools.count(1)
    noisy = Watched(lambda: spell(next(ticks)))
    assert [noisy.visit() for _ in range(6)] == [None] * 6
    assert noisy.fetches == 8
    edited = Watched(lambda: spell(0))
    for edit in range(1, 7):
        edited.serve = lambda edit=edit: spell(edit)
        assert edited.visit() and edited.delivered == spell(edit)


def test_a_price_is_never_noise():
    ticks = itertools.count(1)
    page = Watched(lambda: version([f"${next(ticks)}.99"]))
    assert all(page.visit() for _ in range(6)) and page.fetches == 6


@pytest.mark.parametrize(
    "spell",
    [
        lambda noise, fact: version([clock(noise), clock(fact)]),
        lambda noise, fact: version([f"{clock(noise)} {clock(fact)}"]),
        lambda noise, fact: version(outside=[f"See {NAMES[noise % 10]} today", f"Now ${fact}"]),
        lambda noise, fact: html(f'<p>Get <a href="/get?id={fact}&amp;sig={noise}">the notice</a> here.</p>'),
    ],
)
def test_known_noise_hides_no_edit_beside_it(spell):
    ticks, fact = itertools.count(1), 5000
    page = Watched(lambda: spell(next(ticks), fact))
    assert not any(page.visit() for _ in range(5))
    fact += 1
    assert page.visit() and not page.visit()


def test_a_host_spares_its_other_pages_the_second_look_and_a_mistaken_one_comes_a_visit_late():
    host, ticks = HostNoise(), itertools.count(1)
    pages = [Watched(lambda: version([clock(next(ticks))]), host) for _ in range(20)]
    assert not any(page.visit() for page in pages)
    assert sum(page.fetches for page in pages) == 20 + HOST_PROOFS
    timer = Watched(lambda: version(["00:20:00"]), host)
    timer.serve = lambda: version(["08:00:00"])
    assert [timer.visit(), timer.visit()] == [None, 'the text now says "08:00:00"']


def test_what_changes_beside_the_text_of_every_page_is_reported_once_unless_it_is_a_price():
    host, beside = HostNoise(), ["Latest", "About cod", "Now $5"]
    pages = [Watched(lambda: version(outside=beside), host) for _ in range(5)]
    beside.insert(1, "About eels")
    assert [bool(page.visit()) for page in pages * 2] == [True] + [False] * 9
    beside[-1] = "Now $6"
    assert all(page.visit() for page in pages)


def test_prose_beside_the_text_is_news_of_every_page():
    host, beside = HostNoise(), ["In stock"]
    pages = [Watched(lambda: version(outside=beside, prose=True), host) for _ in range(3)]
    beside[0] = "Sold out"
    assert all(page.visit() for page in pages)


def test_pages_whose_prices_were_left_out_of_their_texts_are_no_duplicates():
    a, b, c = (version(outside=[line], prose=True) for line in ("Now $5", "Now $6", "Printed copy"))
    for alike in (same_content, nearly_same):
        assert not alike(*a[:2], *b[:2], a.evidence, b.evidence)
        assert alike(*a[:2], *c[:2], a.evidence, c.evidence)


def test_a_block_that_only_leaves_the_text_is_no_change():
    assert compare(version(["Sale ends soon"]), version(outside=["Sale ends soon"])).reason is None


def test_with_no_second_look_a_doubt_counts_until_it_has_differed_on_every_visit():
    ticks = itertools.count(1)
    page = Watched(lambda: version([clock(next(ticks))]))
    assert [bool(page.visit([None])) for _ in range(6)] == [True] * 3 + [False] * 3
    page.serve = lambda: version(["08:00:00"])
    assert [bool(page.visit([None])) for _ in range(3)] == [False, True, False]


@pytest.mark.parametrize("seed", range(20))
def test_whatever_came_before_a_still_page_ends_up_delivered(seed):
    rng, host = random.Random(seed), HostNoise()
    values, restless = [0, 0, 0], []

    def serve():
        for part in restless:
            values[part] = rng.randrange(4)
        a, b, c = values
        return version([clock(a)], [f"Now ${b}"], [f"All about {NAMES[c]}"])

    page = Watched(serve, host)
    for _ in range(10):
        restless[:] = rng.sample(range(3), rng.randint(0, 3))
        for _ in range(rng.randrange(6)):
            page.visit()
        restless.clear()
        page.visit()
        page.visit()
        assert page.delivered == serve()
