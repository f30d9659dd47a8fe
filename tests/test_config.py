import re
from pathlib import Path

import pytest

from googlebotlike import config
from googlebotlike.config import read_config
from googlebotlike.errors import UserError


def read(**settings):
    return read_config({f"GOOGLEBOTLIKE_{name}": value for name, value in settings.items()})


def test_strings_and_values_mean_the_same():
    typed = read(
        TIERS="60, 5",
        MAX_RATE="0",
        CONTINUOUS="True",
        TOKEN="a,b",
        HOST_RATES="Example.org=0.5",
        CLASS="Special",
    )
    assert typed == read(
        TIERS=[5, 60],
        MAX_RATE=0,
        CONTINUOUS=True,
        TOKEN=["a", "b"],
        HOST_RATES={"example.org": 0.5},
        CLASS="special",
    )
    assert typed.incremental and typed.host_rates == read(HOST_RATES='{"example.org": 0.5}').host_rates


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MAX_RATE", "fast"),
        ("MAX_RATE", -1),
        ("START_RATE", "nan"),
        ("TIERS", "1,x"),
        ("DAILY_BUDGET", "0"),
        ("DEVICE", "tv"),
        ("CONTACT", "a\r\nX: y"),
        ("HOST_RATES", "a.test"),
        ("INCREMENTAL", "maybe"),
        ("NO_SUCH", 1),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(UserError, match=f"GOOGLEBOTLIKE_{name}"):
        read(**{name: value})


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parent.parent / "docs" / "settings.md").read_text()
    assert set(re.findall(r"^\| `([A-Z0-9_]+)` \|", manual.partition("## Scrapy")[0], re.MULTILINE)) == set(
        config._READERS
    )
