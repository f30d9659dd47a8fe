import random

import pytest

from googlebotlike.page.change import material_change, nearly_same, same_content

BEFORE = "Harbour wall\nThe harbour wall was rebuilt after the winter storms, at a surprising cost."
AFTER = "Work on the northern pier is to follow when the money has been found."
SOLD_BY = "Acme Shop has made and sold these by hand since 1904. " * 12


def page(middle):
    return "\n".join(filter(None, [BEFORE, middle, AFTER]))


COSMETIC = [
    ("Generated 2027-01-04T08:00:00Z by web", "Generated 2027-01-05T09:10:11Z by web"),
    ("Last updated:\nJan 4, 2027", "Last updated:\nFeb 11, 2027"),
    ("This page was last updated on 4 January 2027.", "This page was last updated on 5 January 2027."),
    ("", "Page generated in 0.031 seconds"),
    ("", "Current time: 10:42 AM"),
    ("By Ann · just now", "By Ann · 2 days ago"),
    ("Posted 59 minutes ago by Ann", "Posted an hour ago by Ann"),
    ("il y a 3 heures", "il y a 2 jours"),
    ("5 min ago\n6 min ago", "6 min ago\n7 min ago"),
    ("999 views · 1 comment", "1.2K views · 14 comments"),
    ("Views\n12", "Views\n1,300"),
    ("3 people are viewing this right now", "17 people are viewing this right now"),
    ("You are visitor number 1041", "You are visitor number 1077"),
    ("浏览次数：120", "浏览次数：345"),
    (
        "A long sentence about the pier ends here. 12 comments",
        "A long sentence about the pier ends here. 13 comments",
    ),
    ("Session: k3J9x0aQ", "Session: Zp81mmA2"),
    ("Advertisement: Buy boots", "Advertisement: Fly south for $99"),
    ("Related stories\nFerry fares rise\nA new lighthouse", "Related stories\nGulls return to town"),
    ("© 2026 Acme", "© 2027 Acme"),
    ("It's one line. And another.", "It’s one line.\nAnd another."),
]
REAL = [
    ("10:42", "11:03"),
    ("00:20:00", "08:00:00"),
    ("Monday, 4 January 2027", "Tuesday, 5 January 2027"),
    ("The law was updated on 3 May 2020", "The law was updated on 4 May 2020"),
    ("The plan includes 10,000 views.", "The plan includes 1,000 views."),
    ("Includes 12 views", "Includes 13 views"),
    ("10,000 views", "1,000 views"),
    ("Basic | 12 views", "Basic | 13 views"),
    ("Pass the token abc123x to the client.", "Pass the token abc124x to the client."),
    ("", "A new paragraph."),
    ("$19.99", "$18.99"),
    ("$19.99 · 3 minutes ago", "$19.49 · 4 minutes ago"),
    ("Tea\n3\nCoffee\n4", "Tea\n4\nCoffee\n3"),
    ("It is safe.", "It is not safe."),
    ("It fell to -5 degrees", "It fell to 5 degrees"),
    ("Only 3 left in stock", "Only 2 left in stock"),
    ("4 January 2027", "5 January 2027"),
    ("Starts:\nMonday, 4 January 2027", "Starts:\nTuesday, 5 January 2027"),
    ("The vote is now on 4 May 2027.", "The vote is now on 5 May 2027."),
    ("Now open 9:00-17:00", "Now open 9:00-18:00"),
    (
        "The law was updated on 3 May 2020 to cover boats and piers.",
        "The law was updated on 4 May 2020 to cover boats and piers.",
    ),
    ("Kokous alkaa 4.1.2027 klo 10:00", "Kokous alkaa 4.1.2027 klo 11:00"),
    ("08:15\n09:15\n10:15", "08:15\n09:20\n10:15"),
    ("She finished the race in 02:19:41.", "She finished the race in 02:18:41."),
    (
        "The quake struck at 2027-01-04 08:00:01 near the coast.",
        "The quake struck at 2027-01-04 08:00:09 near the coast.",
    ),
    ("The pier was built 90 years ago.", "The pier was built 80 years ago."),
    ("Each founder holds 100 shares in the firm.", "Each founder holds 200 shares in the firm."),
    ("SHA-256: 9f86d081884c7d659a2feaa0", "SHA-256: 60303ae22b998861bce3b28f"),
    ("Version 3.11.2", "Version 3.11.3"),
    ("价格为120元。", "价格为130元。"),
    (
        "Related stories\nFerry fares rise\nThe pier is shut.",
        "Related stories\nFerry fares rise\nThe pier is open.",
    ),
]


@pytest.mark.parametrize(("old", "new"), COSMETIC)
def test_cosmetic_edits_are_no_change(old, new):
    assert material_change("T", page(old), "T", page(new)) is None
    assert material_change("T", page(new), "T", page(old)) is None


@pytest.mark.parametrize(("old", "new"), REAL)
def test_real_edits_are_changes_and_make_another_page(old, new):
    assert material_change("T", page(old), "T", page(new))
    assert material_change("T", page(new), "T", page(old))
    assert not same_content("T", page(old), "T", page(new))


def test_no_amount_of_cosmetic_change_hides_a_real_one():
    rng = random.Random(3)
    for _ in range(100):
        edits = rng.sample(COSMETIC, 5)
        assert (
            material_change(
                "", "\n".join(page(e[0]) for e in edits), "", "\n".join(page(e[1]) for e in edits)
            )
            is None
        )
        edits.insert(rng.randrange(6), rng.choice(REAL))
        assert material_change(
            "", "\n".join(page(e[0]) for e in edits), "", "\n".join(page(e[1]) for e in edits)
        )


def test_reasons_quote_the_edit():
    assert material_change("Old", "", "New", "") == 'the title changed to "New"'
    assert material_change("(2) Forum", "", "(3) Forum", "") is None
    assert material_change("", page("$5"), "", page("$6")) == 'the text now says "$6"'
    assert material_change("", page("$5"), "", page("")) == 'the text no longer says "$5"'


@pytest.mark.parametrize(
    ("title", "middle"),
    [
        ("Harbour wall | Town News", "12 views"),
        ("Harbour wall | Town News", "Print this page"),
        ("Print: Harbour wall | Town News", "Back to the article"),
        ("Harbour wall (print view)", "Generated at 10:00:03"),
    ],
)
def test_one_page_under_two_urls(title, middle):
    assert same_content("Harbour wall | Town News", page(""), title, page(middle))


@pytest.mark.parametrize(
    ("title_a", "text_a", "title_b", "text_b"),
    [
        ("Mug | Shop", page(""), "Cup | Shop", page("")),
        ("Oak mug | Acme Shop", f"Oak mug\n{SOLD_BY}", "Ash jug | Acme Shop", f"Ash jug\n{SOLD_BY}"),
        ("Welder - Oslo - Acme Shop", SOLD_BY, "Welder - Acme Shop", SOLD_BY),
        ("Acme Shop", f"Oak mug\n{SOLD_BY}", "Acme Shop", f"Ash jug\n{SOLD_BY}"),
        ("Guitar amp", page(""), "Guitar", page("")),
        ("Mug - Red", page("Mug"), "Mug - Blue", page("Mug")),
        ("Mug - Oak - Shop", page("Mug"), "Mug - Ash - Shop", page("Mug")),
        ("Harbour wall - Page 1", page(""), "Harbour wall - Page 2", page("")),
        ("Events", page("Monday, 4 January 2027"), "Events", page("Tuesday, 5 January 2027")),
        ("Build", page("9f86d081884c7d65"), "Build", page("60303ae22b998861")),
        ("App", "", "App", ""),
        (
            "App",
            "You need to enable JavaScript to run this app.",
            "App",
            "You need to enable JavaScript to run this app.",
        ),
    ],
)
def test_different_or_empty_pages_are_not_duplicates(title_a, text_a, title_b, text_b):
    assert not same_content(title_a, text_a, title_b, text_b)
    assert not nearly_same(title_a, text_a, title_b, text_b)


def test_without_a_declared_canonical_one_added_line_makes_another_page():
    assert not same_content("Mug", page(""), "Mug", page("Sold out"))


def test_pages_that_are_nothing_but_teasers_differ_by_them():
    a, b = (
        f"Trending now\nFerry fares {way} again this year\nGulls return to town" for way in ("rise", "fall")
    )
    assert material_change("T", a, "T", b) and not same_content("T", a, "T", b)


@pytest.mark.parametrize(
    ("page_itself", "copy", "believed"),
    [
        (page(""), page("(Redirected from Sea wall)"), True),
        (page("12 views"), page("(Redirected from Sea wall)\n13 views"), True),
        ("Stub\nIt is brief.", "Stub\n(Redirected from Snub)\nIt is brief.", True),
        (page("Mug\nJug\nCup"), page("Cup\nJug\nMug"), True),
        (page("Mug\nJug\nCup"), page("Pan\nPot\nLid"), False),
        (page("Mug"), page("Mug\nPan\nPot\nLid"), False),
        (page("Location: Oslo"), page("Location: Bergen"), False),
        (page(""), page("With a lid: $4 more"), False),
    ],
)
def test_a_declared_canonical_is_believed_only_if_the_copy_replaces_nothing(page_itself, copy, believed):
    assert nearly_same("T", page_itself, "T", copy) == nearly_same("T", copy, "T", page_itself) == believed
