"""Turns a project's request into text for the store and back, exactly or not at all."""

import math
from typing import Any

import msgspec
from scrapy import Request, Spider
from scrapy.utils.misc import load_object

from googlebotlike.policy.secrets import holds_secret, is_plain_request_header, is_secret

MAX_DEPTH = 32
_PLAIN = (type(None), bool, int)
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}


class Unstorable(Exception):
    """It would not come back as it was put in."""


class CarriesCredentials(Unstorable):
    pass


def encode_request(request: Request, spider: Spider) -> str:
    if request.cookies or not all(
        is_plain_request_header(name.decode("latin-1")) for name in request.headers
    ):
        raise CarriesCredentials
    fields = {name: getattr(request, name) for name in request.attributes}
    for name in ("callback", "errback"):
        fields[name] = _method_name(fields[name], spider)
    fields["headers"] = dict(request.headers.items())
    kept = {name: value for name, value in fields.items() if value or name not in Request.attributes}
    kind = type(request)
    if "<locals>" in kind.__qualname__:
        raise Unstorable
    path = "" if kind is Request else f"{kind.__module__}.{kind.__qualname__}"
    try:
        text = msgspec.json.encode([path, _encode(kept, 0)]).decode()
    except UnicodeEncodeError:
        raise Unstorable from None
    if _has_credentials(kept):
        raise CarriesCredentials
    return text


def decode_request(text: str, spider: Spider) -> Request:
    """Raises Unstorable if the project no longer has its class or callback."""
    path, encoded = msgspec.json.decode(text)
    fields = _decode(encoded)
    try:
        for name in {"callback", "errback"} & fields.keys():
            fields[name] = getattr(spider, fields[name])
        kind = load_object(path) if path else Request
    except (AttributeError, ImportError, NameError) as error:
        raise Unstorable(str(error)) from None
    if not (isinstance(kind, type) and issubclass(kind, Request)):
        raise Unstorable(f"{path} is not a Request class")
    return kind(**fields)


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
    if isinstance(value, dict):
        return any(_has_credentials(key) or _has_credentials(item, str(key)) for key, item in value.items())
    if isinstance(value, list | tuple) and len(value) == 2 and isinstance(value[0], str):
        return _has_credentials(value[0], name) or _has_credentials(
            value[1], value[0]
        )  # as forms list fields
    return not isinstance(value, int | float) and any(_has_credentials(item, name) for item in value)


def _method_name(method: Any, spider: Spider) -> str | None:
    if method is None:
        return None
    name: str = getattr(method, "__name__", "")
    if getattr(spider, name, None) != method:
        raise Unstorable
    return name


def _encode(value: Any, depth: int) -> Any:
    kind = type(value)
    if kind is str or kind in _PLAIN or (kind is float and math.isfinite(value)):
        return value
    if kind is bytes:
        return {"bytes": value.decode("latin-1")}
    if depth < MAX_DEPTH:
        if kind is dict:
            return [[_encode(key, depth + 1), _encode(item, depth + 1)] for key, item in value.items()]
        if kind in _COLLECTIONS.values():
            return {kind.__name__: [_encode(item, depth + 1) for item in value]}
    raise Unstorable


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return {_decode(key): _decode(item) for key, item in value}
    if isinstance(value, dict):
        ((kind, content),) = value.items()
        return content.encode("latin-1") if kind == "bytes" else _COLLECTIONS[kind](map(_decode, content))
    return value
