import base64
import json
import random
import re
from pathlib import Path

import pytest

from googlebotlike.inputs import robots
from googlebotlike.inputs.robots import ROBOTS_MAX_BYTES, Rules, agent_token, decode_robots

GOOGLE_CASES = Path(__file__).parents[3] / "shared/data/robots/cases.json"
SITE = "http://a.test"


def rules(text, *tokens, **options):
    body = text if isinstance(text, bytes) else text.encode()
    return Rules(decode_robots(body), tokens or ["gblike"], **options)


@pytest.mark.skipif(not GOOGLE_CASES.exists(), reason="Google's robots.txt cases are not in ../shared/data")
def test_google_cases_pass_but_for_three_that_compare_unnormalised_urls():
    cases = json.loads(GOOGLE_CASES.read_text())
    failed = [
        case["url"].rpartition("/")[2]
        for case in cases
        if rules(base64.b64decode(case["robotstxt_b64"]), case["useragent"]).allows(case["url"])
        != case["allowed"]
    ]
    assert len(cases) == 146
    # Twice a raw letter in a URL matches its escape in a rule; once "baz" matches "%62%61%7A".
    assert failed == ["ツ", "ツ", "baz"]


@pytest.mark.parametrize(
    "body",
    [
        b"\xef\xbb\xbfUser-agent: *\nDisallow: /x",
        b"# caf\xe9\nUser-agent: * # \xe9\nDisallow: /x",
        "User-agent: *\r\nDisallow: /x".encode("utf-16"),
        b"useragent *\rDISALOW : /x",
    ],
)
def test_rules_apply_however_the_file_was_saved(body):
    assert not rules(body).allows(f"{SITE}/x")
    assert rules(body).allows(f"{SITE}/y")


def test_wildcard_reaches_into_the_query():
    assert not rules("User-agent: *\nDisallow: /*sort=").allows(f"{SITE}/?sort=new")


def test_a_latin1_path_matches_its_escape():
    assert not rules(b"User-agent: *\nDisallow: /caf\xe9").allows(f"{SITE}/caf%E9")


@pytest.mark.parametrize(
    ("tokens", "ignore_star", "refused"),
    [
        (["Googlebot-Image", "googlebot"], False, ["image"]),
        (["googlebot-news", "googlebot"], False, ["bot", "merged"]),
        (["googlebotlike"], False, ["star"]),
        (["adsbot-google"], True, []),
        (["free", "googlebot"], False, []),
    ],
)
def test_only_the_first_token_with_a_group_applies(tokens, ignore_star, refused):
    text = """User-agent: *\nDisallow: /star
        User-agent: Google\nDisallow: /prefix
        User-agent: googlebot/1.2\nNoindex: /x\nUser-agent: other\nDisallow: /bot
        User-agent: googlebot-image\nDisallow: /image
        User-agent: GOOGLEBOT\nDisallow: /merged
        User-agent: free\nDisallow:"""
    chosen = rules(text, *tokens, ignore_star=ignore_star)
    paths = ["star", "prefix", "bot", "image", "merged"]
    assert [path for path in paths if not chosen.allows(f"{SITE}/{path}")] == refused


def test_crawl_delay_binds_the_agents_above_it_and_closes_no_group():
    text = "User-agent: a\nCrawl-delay: 0,5\nUser-agent: b\nCrawl-delay: 60s\nUser-agent: c\nDisallow: /"
    assert [rules(text, token).crawl_delay for token in "abc"] == [0.5, 60, None]
    assert not rules(text, "a").allows(f"{SITE}/")


@pytest.mark.parametrize("value", ["inf", "nan", "-1", "soon", "9" * 400, ""])
def test_a_senseless_delay_is_ignored(value):
    assert rules(f"User-agent: *\nCrawl-delay: {value}").crawl_delay is None


def test_sitemaps_belong_to_no_group():
    text = "Sitemap: /A.xml\nUser-agent: other\nsitemap: https://b.test/s.gz # new\nSitemap:"
    assert rules(text).sitemaps == ["/A.xml", "https://b.test/s.gz"]


def test_a_line_cut_by_the_limit_is_dropped():
    start, last = b"User-agent: *\nDisallow: /\n#", b"\nAllow: /"
    body = start.ljust(ROBOTS_MAX_BYTES - len(last), b"x") + last
    assert not rules(body + b"public\n").allows(f"{SITE}/private")
    assert rules(body + b"\nDisallow: /private").allows(f"{SITE}/private")


def test_deciding_line():
    found = rules(
        "User-agent: *\r\n\r\ndisallow: /private # no\nAllow: /private/index.html\nDisallow: /\x1b[2J"
    )
    assert found.deciding_line(f"{SITE}/private/a") == "line 3: Disallow: /private"
    assert found.deciding_line(f"{SITE}/private/") == "line 4: Allow: /private/index.html"
    assert found.deciding_line(f"{SITE}/%1B[2J") == "line 5: Disallow: /%1B[2J"
    assert found.deciding_line(f"{SITE}/") is None


def test_only_cr_and_lf_end_a_line():
    assert rules("User-agent: *\nDisallow: /a\u2028Disallow: /\n# \x0cDisallow: /").allows(f"{SITE}/b")


@pytest.mark.parametrize(
    ("user_agent", "token"),
    [
        ("MyBot/1.0 (+http://a.test/bot)", "mybot"),
        ("Mozilla/5.0 (compatible; MyBot/1.0; +http://a.test)", "mybot"),
        ("Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; MJ12bot/1.4) Chrome/9", "mj12bot"),
        (
            "Mozilla/5.0 (X11; Linux) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/9.0 Safari/5 MyBot/2",
            "mybot",
        ),
        ("Mozilla/5.0 (X11; Linux) Gecko/20100101 Firefox/130.0", "mozilla"),
        ("price_watch (+http://a.test)", "price_watch"),
        ("", ""),
    ],
)
def test_agent_token(user_agent, token):
    assert agent_token(user_agent) == token


@pytest.mark.parametrize("seed", range(60))
def test_verdict_and_line_agree_with_a_plain_reading_of_the_standard(seed):
    rng = random.Random(seed)

    def path(letters):
        return "/" + "".join(rng.choices(letters, k=rng.randint(1, 5)))

    written = [
        (rng.choice(["Allow", "Disallow"]), path("ab/?=&*") + rng.choice(["", "", "$"]))
        for _ in range(rng.choice([3, 20, 200]))
    ]
    found = rules("User-agent: *\n" + "\n".join(f"{kind}: {pattern}" for kind, pattern in written))
    for url in (path("ab/?=&") for _ in range(30)):
        matches = [
            (len(pattern), kind == "Allow", -number, f"line {number}: {kind}: {pattern}")
            for number, (kind, pattern) in enumerate(written, 2)
            if re.match(re.escape(pattern).replace(r"\*", ".*").replace(r"\$", "$"), url)
        ]
        _, allowed, _, line = max(matches, default=(0, True, 0, None))
        assert (found.allows(SITE + url), found.deciding_line(SITE + url)) == (allowed, line)


def test_any_bytes_give_json_safe_text_and_consistent_rules():
    rng = random.Random(1)
    parts = [
        b"User-agent: *\n",
        b"Disallow: /",
        b"Allow: /",
        b"\n",
        b"%",
        b"*",
        b"$",
        b"\xff\xfe",
        b"\xed\xa0\x80",
    ]
    for _ in range(500):
        text = decode_robots(b"".join(rng.choice([*parts, rng.randbytes(2)]) for _ in range(20)))
        assert json.loads(json.dumps(text, ensure_ascii=False).encode()) == text
        found = Rules(text, ["gblike"])
        line = found.deciding_line(f"{SITE}/%") or ""
        assert found.allows(f"{SITE}/%") != bool(re.match(r"line \d+: Disallow", line))


def test_sieving_many_patterns_changes_no_verdict(monkeypatch):
    chance = random.Random(1)
    pieces = [
        *"ab/?=&$%*é3F",
        "%2f",
        "%2F",
        "%25",
        "%2A",
        "%3f",
        "%61",
        "%C3",
        "%A9",
        "%24",
        "abab",
        "http://",
    ]

    def text(most):
        return "".join(chance.choices(pieces, k=chance.randrange(most)))

    monkeypatch.setattr(robots._RuleList, "FEW", 1)
    for _ in range(150):
        lines = [
            f"{chance.choice(['Allow', 'Disallow'])}: {chance.choice(['/', '/*', '*', ''])}{text(5)}"
            for _ in range(8)
        ]
        readings = []
        for many in (1, 100):
            monkeypatch.setattr(robots._RuleList, "MANY", many)
            readings.append(Rules("\n".join(["User-agent: *", *lines]), ["gblike"]))
        for url in (f"http://a.test/{text(14)}" for _ in range(20)):
            sieved, plain = ((rules.allows(url), rules.deciding_line(url)) for rules in readings)
            assert sieved == plain, (lines, url)
