import json
import runpy
import signal

import numpy as np
from redis_server import RedisServer
from running import CHECKOUT, by_path, setting_options
from web import WORDS, flat_site, page, prose, wait_for


def test_the_vector_index_embeds_only_what_an_edit_touches():
    def embed(texts):
        counts = np.array([[text.lower().count(word) for word in WORDS] for text in texts], float)
        return counts / np.linalg.norm(counts, axis=1, keepdims=True)

    index = runpy.run_path(str(CHECKOUT / "examples/vector_index.py"))["VectorIndex"](":memory:", embed)
    lines = [prose(number, 30) for number in range(60)]
    assert index.apply({"url": "/a", "text": "\n".join(lines)}) > 15
    index.apply({"url": "/b", "text": prose("b")})
    lines.insert(3, prose("added", 30))
    assert 1 <= index.apply({"url": "/a", "text": "\n".join(lines)}) <= 3
    assert prose("added", 30) in index.search(prose("added", 30))[0][2]
    assert index.apply({"url": "/a", "event": "gone", "text": ""}) == 0
    assert [url for _, url, _ in index.search(prose("added", 30))] == ["/b"]


def example(work, name, *arguments, **settings):
    return work.launch(
        "scrapy", "runspider", CHECKOUT / f"examples/{name}.py", *arguments, *setting_options(settings)
    )


def test_the_crawl_spider_keeps_a_blog_fresh(serve, work):
    def post(title, more=""):
        return page(title).replace("<main>", '<main class="entry-content">').replace("</p>", f"{more}</p>")

    a, b, c, d = (f"/2026/01/0{day}/post/" for day in range(1, 5))
    site = serve({"/": page("Home", a, "/page/2/", "/login"), "/page/2/": page("Older", b, c)})
    site.routes |= {path: post(path) for path in (a, b, c, d)}
    assert sorted(by_path(example(work, "blog", "-a", f"url={site.url}").wait().items)) == [a, b, c]
    site.routes |= {"/": page("Home", d, a, "/page/2/"), a: post(a, " Now with marzipan."), b: 404}
    work.command("recrawl", "--all")
    assert by_path(example(work, "blog", "-a", f"url={site.url}").wait().items)[a]["text"].endswith(
        "marzipan."
    )
    events = {path: row["event"] for path, row in by_path(work.export("--since", 5)).items() if path != "/"}
    assert events == {a: "changed", b: "gone", d: "new"}


def test_the_product_spider_emits_only_new_prices(serve, work):
    def product(name, price, review=""):
        return page(name, text=f'{prose(name)} {review}<meta itemprop="price" content="{price}">')

    site = serve({"/": page("Shop", "/a", "/b", "/c").replace("<a ", '<a class="product" ')})
    site.routes |= {path: product(path, 5) for path in ("/a", "/b", "/c")}
    assert len(example(work, "products", "-a", f"url={site.url}").wait().items) == 3
    site.routes |= {"/a": product("/a", 5, "A wholly new review."), "/b": product("/b", 6), "/c": 410}
    work.command("recrawl", "--all")
    run = example(work, "products", "-a", f"url={site.url}").wait()
    assert [(item["name"], item["price"]) for item in run.items] == [("/b", "6")]
    assert f"Withdrawn: {site.url}c" in run.log
    assert {path: row["event"] for path, row in by_path(work.export("--since", 4)).items()} == {
        "/b": "changed",
        "/c": "gone",
    }


def test_the_fleet_shares_what_is_pushed_and_keeps_it_fresh(serve, work, tmp_path):
    def events():
        return sorted(json.loads(item)["event"] for item in redis.client.lrange("fleet:items", 0, -1))

    one, two = serve(flat_site(3)), serve(flat_site(3))
    with RedisServer(tmp_path / "redis") as redis:
        workers = [example(work, "fleet", REDIS_URL=redis.url) for _ in range(2)]
        redis.client.lpush("fleet:start_urls", *(json.dumps({"url": site.url}) for site in (one, two)))
        wait_for(lambda: len(events()) == 6)
        one.routes["/"] = page("Home", "/p0", "/p1", "/p2", "/p3")
        one.routes |= {
            "/p0": page("Page /p0", text=prose("Page /p0") + " With marzipan."),
            "/p3": page("Late"),
        }
        work.command("recrawl", f"{one.url}p0", "--store", redis.url)
        redis.client.lpush("fleet:start_urls", json.dumps({"url": one.url}))
        wait_for(lambda: len(events()) == 8)
        for worker in workers:
            worker.popen.send_signal(signal.SIGINT)
        assert sum(len(worker.wait().items) for worker in workers) == 8
        assert events() == ["changed", *["new"] * 7]
    assert (one.pages["/"], one.pages["/p1"], two.pages.total()) == (2, 1, 4)
