"""Scrapy signals that the add-on sends."""

# A page with content has been judged. Arguments: entry, response, analysis.
page_read = object()

# An indexed page has left the index. It is sent at least once. Arguments: url, reason, spider.
page_gone = object()

# A soft-404 probe was answered, of which Scrapy's own signals say nothing. Arguments: response, request.
probe_answered = object()

# A host entered or left a condition. It may be sent again while the condition lasts.
# Arguments: host, kind (robots_unreachable, robots_shut_out, errors, dead or blocked), active, detail.
host_condition = object()

# The start of an incident, sent once across all processes on a store, or its end.
# Arguments: host, kind, active, detail.
alert = object()
