"""A chain of redirects that is followed on behalf of one page, with the cookies that it sets."""

from dataclasses import dataclass, field

from scrapy.http.cookies import CookieJar

from googlebotlike.urls import Target

MAX_HOPS = 10
PERMANENT = (301, 308)
LONGEST_REFRESH = 30.0  # a page that moves on later than this is meant to be read


@dataclass(slots=True)
class Chain:
    target: Target
    from_public: bool = False
    hops: int = 0
    cookies: CookieJar = field(default_factory=CookieJar)
