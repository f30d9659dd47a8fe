import random
import re

import pytest

from googlebotlike.errors import UserError
from googlebotlike.inputs.sites import KEYS, Login, Site, make_site, read_sites

ENVIRONMENT = {"TOKEN": "hunter2\n", "BROKEN": "hunter2\r\nX-Other: 1"}
FULL = """\
# Our sites
[[site]]
url = "https://example.org/docs/"
scope = "path"
allow = '/docs/(en|fr)/'
deny = ['/archive/', '\\?print=']
follow_only = ['/tag/', "listing"]
content = "article"
remove = [".comments", "aside > p"]
headers = { authorization = "Bearer ${TOKEN}" }
ignore = ["noindex", "nofollow"]
changes = "exact"
max_rate = 0.5
max_pages = 1_000
render = "auto"
sitemaps = ["/map.xml", "news.xml", "cdn.example.org/map.xml"]

[site.login]
url = "/login"
fields = { user = "zoë", password = "${TOKEN}$1" }
logged_in = "a.logout"

[[site]]
url = "example.net"
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    def read(text, encoding="utf-8"):
        (tmp_path / "sites.toml").write_bytes(text.encode(encoding))
        return read_sites("sites.toml", ENVIRONMENT)

    monkeypatch.chdir(tmp_path)
    return read


def test_every_key_is_read(read):
    assert all(key in FULL for key in KEYS)
    assert read(FULL) == [
        Site(
            "https://example.org/docs/",
            scope="path",
            allow=(re.compile("/docs/(en|fr)/"),),
            deny=(re.compile("/archive/"), re.compile(r"\?print=")),
            follow_only=(re.compile("/tag/"),),
            follow_only_listings=True,
            content="article",
            remove=(".comments", "aside > p"),
            headers={"Authorization": "Bearer hunter2"},
            ignore=("nofollow", "noindex"),
            changes="exact",
            max_rate=0.5,
            max_pages=1000,
            render="auto",
            sitemaps=(
                "https://example.org/map.xml",
                "https://example.org/docs/news.xml",
                "https://cdn.example.org/map.xml",
            ),
            login=Login("https://example.org/login", {"user": "zoë", "password": "hunter2$1"}, "a.logout"),
        ),
        Site("https://example.net/"),
    ]
    assert "hunter2" not in repr(read(FULL))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(read, encoding):
    assert read(FULL.replace("\n", "\r\n"), encoding) == read(FULL)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("max_rate =", "maxrate =", "line 13: maxrate: there is no such key; did you mean max_rate?"),
        ("0.5", '"fast"', "line 13: max_rate: expected requests a second"),
        ("0.5", "0,5", "line 13: max_rate: this is not TOML"),
        ("1_000", "0", "line 14: max_pages: expected a whole number above 0"),
        ('"path"', '"folder"', "line 4: scope: expected 'host' or 'path', not 'folder'"),
        ('"path"', "“path”", "line 4: scope: this is not TOML (Invalid value); use straight quotation"),
        ("'/archive/'", "'*.pdf'", "line 6: deny: '*.pdf' is not a regular expression"),
        ("'/archive/'", "''", "line 6: deny: it is empty"),
        ("'/archive/'", r'"\d+"', "put a pattern with backslashes in single quotes"),
        ("'/archive/'", r'"\bold"', "line 6: deny: it has a line break or control character"),
        ('"article"', '"//article"', "line 8: content: '//article' is not a CSS selector"),
        ('"nofollow"', '"robots"', "line 11: ignore: expected 'noindex' or 'nofollow'"),
        (
            "Bearer ${TOKEN}",
            "${TOKN}",
            "line 10: headers.authorization: the environment variable TOKN is not",
        ),
        ("Bearer ${TOKEN}", "$TOKEN", "line 10: headers.authorization: write ${TOKEN}"),
        ("Bearer ${TOKEN}", "${BROKEN}", "line 10: headers.authorization: its value has a line break"),
        ('{ authorization = "Bearer ${TOKEN}" }', '"Bearer hunter2"', "line 10: headers: expected { Name"),
        ('"/login"', '"https://sso.example.org/"', "line 19: login.url: a login is sent to the site's own"),
        ("${TOKEN}$1", "${NONE}", "line 20: login.fields.password: the environment variable NONE"),
        ("logged_in", "max_pages", "line 21: login.max_pages: there is no such key"),
        ('url = "example.net"', "deny = []", "line 23: url: is missing"),
        (
            '"example.net"',
            '"ftp://ann:hunter2@example.net/"',
            "line 24: url: '...@example.net/' is not a valid",
        ),
        (
            '"example.net"',
            '"www.example.org/docs"\nscope = "path"',
            "line 24: url: the site on line 2 covers",
        ),
        ('"example.net"', '"example.org"\nmax_rate = 9', "line 25: max_rate: it holds for the whole host"),
        ("# Our sites", "render = 'auto'", "line 1: render: put each site's keys under [[site]]"),
        ('[[site]]\nurl = "example.net', '[[sites]]\nurl = "example.net', "line 23: sites: put each"),
        ("[[site]]", "[site]", "begin each site with [[site]]"),
        (FULL, "# nothing yet", "sites.toml names no site"),
        (FULL, "site = " + "[" * 5000, "sites.toml is nested too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named_with_its_key_and_line(read, right, wrong, message):
    with pytest.raises(UserError) as error:
        read(FULL.replace(right, wrong))
    assert message in str(error.value) and "hunter2" not in str(error.value)


def test_a_file_in_another_encoding_is_refused_rather_than_misread(read):
    with pytest.raises(UserError, match=r"line 20: login\.fields\.user: this is not UTF-8"):
        read(FULL, "cp1252")


@pytest.mark.parametrize(
    ("path", "folder"),
    [
        ("/", "/"),
        ("/docs", "/docs/"),
        ("/docs/?a=b/c", "/docs/"),
        ("/a/index.html", "/a/"),
        ("/3.11", "/3.11/"),
    ],
)
def test_a_path_scope_is_the_seeds_folder(path, folder):
    assert make_site({"url": f"example.org{path}", "scope": "path"}, {}).folder == folder


def test_a_password_in_the_url_becomes_a_header():
    site = make_site({"url": "https://ann:pw@example.org/"}, {})
    assert (site.url, site.headers) == ("https://example.org/", {"Authorization": "Basic YW5uOnB3"})


def test_a_damaged_file_is_read_or_refused_and_never_crashes(read):
    chance, refused = random.Random(1), 0
    values = [
        "1",
        "true",
        "[]",
        "{}",
        "[[1]]",
        "[{a=1}]",
        "2020-01-01",
        "-1",
        "nan",
        '""',
        "{a={b=1}}",
        "1e999",
    ]
    for _ in range(200):
        lines = FULL.split("\n")
        at = chance.randrange(len(lines))
        lines[at] = chance.choice([f"{lines[at].partition('=')[0]}= {chance.choice(values)}", lines[at][:-2]])
        try:
            read("\n".join(lines))
        except UserError as error:
            refused += 1
            assert re.match(r"sites\.toml, line \d+: ", str(error))
    assert refused > 100
