"""Which pages `auto` renders, and which renderings are believed."""

import random

import msgspec
import pytest

from googlebotlike.policy import rendering
from googlebotlike.policy.rendering import Gap, Scripted, Templates


def replay(known, pages):
    """Whether each (template, gains) page is rendered, learning as the crawler does."""
    rendered = []
    for key, gains in pages:
        rendered.append(bool(rendering.template_reason(known, key) or rendering.take_sample(known, key)))
        if rendered[-1]:
            rendering.learn(known, key, gains)
    return rendered


def test_a_fruitless_template_is_let_off_but_sampled_until_it_gains():
    known = {}
    rendered = replay(known, [(1, False)] * 5000)
    assert all(rendered[:3]) and any(rendered[-200:]) and sum(rendered) < 50
    assert all(replay(known, [(1, True)] * 400)[200:])


def test_a_template_that_gains_now_and_then_stays_rendered():
    assert all(replay({}, [(1, number % 10 == 0) for number in range(500)]))


def test_a_host_of_many_fruitless_templates_gets_one_trial_of_each():
    assert sum(replay({}, [(key, False) for key in range(100) for _ in range(5)])) < 130


@pytest.mark.parametrize("seed", range(5))
def test_no_page_of_a_template_that_always_gains_is_missed_and_memory_is_bounded(seed):
    rng, known = random.Random(seed), {}
    pages = [(key, key % 10 == 0) for key in rng.choices(range(600), k=3000)]
    assert all(rendered for rendered, (_, gains) in zip(replay(known, pages), pages, strict=True) if gains)
    assert len(known) <= rendering.MAX_TEMPLATES
    assert msgspec.json.decode(msgspec.json.encode(known), type=Templates) == known


API, ADVERT = Gap(1, "api", outage=True), Gap(2, "advert", outage=False)


@pytest.mark.parametrize(
    ("page", "gap", "length", "blank", "doubted"),
    [
        (Scripted(), API, 30, False, True),
        (Scripted(), API, 3000, False, False),
        (Scripted(), ADVERT, 30, False, False),
        (Scripted(), ADVERT, 0, True, True),
        (Scripted(served_digest=1, length=1000), API, 1000, False, True),
        (Scripted(served_digest=1, length=1000, gaps=[API.key]), API, 500, False, False),
        (Scripted(served_digest=1, length=1000), ADVERT, 1000, False, False),
        (Scripted(served_digest=1, length=1000), ADVERT, 100, False, True),
    ],
)
def test_a_rendering_that_lacked_something_is_doubted_where_that_may_show(page, gap, length, blank, doubted):
    assert rendering.doubt(page, [gap], length, blank) == (gap.description if doubted else None)


def test_templates_ignore_a_pages_own_words_and_notice_places_for_scripts_to_fill():
    pytest.importorskip("playwright", reason="the render extra is not installed")
    from googlebotlike.render.template import template_of

    def key(extra="", number=1):
        scripts = (
            f'<script src="/app.{number}.js?v={number}"></script><script>track("page {number}")</script>'
        )
        return template_of(
            f"http://a.test/news/{number}", f"<p>Story {number}</p>{scripts}{extra}", 900, False
        )

    assert key() == key("<div class=note>More words</div>", number=22)
    assert key("<span id=history></span>") == key("<span id=usage></span><span id=notes></span>")
    extras = (
        "",
        "<div id=reviews> </div>",
        "<div id=price>Loading…</div>",
        "<div id=stock><i class=spinner></i></div>",
        "<shop-basket></shop-basket>",
        "<script>fill()</script>",
        "<script src=/chart.js></script>",
    )
    assert len(set(map(key, extras))) == len(extras)
    assert template_of("http://a.test/", '<script type="application/ld+json">{}</script>', 900, False) == 0
