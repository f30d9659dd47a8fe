"""Which query parameters of a host do not change content, learned from URLs that differ in one.

A parameter is judged for each path pattern apart. One difference outweighs any number of matches,
for good: `page=1` equals no page and `page=99` equals `page=100`, yet `page` matters.
"""

import re
from typing import NamedTuple, TypeVar
from zlib import crc32

from msgspec import Struct

from googlebotlike.urls import key_form

K = TypeVar("K")
V = TypeVar("V")

PROOF = 6  # matches before a parameter is dropped

_MAX_RULES, _MAX_SIGHTINGS, _MAX_NAMES, _MAX_VALUES = 128, 512, 8, 12
_DIGITS = re.compile(r"\d+")
# Their pages can be alike for long stretches, and dropping one loses everything behind it.
_PAGING = re.compile(
    r"(?:.*[_-])?(?:p|pg|page[a-z_]*|start|offset|skip|cursor|after|before|id)", re.IGNORECASE
)


class Rule(Struct, array_like=True):
    matches: int = 0
    values: list[int] = []  # those seen to make no difference
    matters: bool = False
    asked: int = 0
    dropped: bool = False  # some URL was not fetched because of this rule


class Sighting(Struct, array_like=True):
    digest: int
    value: int  # of the parameter that was taken out of the URL


class Parameters(Struct):
    rules: dict[str, Rule] = {}  # by path pattern and name
    pages: dict[int, int] = {}  # the digests of URLs fetched lately
    variants: dict[int, Sighting] = {}  # the same, by URL less one parameter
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
    _remember(parameters.pages, own, digest)
    if is_revisit or len(pairs) > _MAX_NAMES:
        return
    for name in dict.fromkeys(map(_name, pairs)):
        rest = _join(path, [pair for pair in pairs if _name(pair) != name])
        value = _value(pairs, name)
        slot = _hash(f"{rest} {name}")
        bare, sibling = parameters.pages.get(_hash(rest)), parameters.variants.get(slot)
        _remember(parameters.variants, slot, Sighting(digest, value))
        if bare is not None:
            _remember(parameters.pages, _hash(rest), bare)
            _weigh(parameters, path, name, value, same=bare == digest)
        elif sibling is not None and sibling.value != value:
            _weigh(parameters, path, name, value, same=sibling.digest == digest)


def redundant(parameters: Parameters, url: str) -> Redundant | None:
    """The URL to fetch in this one's place, if it has parameters that make no difference."""
    if not parameters.rules or "?" not in url:
        return None
    path, pairs = _split(key_form(url))
    rules = {}
    for name in dict.fromkeys(map(_name, pairs)):
        rule = parameters.rules.get(_rule_name(path, name))
        if rule and _is_proven(rule, name, _value(pairs, name)):
            rules[name] = rule
    if not rules:
        return None
    for rule in rules.values():
        rule.asked += 1
    if any(rule.asked.bit_count() == 1 for rule in rules.values()):
        return None
    for rule in rules.values():
        rule.dropped = True
    names = ", ".join(f"`{name}`" for name in rules)
    address, spelled = _split(url)
    kept = [pair for pair in spelled if _name(key_form(f"?{pair}")[1:]) not in rules]
    return Redundant(_join(address, kept), f"{names} made no difference to the content of pages like this")


def reprieved(parameters: Parameters) -> bool:
    """True once after a parameter that was being dropped has turned out to matter."""
    unlearned, parameters.unlearned = parameters.unlearned, False
    return unlearned


def _is_proven(rule: Rule, name: str, value: int) -> bool:
    if rule.matters or rule.matches < PROOF or _PAGING.fullmatch(name):
        return False
    return value in rule.values or len(rule.values) >= _MAX_VALUES


def _weigh(parameters: Parameters, path: str, name: str, value: int, *, same: bool) -> None:
    rule = parameters.rules.setdefault(_rule_name(path, name), Rule())
    _remember(parameters.rules, _rule_name(path, name), rule, _MAX_RULES)
    if not same:
        parameters.unlearned |= rule.dropped
        rule.matters, rule.dropped, rule.values = True, False, []
    elif not rule.matters:
        rule.matches += 1
        if value not in rule.values and len(rule.values) < _MAX_VALUES:
            rule.values.append(value)


def _rule_name(path: str, name: str) -> str:
    """Pages in one folder share their rules; scripts and pages at the top each have their own."""
    folder, _, leaf = path[path.index("/", 8) :].rstrip("/").rpartition("/")
    if folder and not leaf.endswith((".php", ".asp", ".aspx", ".jsp", ".cgi")):
        leaf = "#" if leaf.isdigit() else "*"
    return f"{_DIGITS.sub('#', f'{folder}/{leaf}')[:60]}?{name[:30]}"


def _remember(recent: dict[K, V], key: K, value: V, most: int = _MAX_SIGHTINGS) -> None:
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
    return pair.partition("=")[0]


def _value(pairs: list[str], name: str) -> int:
    return _hash("&".join(pair for pair in pairs if _name(pair) == name))


def _hash(text: str) -> int:
    return crc32(text.encode())
