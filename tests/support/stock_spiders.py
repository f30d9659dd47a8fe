"""Seven spiders as Scrapy's docs write them, and the shop that they crawl. None of them knows of the add-on."""

import json
from urllib.parse import parse_qs

from web import page, redirect

SPIDERS = """
import scrapy
from scrapy.http import JsonRequest
from scrapy.linkextractors import LinkExtractor
from scrapy.loader import ItemLoader
from scrapy.spiders import CrawlSpider, Rule, SitemapSpider, XMLFeedSpider
from scrapy_redis.spiders import RedisCrawlSpider


class Product(scrapy.Item):
    name = scrapy.Field()
    shelf = scrapy.Field()


class Shelves(scrapy.Spider):
    name = "shelves"
    start_urls = ["ORIGIN/shelf/0"]

    def parse(self, response):
        shelf = Product(shelf=[response.css("h1::text").get()])
        yield from response.follow_all(css="a[href*=item]", callback=self.product, cb_kwargs={"shelf": shelf})
        yield from response.follow_all(css="a[href*=shelf]")
        yield response.follow("/missing", errback=self.failed)

    def product(self, response, shelf):
        loader = ItemLoader(shelf.copy(), response=response)
        loader.add_css("name", "h1::text")
        yield loader.load_item()

    def failed(self, failure):
        yield {"status": failure.value.response.status}


class Rules(CrawlSpider):
    name = "rules"
    start_urls = ["ORIGIN/shelf/0"]
    rules = (Rule(LinkExtractor(allow="/shelf/")), Rule(LinkExtractor(allow="item"), callback="parse_item"))

    def parse_item(self, response):
        return {"url": response.url, "link": response.meta["link_text"]}


class Fed(RedisCrawlSpider):
    name = "fed"
    rules, parse_item = Rules.rules, Rules.parse_item
    max_idle_time = -1


class Mapped(SitemapSpider):
    name = "mapped"
    sitemap_urls = ["ORIGIN/robots.txt"]
    sitemap_rules = [("/item/", "parse_item")]

    def parse_item(self, response):
        yield {"name": response.css("h1::text").get()}


class Feed(XMLFeedSpider):
    name = "feed"
    start_urls = ["ORIGIN/feed.xml"]
    itertag = "item"

    def parse_node(self, response, node):
        item = {"id": node.xpath("@id").get()}
        return scrapy.Request(node.xpath("link/text()").get(), self.complete, meta={"item": item})

    def complete(self, response):
        return response.meta["item"] | {"name": response.css("h1::text").get()}


class Login(scrapy.Spider):
    name = "login"
    start_urls = ["ORIGIN/login"]

    def parse(self, response):
        form = {"form": response.css("[name=form]::attr(value)").get(), "u": "ann", "p": "hunter2"}
        return scrapy.FormRequest(response.url, formdata=form, callback=self.after_login)

    def after_login(self, response):
        yield from response.follow_all(css="a", callback=self.order)

    def order(self, response):
        yield {"order": response.css("h1::text").get()}


class Api(scrapy.Spider):
    name = "api"

    async def start(self):
        yield JsonRequest("ORIGIN/api", data={"page": 0})

    def parse(self, response):
        answer = response.json()
        for number in answer["ids"]:
            yield response.follow(f"/api/{number}", self.detail, headers={"Authorization": "Bearer t0ken"})
        if answer["next"]:
            yield JsonRequest(response.url, data={"page": answer["next"]})

    def detail(self, response):
        yield response.json()
"""
NAMES = ("shelves", "rules", "fed", "mapped", "feed", "login", "api")
COUNT = 12  # of products


def stock_shop(serve):
    """Returns the site, and the source of the spiders."""

    def login(hit):
        if hit.method == "GET":
            return (
                200,
                {"Set-Cookie": "csrf=k9"},
                '<form method=post><input name=form value="k9"><input type=PASSWORD name=p></form>',
            )
        fields = parse_qs(hit.body.decode())
        is_right = fields["p"] == ["hunter2"] and f"csrf={fields['form'][0]}" in hit.headers["Cookie"]
        return redirect("/account", 302, **{"Set-Cookie": "user=ann"}) if is_right else 403

    def private(reply, header, value):
        return lambda hit: reply if value in hit.headers.get(header, "") else 403

    def as_json(value):
        return 200, {"Content-Type": "application/json"}, json.dumps(value)

    def api(hit):
        at = json.loads(hit.body)["page"]
        return as_json({"ids": list(numbers[at::3]), "next": at + 1 if at < 2 else None})

    site, numbers, xml = serve(), range(COUNT), {"Content-Type": "application/xml"}
    listed = "".join(f"<url><loc>{site.url}item/{n}</loc></url>" for n in numbers)
    fed = "".join(f'<item id="{n}"><link>{site.url}item/{n}</link></item>' for n in numbers)
    site.routes |= {
        "/robots.txt": (200, {"Content-Type": "text/plain"}, f"Sitemap: {site.url}map.xml"),
        "/map.xml": (
            200,
            xml,
            f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{listed}</urlset>',
        ),
        "/feed.xml": (200, xml, f"<feed>{fed}</feed>"),
        "/login": login,
        "/account": private(page("Account", *(f"/order/{n}" for n in numbers)), "Cookie", "user=ann"),
        "/api": api,
        "/old-item": redirect("/item/0"),
    }
    for shelf in range(3):
        links = [f"/item/{n}" if n else "/old-item" for n in numbers[shelf::3]]
        site.routes[f"/shelf/{shelf}"] = page(f"Shelf {shelf}", *links, f"/shelf/{(shelf + 1) % 3}")
    for n in numbers:
        site.routes[f"/item/{n}"] = page(f"Item {n}")
        site.routes[f"/order/{n}"] = private(page(f"Order {n}"), "Cookie", "user=ann")
        site.routes[f"/api/{n}"] = private(as_json({"id": n}), "Authorization", "t0ken")
    return site, SPIDERS.replace("ORIGIN", site.origin)


def stock_items(site):
    """What each spider gives without the add-on, as sorted strings."""
    numbers = range(COUNT)
    linked = [{"url": f"{site.url}item/{n}", "link": f"/item/{n}" if n else "/old-item"} for n in numbers]
    items = {
        "shelves": [
            {"status": 404},
            *({"shelf": [f"Shelf {n % 3}"], "name": [f"Item {n}"]} for n in numbers),
        ],
        "rules": linked,
        "fed": linked,
        "mapped": [{"name": f"Item {n}"} for n in numbers],
        "feed": [{"id": str(n), "name": f"Item {n}"} for n in numbers],
        "login": [{"order": f"Order {n}"} for n in numbers],
        "api": [{"id": n} for n in numbers],
    }
    return {name: as_text(found) for name, found in items.items()}


def as_text(items):
    return sorted(json.dumps(item, sort_keys=True) for item in items)
