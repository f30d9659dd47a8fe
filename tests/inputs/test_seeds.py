import csv
import io
import random

import pytest

from googlebotlike.errors import UserError
from googlebotlike.inputs.seeds import read_seeds, seed_url

A, B = "https://a.test/", "https://b.test/x"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "seeds.txt").write_bytes(text.encode(encoding))
        return list(read_seeds(str(tmp_path / "seeds.txt")))

    return read


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("example.org", "https://example.org/"),
        (" <HTTP://Example.org/A> ", "http://example.org/A"),
        ("“bücher.example/x?y=1”", "https://xn--bcher-kva.example/x?y=1"),
        ("localhost:8000/x", "http://localhost:8000/x"),
        ("127.0.0.9", "http://127.0.0.9/"),
        ("[::1]:81", "http://[::1]:81/"),
        ("localhost.example.org", "https://localhost.example.org/"),
        ("me:secret@example.org", "https://me:secret@example.org/"),
    ],
)
def test_typed_url(typed, meant):
    assert seed_url(typed) == meant


@pytest.mark.parametrize(
    "typed",
    [
        *[
            "",
            "hello",
            "index.html",
            "mailto:me@a.test",
            "https://a.test,b.test",
            "https://a.test/" + "x" * 9000,
        ],
        *[
            "ftp://me:secret@a.test/",
            "https://me:secret/1@a.test/",
            "http://me:secret 1@a.test/",
            "me:secret@[",
        ],
    ],
    ids=lambda typed: typed[:30],
)
def test_a_refusal_never_shows_a_password(typed):
    with pytest.raises(UserError) as refusal:
        seed_url(typed)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        f"# mine\n\n{A}  # home, sweet\r\n'{B}',\n",
        f"\ufeffSites to crawl, March\n\nURL\n- a.test\n- {B}",
        f'"{A}"\n""\n"# off"\n"{B}"\n',
        f"{A},,\n,,\n{B},,\n",
        f"url,note\n{A}\n{B},shop\n",
        f'sep=;\nName;Source;URL\n"Home;\nsweet";{B};{A}\nnone;;\nName;Source;URL\nShop;{A};{B}\n',
        f"Titel,Adresse\nHome,{A}\nShop,{B}\n",
        f"```csv\nname,url\nHome,{A}\nShop,{B}\n```\n",
        f"1,{A}\n2,{B}\n",
        f"{A}\tHome\n{B}\tShop\n",
        f"{A}, Home\n{B}, Shop\n",
        f"a.test,Home\n{B},Shop\n",
    ],
)
def test_lists_as_people_save_them(read, text):
    assert read(text) == [A, B]


@pytest.mark.parametrize(
    "lines", [[f"{A}1,2", B], [f"{A}p;v=1"], ["url", f"{A}1,2", f"{A}3,4"], ["My, list", f"{A}1,2", B]]
)
def test_separators_inside_a_url_stay(read, lines):
    assert read("\n".join(lines)) == [line for line in lines if "/" in line]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{A}\n\nnonsense\n", "line 3: 'nonsense' is not a URL"),
        (f"htp://a.test\n{B}", "line 1: .* not a valid http"),
        (f"{A} {B}", "line 1: .* has a space"),
        (f"{A},{B}", "line 1: several URLs"),
        ("a.test, b.test", "line 1: several URLs"),
        (f"{A},Home\n{B},Shop", "line 1: ',' may be part of each URL"),
        (f"url,note\n{A}1,2,Home", "line 2: more cells than headings"),
        (f'url,note\n{A},ok\n{A},"open\n{B},lost', "line 3: a quotation mark is never closed"),
        (f"name,url\nHome,{A}\n{B}", "line 3: the row ends before"),
        ("just\nwords", "line 1: expected URLs"),
        ("# nothing", "has no URLs"),
        ("PK\x03\x04", "save it as CSV"),
        pytest.param("x" * 200_000, "line 1: the line is over", id="long"),
    ],
)
def test_a_fault_names_file_line_and_cause(read, text, message):
    with pytest.raises(UserError, match=f"seeds.txt.*{message}"):
        read(text)


def test_a_wrongly_encoded_url_is_refused(read):
    assert read(f"# café\n{A}", "cp1252") == [A]
    with pytest.raises(UserError, match="UTF-8"):
        read(f"{A}café", "cp1252")


def test_a_missing_file(tmp_path):
    with pytest.raises(UserError, match="cannot read"):
        list(read_seeds(str(tmp_path / "none")))


@pytest.mark.parametrize("seed", range(100))
def test_any_table_gives_its_url_column(read, seed):
    rng = random.Random(seed)
    urls = [f"https://u:p@a.test/{''.join(rng.choices('ab,;?=', k=5))}z" for _ in range(rng.randint(1, 6))]
    columns = [
        ["URL", *urls],
        ["Note", *(rng.choice(["", 'a, "b"; c', "x\ny"]) for _ in urls)],
        ["No", *range(len(urls))],
    ]
    rng.shuffle(columns)
    saved = io.StringIO()
    writer = csv.writer(
        saved, delimiter=rng.choice(",;\t"), quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    )
    writer.writerows([["My sites"], []] * rng.randint(0, 1) + list(zip(*columns, strict=True)))
    assert read(saved.getvalue(), rng.choice(["utf-8", "utf-8-sig", "utf-16"])) == urls


def test_any_text_gives_clean_urls_or_a_message(read):
    rng = random.Random(1)
    parts = [A, "a.test", "url", *"\n\n\n,;\t\"'#:@[ é"]
    for _ in range(1000):
        try:
            urls = read("".join(rng.choices(parts, k=8)))
        except UserError as error:
            assert "seeds.txt" in str(error)
        else:
            assert urls and all(url.startswith("https://") for url in urls)


def test_tidy_lines_give_what_untidy_ones_do(read):
    chance = random.Random(2)
    origins = [
        "http://a.test/",
        "https://a.test:443/",
        "http://127.1/",
        "http://a.test:81/",
        "https://0x7f.1/",
    ]
    pieces = [*"ab./?=&%+~-_", "..", "%2e", "http"]
    urls = [
        chance.choice(origins) + "".join(chance.choices(pieces, k=chance.randrange(7))) for _ in range(2000)
    ]
    assert read("".join(f"{url}\n" for url in urls)) == read("".join(f" {url}\n" for url in urls))
