"""The keys in Request.meta, and the response flags, by which components speak to each other."""

FROM_PUBLIC = "googlebotlike_from_public"  # a page on a public address led here
DECODED_SIZE = "googlebotlike_decoded_size"  # of a compressed body, while it is being downloaded
MAX_BYTES = "googlebotlike_max_bytes"  # cut the body here, whatever its type
SITE = "googlebotlike_site"  # a visit of the site spider, which reads only what it can index
SIDE = "googlebotlike_side"  # robots.txt, a probe or the like, which no callback sees
ANONYMOUS = "googlebotlike_anonymous"  # another site asks for it, so it gets no credentials
EXCUSED = "googlebotlike_excused"  # how often it was sent again without using up a retry
WAIT_UNTIL = "googlebotlike_wait_until"  # (time, cause) for the scheduler that takes it back
DISTRUSTS = "googlebotlike_distrusts"  # the host's validators have lied
DIVERTED = "googlebotlike_diverted"  # how it has fared in its search for a proxy that is not paused
SUBMITTED = "googlebotlike_submitted"  # a person named its URL, and the spider has not yielded it yet
COOKIE_SOURCE = "googlebotlike_cookie_source"  # the page that is fetched only for the cookies that it sets
RESULT = "googlebotlike"  # a PageResult, for the callback
SOFT_404_EVIDENCE = "soft_404"
# Set on each visit, since the site spider sees to redirects, cookies and statuses itself.
VISIT_META = (SITE, "verbatim_url", "dont_redirect", "dont_merge_cookies", "handle_httpstatus_all")

TRUNCATED = "truncated"
SOFT_404 = "soft_404"
NOT_MODIFIED = "not_modified"
REVALIDATED = "revalidated"  # after a 304, a stored body that is new to this crawler
CACHED = "cached"
