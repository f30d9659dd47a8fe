"""Which names and values may be credentials, and so are never stored."""

import re

NAMES_A_SECRET = re.compile(
    r"""(?: pass(?:word|wd|phrase|code)? | secret | token | api[_-]?key | auth(?:orization)? | cookies?
          | credentials? | signature | session(?:_?id)? | http_user | (?<![a-z]) (?: pwd? | pin | otp ) )
        \d* (?: \\?" | = | \] | %5d ) | ://[^/"\s]*@""",
    re.VERBOSE,
)
