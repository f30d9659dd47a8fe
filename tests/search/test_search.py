"""`search`, on stores that the tests fill, and after a real crawl."""

import json
import random
import shutil
import signal

import pytest
from web import flat_site, page, prose, wait_for

from googlebotlike.cli.main import main
from googlebotlike.search import follow
from googlebotlike.search.index import index_path, open_index
from googlebotlike.search.snippets import snippet
from googlebotlike.search.words import terms_of
from googlebotlike.store.base import Batch
from googlebotlike.store.location import open_store
from googlebotlike.store.records import RUN_SETTINGS, Document, Entry, Lane, Page, Spaces, pack
from googlebotlike.urls import locate

CRAWLER, SITE = "googlebotlike.site", "https://a.test"


class FilledStore:
    """A store, written to as a crawl would."""

    def __init__(self, folder, capsys):
        self.folder, self.capsys, self.store = folder, capsys, open_store(str(folder))

    def put(self, path, text, title="", *, event="new", weight=1.0, directives="", logged=True, key=None):
        url, host, url_key = locate(SITE + path)
        key = key or url_key
        state = "not_found" if event == "gone" else "indexed"
        entry = Entry(host, key, Lane.REFRESH, 0, weight, Page(url, state, directives=directives))
        packed = pack(Document(url, event, 200, title, text, False, "2026-01-01T00:00:00+00:00", "", url))
        records = {(Spaces(CRAWLER).documents, entry.name): packed}
        self.store.commit(
            CRAWLER, None, Batch(puts={(host, key): entry}, records=records, changes=[packed] * logged)
        )

    def print(self, query, *options):
        assert main(["search", "--store", str(self.folder), *options, "--", query]) == 0
        return self.capsys.readouterr().out

    def results(self, query, *options):
        return json.loads(self.print(query, "--json", *options))

    def paths(self, query, *options):
        return [result["url"].removeprefix(SITE) for result in self.results(query, *options)]

    def pages_taken_in(self):
        steps = []
        with open_index(index_path(str(self.folder), CRAWLER)) as index:
            follow.catch_up(index, self.store, CRAWLER, steps.append)
        return sum(steps)


@pytest.fixture
def filled(tmp_path, capsys):
    return FilledStore(tmp_path / "store", capsys)


def test_only_changes_are_taken_in_and_gone_pages_vanish(filled):
    for name in ("apple", "pear", "plum"):
        filled.put(f"/{name}", f"fresh {name}")
    assert [filled.pages_taken_in(), filled.pages_taken_in()] == [3, 0]
    filled.put("/apple", "fresh quince", event="changed")
    filled.put("/pear", "", event="gone")
    assert filled.pages_taken_in() == 2
    assert sorted(filled.paths("fresh")) == ["/apple", "/plum"]
    assert (filled.paths("quince"), filled.paths("apple"), filled.paths("pear")) == (["/apple"], [], [])


def test_the_index_equals_the_store_after_any_history(filled, monkeypatch):
    monkeypatch.setattr(follow, "STEP_PAGES", 3)
    rng, words, texts = random.Random(6), ["ash", "birch", "cedar", "京都"], {}
    for _ in range(60):
        for _ in range(rng.randrange(8)):
            path = f"/{rng.randrange(9)}"
            texts[path] = " ".join(rng.sample(words, rng.randrange(3)))
            filled.put(path, texts[path], event="changed" if texts[path] else "gone")
        if rng.random() < 0.2:
            filled.store.expire_changes(CRAWLER, filled.store.now() + 1)
        if texts:
            word = rng.choice(words)
            assert set(filled.paths(word)) == {path for path, text in texts.items() if word in text}


@pytest.mark.parametrize("pages", [1, 2, 3])
def test_a_replaced_store_is_noticed_whatever_its_length(filled, pages):
    filled.put("/0", "old")
    filled.put("/old", "old")
    assert len(filled.paths("old")) == 2
    filled.store.forget(CRAWLER)
    for number in range(pages):
        filled.put(f"/{number}", "young")
    assert (filled.paths("old"), len(filled.paths("young"))) == ([], pages)


def test_documents_without_a_log_are_followed_too(filled):
    filled.put("/a", "first", logged=False)
    assert filled.paths("first") == ["/a"]
    filled.put("/a", "second", logged=False)
    assert (filled.paths("first"), filled.paths("second")) == ([], ["/a"])


def test_pages_that_are_stored_by_request_and_not_by_url_are_followed_too(filled):
    settings = {(Spaces(CRAWLER).notes, RUN_SETTINGS): b'{"follows_links": false}'}
    filled.store.commit(CRAWLER, None, Batch(records=settings))
    filled.put("/a", "first", key=1)
    filled.put("/b", "first", key=2)
    assert filled.paths("first") == ["/a", "/b"] and not filled.pages_taken_in()
    filled.put("/a", "second", key=1)
    filled.put("/b", "", key=2, event="gone")
    assert (filled.paths("first"), filled.paths("second")) == ([], ["/a"])


def test_a_damaged_or_deleted_index_is_rebuilt(filled):
    filled.put("/a", "word")
    filled.paths("word")
    index_path(str(filled.folder), CRAWLER).write_bytes(b"rubbish" * 1000)
    assert filled.paths("word") == ["/a"]
    shutil.rmtree(filled.folder / "search")
    assert filled.paths("word") == ["/a"]


def test_ranking_by_text_and_by_todays_importance(filled):
    filled.put("/passing", f"{prose(1)} kettle")
    filled.put("/list", "kettle " * 20, weight=3)
    filled.put("/titled", prose(2), "Kettle")
    filled.put("/a", f"{prose(3)} teapot", weight=0.2)
    filled.put("/b", f"{prose(4)} teapot", weight=3)
    assert filled.paths("kettles") == ["/titled", "/list", "/passing"]
    assert filled.paths("teapot") == ["/b", "/a"]
    filled.store.weigh(CRAWLER, {locate(f"{SITE}/a")[1:]: 9})
    assert filled.paths("teapot", "-n", "1") == ["/a"]


LANGUAGES = {
    "/zh": "今天北京的天气很好，我们去看猫。",
    "/ja": "東京タワーでﾗｰﾒﾝとコーヒーをのみました。iPhone15ケース",
    "/ko": "서울에서 만나요",
    "/fr": "Un CAFÉ à Łódź, une œuvre in der Straße",
    "/el": "Η ΟΔΌΣ και Москва",
    "/hi": "यह किताब है",
    "/th": "ฉันชอบกินข้าวผัด",
    "/code": "Call os.path.join, NOT the red-green tree; it's C++.",
}
FOUND = {
    "/zh": ["猫", "北京", "天气", "北京天气", "北京　猫", "北京，天气"],
    "/ja": ["東", "東京", "タワー", "ラーメン", "のみ", "東京のコーヒー", "iphone15", "ＩＰＨＯＮＥ15ケース"],
    "/ko": ["서울"],
    "/fr": ["cafe", "Café", "cafe\u0301", "lodz", "oeuvre", "STRASSE"],
    "/el": ["οδος", "МОСКВА"],
    "/hi": ["किताब"],
    "/th": ["ข้าว"],
    "/code": [
        "os.path",
        "NOT",
        "red-green",
        '"green tree"',
        "“green tree”",
        'tree"',
        "it's",
        "c++",
        "tree * -",
    ],
    None: ["京北", "京都", "ダワー", "कातिब", '"tree green"', "tree OR cafe", "title:tree", "", "*", '""'],
}


def test_scripts_accents_case_and_punctuation(filled):
    for path, text in LANGUAGES.items():
        filled.put(path, text)
    for path, queries in FOUND.items():
        for query in queries:
            assert filled.paths(query) == [path] * bool(path), query
    assert filled.results("猫")[0]["snippet"] == LANGUAGES["/zh"]


def test_any_query_is_safe(filled):
    filled.put("/a", f"{prose(1)} a near 東京 \x1b[2J b", "\x1b]0;title\x07")
    pieces = [
        *"\"'()*^:-+{}\\%_;, \n\0\udcff\u0301“あー",
        "AND",
        "OR",
        "NOT",
        "NEAR(",
        "a",
        "b",
        "東京",
        "😀",
    ]
    rng = random.Random(1)
    for _ in range(150):
        filled.print("".join(rng.choices(pieces, k=rng.randrange(1, 9))))
    shown = filled.print("near")
    assert f"{SITE}/a" in shown and "\x1b" not in shown and "\x07" not in shown
    assert main(["search", "--store", str(filled.folder), "a " * 5000]) == 2


def test_snippets_show_the_match_within_the_pages_limit(filled):
    text = f"{prose(1, 9000)} The heron stood still. {prose(2)}"
    for path, directives in {
        "/free": "",
        "/no": "nofollow, nosnippet",
        "/30": "max-snippet:30",
        "/0": "max-snippet:0",
    }.items():
        filled.put(path, text, directives=directives)
    shown = {result["url"].removeprefix(SITE): result["snippet"] for result in filled.results("herons")}
    assert shown["/free"].startswith("The heron stood still.") and shown["/no"] == shown["/0"] == ""
    assert "heron" in shown["/30"] and len(shown["/30"]) <= 30
    for length in range(60):
        assert len(snippet(text[-700:], terms_of("heron"), length)) <= length


def test_search_after_and_during_a_real_crawl(serve, work):
    routes = flat_site(8) | {
        "/": page("Acme Anvils", *(f"/p{n}" for n in range(8)), "/copy", "/hidden", "/gone")
    }
    routes["/copy"] = routes["/p1"] = page(
        "Original", text=prose("original") + " walrus", head='<link rel="canonical" href="/p1">'
    )
    routes["/hidden"] = page(
        "Hidden", text=prose("hidden") + " walrus", head='<meta name="robots" content="nosnippet">'
    )
    site = serve(routes)
    work.project(
        """
        from googlebotlike.pipelines.search import SearchIndexPipeline
        from googlebotlike.spiders import SiteSpider

        class Eager(SearchIndexPipeline):
            interval = 0.5

        class Shop(SiteSpider):
            name = "shop"
            custom_settings = {"ITEM_PIPELINES": {Eager: 1}}
        """
    )
    run = work.start_spider("shop", "-a", f"url={site.url}", continuous=1)
    path = index_path(str(work.folder / ".googlebotlike"), "shop.shop")
    wait_for(lambda: path.exists() and len(site.pages) == len(routes))

    def indexed_unasked():
        with open_index(path) as index:
            return len(index.names()) == 10

    wait_for(indexed_unasked)
    wait_for(lambda: work.urls()["/copy"]["state"] == "duplicate")
    found = {
        result["url"]: result for result in json.loads(work.command("search", "walrus", "--json").stdout)
    }
    assert found.keys() == {f"{site.url}p1", f"{site.url}hidden"}
    assert "walrus" in found[f"{site.url}p1"]["snippet"] and not found[f"{site.url}hidden"]["snippet"]
    (home,) = json.loads(work.command("search", "acme", "--json").stdout)
    assert len(home["sitelinks"]) == 6 and not found[f"{site.url}p1"]["sitelinks"]
    assert {link["url"] for link in home["sitelinks"]} <= {item["url"] for item in work.export()}
    run.popen.send_signal(signal.SIGTERM)
    assert run.wait().events["/hidden"] == "new"
