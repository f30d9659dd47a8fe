"""Why a request was not sent, or failed, as an errback sees it."""

from scrapy.exceptions import IgnoreRequest


class BlockedByRobots(IgnoreRequest):
    """robots.txt disallows the URL. The message names the line."""


class GivenUp(IgnoreRequest):
    """The host is paused for longer than GOOGLEBOTLIKE_MAX_WAIT."""


class Pruned(IgnoreRequest):
    """With GOOGLEBOTLIKE_PRUNE: the page is a duplicate of one that the spider has had."""


class PrivateAddress(IgnoreRequest):
    """A link or redirect led from a public address to a private one."""


class BadCertificate(Exception):
    """The server's certificate could not be verified. Trying again at once would not help."""
