"""Which names and values may be credentials, and so are never stored.

A header is stored only if it is listed here. Parameters, form fields and `meta` have no such fixed
vocabulary, so they are judged by their names, and by the shapes that keys are issued in.
"""

import re
from functools import lru_cache
from urllib.parse import unquote

from googlebotlike.urls import redact

REDACTED = "REDACTED"

_REQUEST_HEADER = re.compile(
    r"""accept (?: -charset | -encoding | -language | -datetime )? | cache-control | connection | dnt | from
      | content- (?: encoding | language | length | type ) | host | origin | pragma | prefer | priority | range
      | if- (?: match | none-match | modified-since | unmodified-since | range ) | referer | save-data | te
      | sec- (?: ch | fetch ) -[a-z-]+ | sec-gpc | soapaction | upgrade-insecure-requests | user-agent
      | x-requested-with | x-pjax | hx-request""",
    re.VERBOSE | re.IGNORECASE,
)
_RESPONSE_HEADER = re.compile(
    r"""accept-ranges | access-control-[a-z-]+ | age | allow | alt-svc | cache-control | connection | date
      | content- (?: disposition | encoding | language | length | location | range | security-policy | type )
      | cross-origin-[a-z]+-policy | etag | expires | keep-alive | last-modified | link | location
      | memento-datetime | permissions-policy | pragma | referrer-policy | refresh | retry-after | server
      | strict-transport-security | vary | via | www-authenticate | (?: x- | cf- )? cache (?: -status )?
      | (?: x- )? ratelimit (?: -limit | -remaining | -reset | -policy )?
      | x- (?: content-type-options | frame-options | generator | powered-by | robots-tag | ua-compatible )""",
    re.VERBOSE | re.IGNORECASE,
)

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# These three see a name as its words in lower case, each with a space before it.
_SECRET_NAME = re.compile(
    r"""(?: pass\ ?(?:word|wd|phrase|code) | secret | token | jwt | credentials? | api\ ?key | bearer ) \b
      | \ (?: o?auth | authentication | authori[sz]ation ) \b
      | (?: key (?:\ ?id)? | signature | cookies? | sess(?:ion)?\ ?id | session | access\ ?code ) $
      | \ (?: pass | pwd? | pin | t?otp | sig | hmac | sas | csrf | xsrf | assertion | http\ user ) $""",
    re.VERBOSE,
)
_ORDINARY_KEY = re.compile(
    r"""\ (?: sort | order | group | filter | facet | search | lookup | cache | surrogate | primary | foreign
            | partition | row | page | start | last | next | item | product | category | issue | project
            | hot | mon | don | tur | hoc | joc | whis ) \ ?key $""",
    re.VERBOSE,
)
_ID_OR_SECRET = re.compile(r" (?:sid|sess|code|ticket|(?:app|client) ?id)$")
_RANDOM = re.compile(r"(?=.{0,64}\d)(?=.{0,64}[a-zA-Z])[\w.~%+/-]{20}")
_ISSUED_KEY = re.compile(
    r"""\b (?: eyJ[\w-]{8,500}\.eyJ | Bearer (?:\ |%20|\+) [\w.~+/-]{8} | A[KS]IA[A-Z0-9]{16} | AIza[\w-]{35}
             | gh[pousr]_\w{30} | github_pat_ | glpat- | xox[abps]-\d | [sr]k_(?:live|test)_ )""",
    re.VERBOSE,
)
# A name and the start of its value, in a query, a form, JSON, XML or a multipart body.
_FIELD = re.compile(
    r"""(?<![\w.%\[\]-]) ([\w.%\[\]-]{1,100}) (?: = | \\?["']\s{0,9}: | > | "\r\n\r\n )
        (?= [\s"'\\]{0,9} ([^&;"'\s]{0,80}) )""",
    re.VERBOSE,
)
_PARAMETER = re.compile(r"(?<=[?&;#])([^=?&;#]{1,100})=([^&;#>]*)")


def is_plain_request_header(name: str) -> bool:
    return bool(_REQUEST_HEADER.fullmatch(name))


def is_plain_response_header(name: str) -> bool:
    return bool(_RESPONSE_HEADER.fullmatch(name))


def is_secret(name: str, value: str = "") -> bool:
    """Whether a field of this name is a credential. The value decides for names that also serve as ids."""
    verdict = _judge_name(name[-100:])
    return bool(_RANDOM.match(value)) if verdict is None else verdict


@lru_cache(maxsize=4096)
def _judge_name(name: str) -> bool | None:
    words = "".join(f" {word.lower()}" for word in _WORD.findall(unquote(name)))
    if _SECRET_NAME.search(words):
        return not _ORDINARY_KEY.search(words)
    return None if _ID_OR_SECRET.search(words) else False


def holds_secret(text: str) -> bool:
    """Whether a URL, a request's body or any other text has a credential in it."""
    if "%" in text:
        text = unquote(text)  # a URL may be a parameter of another
    return bool(
        _ISSUED_KEY.search(text)
        or redact(text) != text
        or any(is_secret(*field.groups()) for field in _FIELD.finditer(text))
    )


def without_secrets(url: str) -> str:
    """A URL with no user or password, in which each secret parameter reads REDACTED."""
    return _PARAMETER.sub(
        lambda pair: (
            f"{pair[1]}={REDACTED}" if is_secret(*pair.groups()) or holds_secret(pair[2]) else pair[0]
        ),
        redact(url),
    )
