"""What a response's headers allow a cache to do with it (RFC 9111)."""

import re

from googlebotlike.policy.secrets import holds_secret, is_plain_response_header, is_secret

Fields = list[tuple[str, str]]

# A 304 has no body, so what it says of one does not replace what is stored.
_OF_THE_BODY = ("content-length", "content-encoding", "content-type", "transfer-encoding")
_NUMBER = re.compile(r"\d{1,12}")
_DIRECTIVE = re.compile(r'([\w-]+)(?:\s*=\s*"?(\d{1,12}))?')


def value_of(fields: Fields, name: str) -> str:
    return ", ".join([value for field, value in fields if field.lower() == name])


def after_not_modified(stored: Fields, update: Fields) -> Fields:
    update = [(name, value) for name, value in update if name.lower() not in _OF_THE_BODY]
    replaced = {"age", *(name.lower() for name, _ in update)}
    return [(name, value) for name, value in stored if name.lower() not in replaced] + update


class Terms:
    def __init__(self, fields: Fields) -> None:
        control = value_of(fields, "cache-control") or value_of(fields, "pragma")
        self._directives: dict[str, str] = dict(_DIRECTIVE.findall(control.lower()))
        self.varies = set(value_of(fields, "vary").lower().replace(",", " ").split())
        self.private = "private" in self._directives
        # Without its cookie, such a page would break a login; with it, it would leak a session.
        has_credentials = any(_is_credential(name, value) for name, value in fields)
        self._age = max(map(int, _NUMBER.findall(value_of(fields, "age"))), default=0)
        self.storable = not (has_credentials or "no-store" in self._directives or "*" in self.varies)

    @property
    def lifetime(self) -> float | None:
        """How long the server insists that a copy is good for, if it does insist."""
        said = self._directives
        if "no-cache" in said:
            return 0.0
        if said.keys() & {"must-revalidate", "proxy-revalidate", "s-maxage"}:
            # A cache on the way may have used some of it up.
            return max(0.0, float(said.get("s-maxage") or said.get("max-age") or 0) - self._age)
        return None


def _is_credential(name: str, value: str) -> bool:
    if name.lower() in ("location", "content-location", "refresh"):
        return holds_secret(value)
    return is_secret(name, value) and not is_plain_response_header(name)
