import random
from collections import OrderedDict
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import StrEnum

import pytest
from scrapy import Field, Item, Request, Spider
from scrapy.http import JsonRequest

from googlebotlike.frontier.request_codec import (
    CarriesCredentials,
    Unstorable,
    decode_request,
    encode_request,
)


class Shop(Spider):
    name = "shop"

    def item(self, response):
        pass


SPIDER, URL = Shop(), "http://shop.test/a?b=1"


def made_up_value(draw, depth=0):
    atom = draw.choice([None, True, 0, -(2**80), 1.0, 0.1, "", 'é\0"', b"\xff\0", "bytes"])
    if depth > 3 or draw.random() < 0.4:
        return atom
    items = [made_up_value(draw, depth + 1) for _ in range(draw.randrange(3))]
    return draw.choice(
        [items, tuple(items), {atom}, frozenset([atom]), dict(zip([atom, (1, 2)], items, strict=False))]
    )


def test_what_is_stored_comes_back_exactly():
    draw = random.Random(5)
    for _ in range(300):
        meta, arguments = {"value": made_up_value(draw)}, {"value": made_up_value(draw)}
        request = draw.choice([Request, JsonRequest])(
            URL,
            SPIDER.item,
            method="PUT",
            body=draw.randbytes(2),
            headers={"Accept": ["1", "2"]},
            meta=meta,
            cb_kwargs=arguments,
            priority=-3,
            flags=["f"],
        )
        back = decode_request(encode_request(request, SPIDER), SPIDER)
        assert type(back) is type(request)
        assert [repr(getattr(back, name)) for name in back.attributes] == [
            repr(getattr(request, name)) for name in back.attributes
        ]


@pytest.mark.parametrize(
    "value", [StrEnum("Size", "S").S, OrderedDict(), float("nan"), "\ud800", range(2)], ids=ascii
)
def test_what_would_not_come_back_is_refused(value):
    with pytest.raises(Unstorable):
        encode_request(Request(URL, meta={"value": value}), SPIDER)


def test_ordinary_requests_are_stored():
    names = ("Referer", "Accept", "Accept-Language", "Content-Type", "X-Requested-With", "User-Agent")
    meta = {"link_text": "Forgot your password", "dont_merge_cookies": True, "depth": 1, "author": "Ann"}
    request = Request(f"{URL}&keyword=a&sort_key=b", headers=dict.fromkeys(names, "x"), meta=meta)
    assert decode_request(encode_request(request, SPIDER), SPIDER).headers == request.headers


@pytest.mark.parametrize(
    "secret",
    [
        {"url": "http://ann:x@shop.test/"},
        {"url": f"{URL}&api_key=x"},
        {"url": f"{URL}&key=x"},
        {"headers": {"Referer": f"{URL}&key=x"}},
        *({"headers": {name: "x"}} for name in ("X-Access-Key", "Ocp-Apim-Subscription-Key", "X-Unheard-Of")),
        {"meta": {"jwt": "x"}},
        {"meta": {"login": {"pin": 1234}}},
        {"cb_kwargs": {"form": [("user", "ann"), ("password", "x")]}},
        {"cookies": {"a": "x"}},
        *({"headers": {name: "x"}} for name in ("Authorization", "Cookie", "X-Api-Key", "X-Auth-Token")),
        {"meta": {"http_pass": "x"}},
        {"meta": {"proxy": "http://ann:x@proxy.test"}},
        {"cb_kwargs": {"token": "x"}},
        *({"body": body} for body in ("user%5Bpassword%5D=x", '{"password": "x"}', "u=a&pw=x")),
    ],
)
def test_credentials_are_refused(secret):
    with pytest.raises(CarriesCredentials):
        encode_request(Request(**{"url": URL, **secret}), SPIDER)


class Product(Item):
    name = Field()
    password = Field()


@dataclass(frozen=True, slots=True)
class Offer:
    price: Decimal
    until: date


class PagedRequest(JsonRequest):
    def __init__(self, shelf, page):
        super().__init__(f"{URL}&shelf={shelf}", data={"page": page})
        self.page = page


def test_items_dates_and_prices_come_back():
    values = {
        "product": Product(name="Rope"),
        "offer": Offer(Decimal("1.10"), date(2020, 1, 2)),
        "at": datetime(2020, 1, 2, 3, tzinfo=UTC),
    }
    back = decode_request(encode_request(Request(URL, cb_kwargs=values), SPIDER), SPIDER)
    assert repr(back.cb_kwargs) == repr(values)
    with pytest.raises(CarriesCredentials):
        encode_request(Request(URL, cb_kwargs={"item": Product(password="x")}), SPIDER)


def test_a_subclass_keeps_its_own_attributes():
    request = PagedRequest("tools", 3)
    back = decode_request(encode_request(request, SPIDER), SPIDER)
    assert (type(back), back.page, back.method, back.body) == (PagedRequest, 3, "POST", request.body)
    assert back.dumps_kwargs == request.dumps_kwargs


def test_a_refusal_names_the_value_and_does_not_show_it():
    with pytest.raises(Unstorable, match=r"^meta\['pages'\] holds a value of type range$"):
        encode_request(Request(URL, meta={"pages": {"private": range(7)}}), SPIDER)
