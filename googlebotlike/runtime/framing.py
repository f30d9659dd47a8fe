"""How the pool and its workers mark off their messages."""

import struct

LENGTH = struct.Struct("<I")  # before each question and each reply
DONE, FAILED = b"+", b"-"  # the first byte of a reply
