import random
from collections import Counter

import msgspec
import pytest

from googlebotlike.policy import waste
from googlebotlike.policy.waste import Outcome

SITE = "http://site.test"
NAMES = [
    f"{a}_{b}" for a in "Ash Bay Cob Dew Elk Fen Gap Hop Ivy Jay".split() for b in "abcdefghijklmnopqrst"
]


class Crawl:
    """`answer(path)` gives an outcome and the page's links. Refused URLs come back when a guess proves wrong."""

    def __init__(self, answer):
        self.answer, self.state = answer, waste.Waste()
        self.referrers, self.outcomes, self.refused = {"/": ""}, {}, []
        self.fetched = self.run(["/"])

    def run(self, queue):
        fetched = []
        for path in queue:
            url, referrer = SITE + path, self.referrers[path]
            is_indexed = self.outcomes.get(path) is Outcome.CONTENT
            if not is_indexed and waste.refusal(self.state, url, referrer, is_revisit=path in self.outcomes):
                self.refused.append(path)
                continue
            fetched.append(path)
            self.outcomes[path], links = self.answer(path)
            new = [link for link in links if link not in self.referrers]
            self.referrers |= dict.fromkeys(new, url)
            waste.learn(self.state, url, referrer, self.outcomes[path], [SITE + link for link in new])
            queue += new
            if waste.reprieved(self.state):
                queue += self.refused
                self.refused = []
        self.state = msgspec.json.decode(msgspec.json.encode(self.state), type=waste.Waste)
        return fetched

    def whole_pass(self):
        return self.run([path for path in self.outcomes if path not in self.refused])


def wiki(page, views, answer=lambda path: (Outcome.NOTHING, [])):
    pages = {page.format(name, number): (name, number) for number, name in enumerate(NAMES, 100)}

    def respond(path):
        if path in pages:
            return Outcome.CONTENT, [view.format(*pages[path]) for view in views]
        return (Outcome.CONTENT, list(pages)) if path == "/" else answer(path)

    return respond


@pytest.mark.parametrize(
    ("page", "view"),
    [
        ("/wiki/{0}", "/w/index.php?title={0}&action=history"),
        ("/wiki/{0}", "/w/index.php?title={0}&oldid={1}"),
        ("/wiki/{0}", "/wiki/Special:Backlinks/{0}"),
        ("/show.php?id=space:{0}", "/show.php?id=space%3A{0}&do=edit"),
        ("/2024/{1}/{0}/", "/2024/{1}/{0}/print/"),
        ("/{0}.html", "/login?next=%2F{0}.html&token=9f3c{1}aa"),
        ("/topic/{0}", "/posting.php?mode=quote&post={1}"),
        ("/topic/{0}", "/comment/{1}/reply"),
        ("/article/{1}", "/share/{1}"),
    ],
)
def test_what_can_be_done_to_each_page_is_only_sampled(page, view):
    crawl = Crawl(wiki(page, [view]))
    outcomes = Counter(crawl.outcomes.values())
    assert outcomes[Outcome.CONTENT] == 201
    assert 12 < outcomes[Outcome.NOTHING] < (20 if "?" in view else 45)
    assert len(crawl.whole_pass()) == 202


def test_pages_that_say_noindex_and_nofollow_are_believed_sooner():
    crawl = Crawl(wiki("/wiki/{0}", ["/edit/{0}"], lambda path: (Outcome.DEAD_END, [])))
    assert len(crawl.fetched) == 201 + 6 + 6


@pytest.mark.parametrize(
    "link",
    [
        "/job/{1}",
        "/item?id={1}",
        "/drafts/x{1}y",
        "/wiki/{0}?page=2",
        "/wiki/{0}/page/2/",
        "/list?kind=a&start={1}",
    ],
)
def test_items_and_further_pages_of_lists_are_always_fetched(link):
    assert not Crawl(wiki("/wiki/{0}", [link], lambda path: (Outcome.DEAD_END, []))).refused


def test_one_page_of_dead_links_closes_nothing():
    links = [f"/show?kind=job&id={number}" for number in range(200)]
    assert not Crawl(lambda path: (Outcome.CONTENT, links) if path == "/" else (Outcome.DEAD_END, [])).refused


def test_one_page_with_content_keeps_its_pattern_open_for_good():
    def answer(path):
        return Outcome.CONTENT if NAMES[2] in path else Outcome.NOTHING, []

    assert not Crawl(wiki("/shop/{0}", ["/shop/{0}?tab=reviews"], answer)).refused


@pytest.mark.parametrize("behind", ["/photo/x{}", "{}/photo", "{}&photo=1"])
def test_pages_that_are_not_indexed_but_lead_to_content_are_fetched(behind):
    def answer(path):
        return (Outcome.CONTENT, []) if "photo" in path else (Outcome.NOTHING, [behind.format(path)])

    crawl = Crawl(wiki("/shop/{0}", ["/shop/{0}?tab=gallery"], answer))
    assert sum("photo" in path for path in crawl.fetched) == 200


def test_a_history_that_leads_only_to_diffs_is_waste():
    def answer(path):
        return Outcome.NOTHING, [path.replace("do=history", "diff=7")]

    assert len(Crawl(wiki("/wiki/{0}", ["/wiki/{0}?do=history"], answer)).fetched) < 240


def test_a_wrong_guess_heals_through_its_samples():
    def answer(path):
        return Outcome.CONTENT if path >= f"/shop/{NAMES[120]}" else Outcome.NOTHING, []

    crawl = Crawl(wiki("/shop/{0}", ["/shop/{0}?tab=reviews"], answer))
    assert not crawl.refused and len(crawl.outcomes) == 401


@pytest.mark.parametrize(("spared", "passes"), [(0, 1), (1, 8)])
def test_a_pattern_that_gains_content_later_is_noticed(spared, passes):
    crawl = Crawl(wiki("/shop/{0}", ["/shop/{0}?tab=reviews"]))
    samples = [path for path in crawl.whole_pass() if "?" in path][:spared]
    crawl.answer = wiki(
        "/shop/{0}",
        ["/shop/{0}?tab=reviews"],
        lambda path: (Outcome.NOTHING if path in samples else Outcome.CONTENT, []),
    )
    for _ in range(passes):
        crawl.whole_pass()
    assert Counter(crawl.outcomes.values())[Outcome.CONTENT] == 401 - spared


def test_revisions_diffs_and_sort_orders_come_last():
    last = [
        "/a?rev=17",
        "/a?title=b&oldid=3",
        "/a?do=diff",
        "/a/revisions/4",
        "/a?sort=price",
        "/a?order=desc",
    ]
    assert {waste.share(SITE + path) for path in last} == {waste.LAST_SHARE}
    assert {waste.share(SITE + path) for path in ("/a?review=1", "/a?order=17", "/git/diff/", "/a")} == {1}


def test_an_old_revision_is_another_view_only_if_it_names_the_current_page():
    assert waste.is_other_view(f"{SITE}/a?rev=3", f"{SITE}/a")
    assert not waste.is_other_view(f"{SITE}/a?rev=3", None)
    assert not waste.is_other_view(f"{SITE}/a?lang=de", f"{SITE}/a")


def test_any_urls_leave_the_state_small():
    chance, state = random.Random(0), waste.Waste()
    parts = ["/", "?", "&", "=", "%", "%ff", "+", "a", "edit", "7", "é", "x" * 300]
    for _ in range(3000):
        referrer = f"{SITE}/{''.join(chance.choices(parts, k=3))}"
        url = referrer + "".join(chance.choices(parts, k=6))
        waste.refusal(state, url, referrer, is_revisit=chance.random() < 0.5)
        waste.learn(
            state, url, referrer, chance.choice(list(Outcome)), [f"{url}?a=b&c"] * chance.randrange(2)
        )
    assert 50 < len(state.patterns) <= 96 and len(msgspec.json.encode(state)) < 25_000
