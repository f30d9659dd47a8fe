"""Secrets that a file or a setting takes from the environment, as ${NAME}."""

import re
from collections.abc import Mapping

from googlebotlike.errors import UserError

_VARIABLE = re.compile(r"\$\{([^}]*)(\}?)|\$([A-Z_][A-Z0-9_]+)")


def expand(text: str, environment: Mapping[str, str]) -> str:
    def replace(found: re.Match[str]) -> str:
        name, closed, bare = found.groups()
        if bare:
            if bare in environment:
                raise UserError(f"write ${{{bare}}} for the environment variable")
            return found[0]
        if not closed or not name.isidentifier():
            raise UserError("write an environment variable as ${NAME}")
        if not environment.get(name, "").strip():
            raise UserError(f"the environment variable {name} is not set")
        return environment[name].strip("\r\n")

    return _VARIABLE.sub(replace, text)
