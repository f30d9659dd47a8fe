import pytest
from web import prose

from googlebotlike.policy import blocks
from googlebotlike.policy.blocks import Glimpse, Look
from googlebotlike.policy.verdict import PageState

DAY, NOW = 86400.0, 1e9


def text(name, words):
    return Glimpse(Look.OTHER_TEXT, blocks.signature_of(f"http://a.test/{name}", f"{name} - Wiki", words))


def heard(well=0, lost=0, walls=0, rewritten=0, born_behind_it=0):
    names = "apple birch cedar daisy elder fern".split()
    return [
        *(Glimpse(Look.AS_BEFORE) for _ in range(well)),
        *(Glimpse(Look.NO_PAGE) for _ in range(lost)),
        *(
            text(name, f"You may not read {name}. Request {n}f3a at 10:0{n}.")
            for n, name in enumerate(names[:walls])
        ),
        *(
            text(name, f"You may not read {name}. Request 7c at 9:00.")._replace(look=Look.AS_BEFORE)
            for name in names[:born_behind_it]
        ),
        *(text(name, prose(name)) for name in names[:rewritten]),
    ]


@pytest.mark.parametrize(
    ("pages", "unheard", "expected"),
    [
        (heard(lost=1, well=2), 7, False),
        (heard(lost=1, well=1), 7, None),
        (heard(lost=30, well=3), 6, False),
        (heard(lost=7), 2, True),
        (heard(walls=6, well=1), 1, True),
        (heard(walls=3, born_behind_it=4), 2, True),
        (heard(walls=1, born_behind_it=6), 0, False),
        (heard(rewritten=2), 7, False),
        (heard(lost=2), 0, True),
        (heard(lost=2, well=1), 0, False),
        (heard(lost=1), 0, False),
    ],
)
def test_canaries_tell_a_mass_turn(pages, unheard, expected):
    assert blocks.is_mass_turn(pages, unheard) is expected


def test_a_wall_is_known_in_a_script_without_spaces():
    walls = [text(name, f"{name} このページを閲覧する権限がありません。") for name in ("a", "b")]
    assert not any(blocks.is_ordinary(wall, walls) for wall in walls)
    assert blocks.is_ordinary(text("c", "今日の天気は晴れで、午後から風が強くなります。"), walls)


def test_a_text_is_replaced_when_most_of_its_words_go():
    old = prose("old", 100)
    assert blocks.is_replaced(old, f"{old[:100]} Subscribe to read on.")
    assert not blocks.is_replaced(old, f"{old} {prose('more', 500)}")


def test_a_block_is_confirmed_after_days_and_few_looks():
    block, looks = blocks.after_block_seen(None, PageState.FORBIDDEN, "", DAY, NOW), 0
    while not block.confirmed:
        assert block.paused_until
        block, looks = blocks.after_block_seen(block, PageState.FORBIDDEN, "", DAY, block.until), looks + 1
    assert 3 * DAY <= block.until - NOW < 4 * DAY and looks < 12


def test_dead_pages_pause_no_host_and_resume_spares_a_later_block():
    block = blocks.after_block_seen(None, PageState.NOT_FOUND, "", DAY, NOW)
    assert not block.paused_until
    assert blocks.after_resume(block, True, NOW - 1) == block
    assert (
        blocks.after_resume(block, False, NOW + 1) is None
        and blocks.after_resume(block, True, NOW + 1).confirmed
    )
