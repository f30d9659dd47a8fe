"""The keys in Request.meta that Scrapy keeps for itself."""

from scrapy import Request

# Without them, Scrapy takes a copied Proxy-Authorization for another proxy's, and a proxy for the request's own.
PROXY_STATE = ("_auth_proxy", "_scheme_proxy")
DELAY_DEADLINE = "_delay_deadline"  # what `delay` becomes when the request is scheduled


def has_proxy_from_environment(request: Request) -> bool:
    return bool(request.meta.get("_scheme_proxy"))
