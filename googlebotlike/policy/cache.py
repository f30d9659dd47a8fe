"""Which stored copy of a page may answer a request, and what an answer does to the copies."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct, structs

from googlebotlike.policy.cache_headers import Fields, Terms, after_not_modified, value_of
from googlebotlike.policy.pace import Result, result_of
from googlebotlike.policy.validators import Trust, after_change, believable, may_revalidate

KEPT_STATUSES = (200, 203, 301, 308)
CLOCK_SLACK = 5.0  # seconds by which crawlers may disagree on the time
MAX_DELAY = 600.0  # seconds from an answer until it is stored
MAX_COPIES = 4  # of one page
MAX_READERS = 64  # of one copy


@dataclass(slots=True)
class CacheRequest:
    """A plain GET. Requests with one key differ at most in User-Agent, Referer and validators."""

    key: str
    host: str
    crawler: str
    ttl: float
    agent: int = 0  # a hash, like the next
    referer: int = 0
    etag: str = ""
    modified: str = ""
    last_visit: float = 0.0
    from_public: bool = False
    verifies: bool = False  # the server's certificate
    max_size: int = 0
    is_retry: bool = False
    distrusts: bool = False  # the host's validators


@dataclass(slots=True)
class CachedAnswer:
    at: float
    status: int
    fields: Fields
    body: str = ""  # its digest; empty if it is not whole, or is not to be stored
    size: int = 0
    public: bool = False  # the address that served it


class Copy(Struct, omit_defaults=True):
    checked_at: float = 0.0  # when the server last sent or confirmed it
    status: int = 200
    fields: Fields = []
    body: str = ""
    size: int = 0
    public: bool = False
    verified: bool = False
    lifetime: float | None = None
    owner: str | None = None  # the one crawler that may have a private copy
    agent: int = 0
    varies_by_agent: bool = False
    referer: int | None = None  # where it matters
    trust: Trust = Trust.UNPROVEN  # in its validators
    not_modified: int = 0  # 304s since its body was last sent
    readers: dict[str, float] = {}  # who has had this body, and its checked_at then


class Use(Enum):
    FETCH = auto()
    REVALIDATE = auto()
    SERVE = auto()
    CONFIRM = auto()  # the request's own validators name this copy, so it gets a 304


class Choice(NamedTuple):
    use: Use
    reason: str
    copy: Copy = Copy()
    familiar: bool = False  # the copy's body is the one that this crawler had last


NO_COPY = Choice(Use.FETCH, "no copy")


def choose(copies: Sequence[Copy], ask: CacheRequest, now: float) -> Choice:
    copy = next((copy for copy in copies if _suits(copy, ask)), None)
    if copy is None:
        return Choice(Use.FETCH, "no copy for this request") if copies else NO_COPY
    if ask.is_retry:
        return Choice(Use.FETCH, "a retry")
    last_had = max(other.readers.get(ask.crawler, 0.0) for other in copies)
    conditional = bool(ask.etag or ask.modified)
    if copy.checked_at <= max(last_had, ask.last_visit):
        reason = "a revisit"
    elif copy.checked_at > now + CLOCK_SLACK:
        reason = "stored by a clock that was ahead"
    elif now - copy.checked_at >= min(ask.ttl, ask.ttl if copy.lifetime is None else copy.lifetime):
        reason = "too old"
    elif conditional and _is_named(copy, ask):
        return Choice(Use.CONFIRM, "another crawler found it unchanged", copy)
    elif conditional and not ask.last_visit:
        reason = "its own version may be newer"
    else:
        return Choice(Use.SERVE, "another crawler has just fetched it", copy)
    is_trusted = not ask.distrusts and may_revalidate(copy.trust, copy.not_modified)
    if conditional or copy.status != 200 or not (is_trusted and any(validators(copy))):
        return Choice(Use.FETCH, reason)
    return Choice(Use.REVALIDATE, reason, copy, copy.readers.get(ask.crawler) == last_had)


def validators(copy: Copy) -> tuple[str, str]:
    return value_of(copy.fields, "etag"), believable(value_of(copy.fields, "last-modified"), copy.checked_at)


def _is_named(copy: Copy, ask: CacheRequest) -> bool:
    etag, modified = validators(copy)
    return copy.status == 200 and (etag == ask.etag if ask.etag else "" != modified == ask.modified)


def _suits(copy: Copy, ask: CacheRequest) -> bool:
    # A crawler that has not asked to share takes nothing that was made for another's User-Agent.
    any_agent = ask.ttl > 0 and not copy.varies_by_agent
    return (
        (any_agent or copy.agent == ask.agent)
        and copy.referer in (None, ask.referer)
        and copy.owner in (None, ask.crawler)
        and (copy.public or not ask.from_public)
        and (copy.verified or not ask.verifies)
        and not 0 < ask.max_size < copy.size
    )


def after_hit(copies: Sequence[Copy], ask: CacheRequest, served: Copy) -> list[Copy]:
    return [_read_by(ask, copy, served.checked_at) if copy.body == served.body else copy for copy in copies]


def after_answer(copies: Sequence[Copy], ask: CacheRequest, answer: CachedAnswer) -> list[Copy]:
    """The page's copies, newest first, once its server has answered."""
    copies = [_undated(copy) if copy.checked_at > answer.at + MAX_DELAY else copy for copy in copies]
    not_modified = 0
    if answer.status == 304:
        same = next((copy for copy in copies if _suits(copy, ask) and _is_named(copy, ask)), None)
        if same is None:
            return list(copies)
        fields = after_not_modified(same.fields, answer.fields)
        answer = CachedAnswer(
            answer.at, same.status, fields, same.body, same.size, same.public and answer.public
        )
        verified, not_modified = same.verified and ask.verifies, same.not_modified + 1
    elif result_of(answer.status) is not Result.GOOD:
        return list(copies)  # trouble at the server says nothing about the page
    else:
        verified = ask.verifies
    terms = Terms(answer.fields)
    if not (answer.body and answer.status in KEPT_STATUSES and terms.storable):
        return [copy for copy in copies if copy.checked_at > answer.at or not _suits(copy, ask)]
    new = Copy(
        checked_at=answer.at,
        status=answer.status,
        fields=answer.fields,
        body=answer.body,
        size=answer.size,
        public=answer.public,
        verified=verified,
        lifetime=terms.lifetime,
        owner=ask.crawler if terms.private else None,
        agent=ask.agent,
        varies_by_agent="user-agent" in terms.varies,
        referer=ask.referer if "referer" in terms.varies else None,
        not_modified=not_modified,
    )
    if old := next((copy for copy in copies if _suits(copy, ask)), None):
        same_body = old.body == new.body
        new.trust = old.trust if same_body else after_change(old.trust, validators(old), validators(new))
    return _add(copies, new, ask)


def _undated(copy: Copy) -> Copy:
    """A copy from a clock that was ahead would outrank every later one."""
    return structs.replace(copy, checked_at=0.0, readers={})


def _add(copies: Sequence[Copy], new: Copy, ask: CacheRequest) -> list[Copy]:
    for copy in copies:
        if copy.body == new.body:
            new.readers |= {name: at for name, at in copy.readers.items() if at > new.readers.get(name, 0)}
    latest: dict[object, Copy] = {}
    for copy in sorted([_read_by(ask, new, new.checked_at), *copies], key=lambda copy: -copy.checked_at):
        latest.setdefault((copy.agent, copy.referer, copy.owner), copy)
    return list(latest.values())[:MAX_COPIES]


def _read_by(ask: CacheRequest, copy: Copy, checked_at: float) -> Copy:
    others = [reader for reader in copy.readers.items() if reader[0] != ask.crawler]
    return structs.replace(copy, readers=dict([*others[1 - MAX_READERS :], (ask.crawler, checked_at)]))
