"""How the pool and its workers mark off their messages."""

import struct

LENGTH = struct.Struct("<I")  # before each question and each reply
# The first byte of a reply. A document is refused for what it is; a failure is ours.
DONE, REFUSED, FAILED = b"+", b"!", b"-"
