"""Which query parameters of a host do not change content, learned from URLs that differ in one.

A parameter is judged for each path pattern apart. One difference outweighs any number of matches,
for good: `page=1` equals no page and `page=99` equals `page=100`, yet `page` matters.
"""

import re
from math import isqrt
from typing import NamedTuple, TypeVar
from zlib import crc32

from msgspec import Struct

from googlebotlike.urls import key_form

K = TypeVar("K")
V = TypeVar("V")

PROOF = 8  # matches before a parameter is dropped

_MAX_RULES, _MAX_PAGES, _MAX_VARIED, _MAX_NAMES, _MAX_VALUES = 96, 512, 160, 8, 12
_DIGITS = re.compile(r"\d+")
_ITEM = re.compile(r"[\d_%-]")  # in the last segment: it names one of many items, not a script
# Pages of a list can be alike for long stretches, and dropping one loses everything behind it.
# Under any other name, the second page is where paging shows.
_PAGING = re.compile(r"(?:id|(?:[^=]*[_-])?(?:p|pg|page\w*|start|offset|skip|cursor|after))=.*|.*=2", re.I)


class Rule(Struct, array_like=True):
    matches: int = 0
    values: list[int] = []  # those seen to make no difference
    matters: bool = False
    asked: int = 0
    next_sample: int = 0  # the count of `asked` at which one is due
    dropped: bool = False  # some URL was not fetched because of this rule


class ParameterSample(Struct, array_like=True):
    digest: int
    value: int


class Parameters(Struct):
    rules: dict[str, Rule] = {}  # by path pattern and name
    pages: dict[int, int] = {}  # the digests of URLs fetched lately
    variants: dict[int, dict[str, ParameterSample]] = {}  # by URL less one parameter, then by that one's name
    unlearned: bool = False


class Redundant(NamedTuple):
    url: str
    reason: str


def learn(parameters: Parameters, url: str, digest: int) -> None:
    """Compare a fetched page with those whose URLs differ from its own in one parameter."""
    path, pairs = _split(key_form(url))
    digest &= 0xFFFFFFFF
    own = _hash(_join(path, pairs))
    is_revisit = own in parameters.pages
    _remember(parameters.pages, own, digest, _MAX_PAGES)
    if is_revisit or len(pairs) > _MAX_NAMES:
        return
    for name, variant in parameters.variants.get(own, {}).items():
        _weigh(parameters, path, name, variant.value, same=variant.digest == digest)
    for name in dict.fromkeys(map(_name, pairs)):
        rest, value = _without(path, pairs, name), _value(pairs, name)
        siblings = parameters.variants.get(rest, {})
        if rest in parameters.pages:
            _remember(parameters.pages, rest, parameters.pages[rest], _MAX_PAGES)
            _weigh(parameters, path, name, value, same=parameters.pages[rest] == digest)
            continue
        if name in siblings and siblings[name].value != value:
            _weigh(parameters, path, name, value, same=siblings[name].digest == digest)
        _remember(siblings, name, ParameterSample(digest, value), 3)
        _remember(parameters.variants, rest, siblings, _MAX_VARIED)


def redundant(parameters: Parameters, url: str) -> Redundant | None:
    """The URL to fetch in this one's place, if it has parameters that make no difference."""
    if not parameters.rules or "?" not in url:
        return None
    path, pairs = _split(key_form(url))
    place = _place(path)
    rules = {
        name: rule
        for name in map(_name, pairs)
        if (rule := parameters.rules.get(place + name)) and _is_proven(rule, pairs, name)
    }
    for name, rule in rules.items():
        rule.asked += 1
        if rule.asked >= rule.next_sample and _is_worth_sampling(
            parameters, rule, _without(path, pairs, name)
        ):
            rule.next_sample = rule.asked + 2 * isqrt(rule.asked) + 1
            return None
    if not rules:
        return None
    for rule in rules.values():
        rule.dropped = True
    address, spelled = _split(url)
    kept = [pair for pair in spelled if _name(key_form(f"?{pair}")[1:]) not in rules]
    reason = f"{' and '.join(rules)} in the query made no difference to the content of pages like this"
    return Redundant(_join(address, kept), reason)


def reprieved(parameters: Parameters) -> bool:
    """True once after a parameter that was being dropped has turned out to matter."""
    unlearned, parameters.unlearned = parameters.unlearned, False
    return unlearned


def _is_proven(rule: Rule, pairs: list[str], name: str) -> bool:
    """Only values that were tried are dropped, until many have been: `view=full` may differ from `view=a`."""
    if rule.matters or rule.matches < PROOF:
        return False
    if any(_PAGING.fullmatch(pair) for pair in pairs if _name(pair) == name):
        return False
    return len(rule.values) >= _MAX_VALUES or _value(pairs, name) in rule.values


def _is_worth_sampling(parameters: Parameters, rule: Rule, rest: int) -> bool:
    """A sample waits a while for a URL that has something to be compared with."""
    return rest in parameters.pages or rest in parameters.variants or rule.asked > 2 * rule.next_sample


def _weigh(parameters: Parameters, path: str, name: str, value: int, *, same: bool) -> None:
    key = _place(path) + name
    rule = parameters.rules.get(key) or Rule()
    _remember(parameters.rules, key, rule, _MAX_RULES)
    if not same:
        parameters.unlearned |= rule.dropped
        rule.matters, rule.dropped, rule.values = True, False, []
    elif not rule.matters:
        rule.matches += 1
        if value not in rule.values and len(rule.values) < _MAX_VALUES:
            rule.values.append(value)


def _place(path: str) -> str:
    """The items in one folder share their rules; each script has its own."""
    folder, _, leaf = path[path.index("/", 8) :].rstrip("/").rpartition("/")
    if _ITEM.search(leaf) and not leaf.endswith((".php", ".asp", ".aspx", ".jsp", ".cgi")):
        leaf = "#" if leaf.isdigit() else "*"
    return f"{_hash(_DIGITS.sub('#', folder) + '/' + leaf):x}?"


def _remember(recent: dict[K, V], key: K, value: V, most: int) -> None:
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > most:
        del recent[next(iter(recent))]


def _split(url: str) -> tuple[str, list[str]]:
    path, _, query = url.partition("?")
    return path, query.split("&") if query else []


def _join(path: str, pairs: list[str]) -> str:
    return f"{path}?{'&'.join(pairs)}" if pairs else path


def _name(pair: str) -> str:
    return pair.partition("=")[0][:40]


def _without(path: str, pairs: list[str], name: str) -> int:
    return _hash(_join(path, [pair for pair in pairs if _name(pair) != name]))


def _value(pairs: list[str], name: str) -> int:
    return _hash("&".join(pair for pair in pairs if _name(pair) == name))


def _hash(text: str) -> int:
    return crc32(text.encode())
