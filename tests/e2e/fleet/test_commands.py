"""The commands that read a crawl, on a Redis store."""

import json

from web import page


def test_inspect_status_report_and_search_read_a_redis_store(serve, work, redis):
    kettles = page("Kettles", text="Copper kettles whistle when the water boils.")
    site = serve({"/": page("Home", "/kettles", "/lost"), "/kettles": kettles})
    work.env = {"XDG_CACHE_HOME": str(work.folder / "cache")}  # where the search index goes
    work.crawl(site.url, "--store", redis.url)

    def ask(*arguments):
        return json.loads(work.command(*arguments, "--store", redis.url, "--json").stdout)

    story = ask("inspect", f"{site.url}kettles")
    assert (story["state"], story["referrer"], story["title"]) == ("indexed", site.url, "Kettles")

    [host] = ask("status")["hosts"]
    assert (host["host"], host["state"], host["backlog"]) == (site.host, "ok", 0)

    finding = ask("report")["findings"][0]
    assert (finding["kind"], finding["urls"]) == ("broken_links", 1)
    assert f"{site.url}lost" in json.dumps(finding)

    [result] = ask("search", "copper")
    assert result["url"] == f"{site.url}kettles" and "whistle" in result["snippet"]

    assert not (work.folder / ".googlebotlike").exists()
