import json
import re
import shlex

from made_up_store import MadeUp

from googlebotlike.demo.workspace import claim_folder, claim_store
from googlebotlike.store.base import Batch
from googlebotlike.store.location import open_store


def test_the_demo_shows_the_whole_product_and_replaces_an_earlier_one(work, serve):
    # Neither the project that it is run in nor a proxy has any say.
    work.project("", 'GOOGLEBOTLIKE_STORE = "own-store"\nGOOGLEBOTLIKE_WARC = "own-archive"\n')
    proxy = serve()
    work.env["http_proxy"] = proxy.origin
    keepsake = work.folder / "my 100% demo" / "notes.txt"
    claim_folder(keepsake.parent)
    earlier = MadeUp(keepsake.parent / "store")
    claim_store(earlier.store, "site")
    earlier.page("/")
    earlier.commit().close()
    keepsake.write_text("mine")
    told = work.command("demo", "my 100% demo", "-o", "shop.html").stdout

    assert keepsake.read_text() == "mine" and not proxy.log
    assert not any((work.folder / name).exists() for name in ("own-store", "own-archive", ".googlebotlike"))
    assert "Soft 404s" in (work.folder / "shop.html").read_text()
    assert set(re.findall(r"^ +(new|changed|gone) +(\S+):", told, re.MULTILINE)) == {
        ("new", "/teas/pu-erh"),
        ("changed", "/teas/"),
        ("changed", "/delivery"),
        ("gone", "/teas/lapsang"),
    }
    assert re.search("unchanged +/about: downloaded again", told)
    assert (keepsake.parent / "second-crawl.jsonl").read_text().count("\n") == 4

    commands = [shlex.split(line)[1:] for line in told.partition("Try next:\n")[2].splitlines()]
    inspected, found, exported = (work.command(*command).stdout for command in commands)
    assert "made-up URL" in inspected and "/teas/pu-erh" in found and '"state":"trap"' in exported

    facts = json.loads(work.command("report", "--json", *commands[0][-2:]).stdout)
    findings = {finding["kind"]: finding for finding in facts["findings"]}
    assert findings.keys() >= {"broken_links", "soft_404s", "traps", "redirect_chains", "device_differences"}
    assert facts["findings"][0]["severity"] == "error" and facts["host_count"] == 1
    assert [facts["changes"][event] for event in ("new", "changed", "gone")] == [1, 2, 1]
    assert facts["traffic"]["by_status"]["429"] == 1
    assert [each["url"].rpartition("/")[2] for each in findings["sitemap_orphans"]["examples"]] == [
        "wholesale"
    ]


def test_the_demo_keeps_out_of_what_it_did_not_make(work):
    (work.folder / "googlebotlike-demo").mkdir()
    (work.folder / "googlebotlike-demo" / "report.html").write_text("mine")
    assert "did not make" in work.command("demo", code=2).stderr
    assert [path.read_text() for path in (work.folder / "googlebotlike-demo").iterdir()] == ["mine"]

    store = open_store(str(work.folder / "own"))
    store.commit("demo", None, Batch(records={("demo/notes", "kept"): b"1"}))
    assert "did not make" in work.command("demo", "new", "--store", "own", code=2).stderr
    assert store.get("demo/notes", ["kept"])
