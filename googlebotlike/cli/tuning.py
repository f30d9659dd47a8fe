"""Tunes the interpreter for a crawl. Only for a process that is ours alone: a project's is left as it is."""

import gc
import sys
from contextlib import suppress


def tune_process() -> None:
    gc.set_threshold(20_000)  # at its default, looking for cycles is a twentieth of a crawl
    # The store's thread needs the interpreter lock often but briefly. By default each wait may take 5 ms.
    sys.setswitchinterval(0.001)
    with suppress(ImportError):
        import resource

        # A broad crawl keeps many connections open, and the usual soft limit on files is low.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 10240 if hard == resource.RLIM_INFINITY else min(hard, 65536)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
