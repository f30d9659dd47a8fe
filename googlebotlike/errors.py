"""Faults that a user can put right. They are shown as one line, without a traceback."""


class UserError(Exception):
    """A bad setting, argument or input file. The message names it and says what would work."""


class StoreError(UserError):
    """The store cannot be read or written."""
