"""Turns a project's request into text for the store and back, exactly or not at all."""

import dataclasses
import math
from collections.abc import Callable
from datetime import date, datetime, timezone
from decimal import Decimal
from typing import Any

import msgspec
from scrapy import Item, Request, Spider
from scrapy.utils.misc import load_object

from googlebotlike.policy.secrets import holds_secret, is_plain_request_header, is_secret

MAX_DEPTH = 32
_PLAIN = (type(None), bool, int)
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "bytes": lambda text: text.encode("latin-1"),
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "Decimal": Decimal,
}
_FIELDS = [name for name in Request.attributes if name != "parent_id"]  # an id holds in one process only


class Unstorable(Exception):
    """It would not come back as it was put in. The message says which part, and never its value."""


class CarriesCredentials(Unstorable):
    pass


def encode_request(request: Request, spider: Spider) -> str:
    if request.cookies or not all(
        is_plain_request_header(name.decode("latin-1")) for name in request.headers
    ):
        raise CarriesCredentials
    fields = {name: getattr(request, name) for name in _FIELDS}
    for name in ("callback", "errback"):
        fields[name] = _method_name(fields[name], spider, name)
    fields["headers"] = dict(request.headers.items())
    parts = [{name: value for name, value in fields.items() if value}]
    if type(request) is not Request:
        parts.append(_own_attributes(request))
    encoded = [[[name, _encode(value, name, 1)] for name, value in part.items()] for part in parts]
    try:
        text = msgspec.json.encode(["" if len(parts) == 1 else _path_of(request, "it"), *encoded]).decode()
    except UnicodeEncodeError:
        raise Unstorable("a string in it is not valid Unicode") from None
    if _has_credentials(parts):
        raise CarriesCredentials
    return text


def decode_request(text: str, spider: Spider) -> Request:
    """Raises Unstorable if the project no longer has its callback, or one of its classes."""
    path, encoded, *own = msgspec.json.decode(text)
    try:
        fields = _decode(encoded)
        for name in {"callback", "errback"} & fields.keys():
            fields[name] = getattr(spider, fields[name])
        kind = load_object(path) if path else Request
        if not (isinstance(kind, type) and issubclass(kind, Request)):
            raise Unstorable(f"{path} is not a Request class")
        if not own:
            return kind(**fields)
        # A subclass's constructor may take other arguments, and has done its work already.
        Request.__init__(request := kind.__new__(kind), **fields)
        return _with_attributes(request, _decode(own[0]))  # type: ignore[no-any-return]
    except (AttributeError, ImportError, KeyError, NameError, TypeError) as error:
        raise Unstorable(str(error)) from None


def _own_attributes(value: object) -> dict[str, Any]:
    """What it holds in its `__dict__` and in its slots, but for those of Request."""
    state = object.__getstate__(value)
    named, slots = state if isinstance(state, tuple) else (state, {})
    inherited = Request.__slots__ if isinstance(value, Request) else ()
    return (named or {}) | {name: held for name, held in slots.items() if name not in inherited}


def _with_attributes(value: Any, attributes: dict[str, Any]) -> Any:
    for name, held in attributes.items():
        object.__setattr__(value, name, held)
    return value


def _fields_of_item(value: Any) -> dict[str, Any] | None:
    if isinstance(value, Item):
        return dict(value)
    return _own_attributes(value) if dataclasses.is_dataclass(type(value)) else None


def _has_credentials(value: Any, name: str = "") -> bool:
    """For a value that can be encoded, and the name that it goes by."""
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    if isinstance(value, str):
        return bool(value) and (is_secret(name, value) or holds_secret(value))
    if value is None or isinstance(value, bool):
        return False
    if is_secret(name):
        return True
    if isinstance(value, int | float | date | Decimal):
        return False
    if (fields := value if isinstance(value, dict) else _fields_of_item(value)) is not None:
        return any(_has_credentials(key) or _has_credentials(item, str(key)) for key, item in fields.items())
    if isinstance(value, list | tuple) and len(value) == 2 and isinstance(value[0], str):
        # As forms list their fields.
        return _has_credentials(value[0], name) or _has_credentials(value[1], value[0])
    return any(_has_credentials(item, name) for item in value)


def _method_name(method: Any, spider: Spider, role: str) -> str | None:
    if method is None:
        return None
    name: str = getattr(method, "__name__", "")
    if getattr(spider, name, None) != method:
        raise Unstorable(f"its {role} is not a method of the spider")
    return name


def _path_of(value: object, where: str) -> str:
    kind = type(value)
    if kind.__qualname__ != kind.__name__:
        raise Unstorable(f"{where} is a {kind.__name__}, which is not defined at the top of a module")
    return f"{kind.__module__}.{kind.__name__}"


def _encode(value: Any, where: str, depth: int) -> Any:
    kind = type(value)
    if kind is str or kind in _PLAIN or (kind is float and math.isfinite(value)):
        return value
    if kind is bytes:
        return {"bytes": value.decode("latin-1")}
    if depth >= MAX_DEPTH:
        raise Unstorable(f"{where} is nested too deeply")
    if kind is dict:
        return [
            [_encode(key, where, depth + 1), _encode(item, _place(where, key, depth), depth + 1)]
            for key, item in value.items()
        ]
    if kind in _COLLECTIONS.values():
        return {kind.__name__: [_encode(item, where, depth + 1) for item in value]}
    if isinstance(value, str) and hasattr(value, "getparent"):
        return str(value)  # lxml's text, such as a link's, which remembers its element
    if kind in (date, Decimal) or (kind is datetime and isinstance(value.tzinfo, timezone | None)):
        return {kind.__name__: str(value)}
    if (fields := _fields_of_item(value)) is not None:
        return {"item": [_path_of(value, where), _encode(fields, where, depth + 1)]}
    raise Unstorable(f"{where} holds a value of type {kind.__name__}")


def _place(where: str, key: Any, depth: int) -> str:
    """Only the outermost key is named, since deeper ones are often data."""
    return f"{where}[{key!r}]" if depth == 1 else where


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return {_decode(key): _decode(item) for key, item in value}
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    if tag == "item":
        return _decode_item(content[0], _decode(content[1]))
    return _FROM_TEXT[tag](content) if tag in _FROM_TEXT else _COLLECTIONS[tag](map(_decode, content))


def _decode_item(path: str, fields: dict[str, Any]) -> Any:
    kind = load_object(path)
    if isinstance(kind, type) and issubclass(kind, Item):
        return kind(fields)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return _with_attributes(object.__new__(kind), fields)
    raise Unstorable(f"{path} is not an item class")
