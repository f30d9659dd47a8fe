import csv
import io
import random

import pytest

from googlebotlike.errors import UserError
from googlebotlike.inputs.views import NeedsSite, read_views

SITE = "https://a.test"
EXPORTS = {
    "Search Console": f"""Top pages,Clicks,Impressions,CTR,Position
{SITE}/,1200,9000,13%,1.5\n{SITE}/b,7,9,7%,2\n""",
    "in any language": f"Sivut,Klikkaukset,Näytöt,CTR,Sijainti\n{SITE}/,1200,9,1%,1\n{SITE}/b,7,9,7%,2",
    "two periods": f"Top pages,Last 7 days Clicks,Previous 7 days Clicks\n{SITE}/,1200,1\n{SITE}/b,7,2",
    "GA4": """# ----------\n# Report, all\n# Start date: 20260101\n\nCountry,Views\nPeru,5\n\n# Pages
Page path and screen class,Active users,Views,Views per active user\n,9,1210,1.1,Grand total
/,3,1200,1.234\n(not set),1,3,3\n/b,2,7,3.5\n\n# Landing pages\nLanding page,Sessions\n/b,99\n""",
    "Matomo": f"""Label,Unique Pageviews,Pageviews,Bounce Rate,Metadata: url
/index,5,1200,4%,{SITE}/\nblog,2,7,0%,\n/post,2,7,0%,{SITE}/b\n""",
    "Plausible": "name,visitors,pageviews,bounce_rate,time_on_page\n/,5,1200,40,\n/b,2,7,50,12\n",
    "with referrers": f"Page referrer,Page path,Views\n{SITE}/x,/,1200\n{SITE}/y,/b,7",
    "saved again": "sep=;\nBericht;;\n;;\n#;Seite;Aufrufe\n1;/;1.200\n;;\n2;/b;7,00\n;Summe;1.207\n",
    "no header": "/\t1 200\na.test/b\t7",
    "one page in parts": "Page,Views\n/,1000\n/?utm_source=x,150\n/#top,50\n/b,7\n/b,-",
}


@pytest.fixture
def read(tmp_path):
    def read(text, site=SITE, encoding="utf-8"):
        (tmp_path / "views.csv").write_bytes(text.encode(encoding))
        return {target.url: count for target, count in read_views(str(tmp_path / "views.csv"), site).items()}

    return read


@pytest.mark.parametrize("export", EXPORTS)
def test_exports(read, export):
    assert read(EXPORTS[export]) == {f"{SITE}/": 1200, f"{SITE}/b": 7}


def test_paths_need_a_site_or_a_host_column(read):
    with pytest.raises(NeedsSite):
        read(EXPORTS["GA4"], site=None)
    hosts = "Hostname,Page,Views\na.test,/,1\nb.test,/,2"
    assert read(hosts, site=None) == {f"{SITE}/": 1, "https://b.test/": 2}


def test_a_path_stays_on_the_site(read):
    assert read("Page,Views\n//b.test/a b,1", site="a.test/blog/") == {f"{SITE}//b.test/a%20b": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Page,Views\n/,1\n/b,many", "line 3: 'many' is not a count"),
        ("Page,Views\n/,1\n/b,-4", "line 3: '-4' is not a count"),
        ("Page,Views\n/,1\n/b,nan", "line 3: 'nan' is not a count"),
        ("Page,Views\n/,1,200", "line 2: more cells than headings"),
        ("Page,Views\n/,1\nblog/post,2", "line 3: .* start a path with"),
        ("Page,Views\n/,1\nhttp://[,2", "line 3: .* not a valid"),
        ("Page,This,That\n/,1,2", "cannot tell which column"),
        ("Top queries,Clicks\na.test,9\n" + "shoes,3\n" * 9, "export the table of pages"),
        ("", "has no rows"),
    ],
)
def test_a_fault_names_its_cause(read, text, message):
    with pytest.raises(UserError, match=f"views.csv.*{message}"):
        read(text)


@pytest.mark.parametrize("seed", range(100))
def test_any_spreadsheet_spelling_gives_the_same_counts(read, seed):
    rng = random.Random(seed)
    counts = {f"/{n}{rng.choice(['', ',1', ';2'])}": rng.randrange(10 ** rng.randint(1, 8)) for n in range(5)}
    marks = str.maketrans(dict(zip(",.", rng.choice([",.", ".,", "\u202f,", "'."]), strict=True)))
    style = rng.choice(["d", ",d", ",.2f", ".1f"])
    columns = [
        ["Page", *counts],
        [
            rng.choice(["VIEWS", "Klicks", " Page views "]),
            *(format(n, style).translate(marks) for n in counts.values()),
        ],
        ["Position", *range(5)],
    ]
    rng.shuffle(columns)
    saved = io.StringIO()
    writer = csv.writer(
        saved, delimiter=rng.choice(",;\t"), quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    )
    writer.writerows([["Traffic, May"], []] * rng.randint(0, 1) + list(zip(*columns, strict=True)))
    found = read(saved.getvalue(), encoding=rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
    assert found == {SITE + path: count for path, count in counts.items()}


def test_any_text_gives_counts_or_a_message(read):
    rng = random.Random(1)
    parts = ["/a", SITE, "Views", "Host", "1", "1", *'\n\n,,,;\t"#.e ']
    for _ in range(1000):
        try:
            assert all(
                0 <= count < float("inf") for count in read("".join(rng.choices(parts, k=12))).values()
            )
        except UserError as error:
            assert "views.csv" in str(error)
