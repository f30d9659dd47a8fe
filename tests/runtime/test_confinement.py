import faulthandler
import os
import signal
import sys

import pytest

from googlebotlike.page.documents import model
from googlebotlike.page.documents.model import UnreadableDocument
from googlebotlike.runtime.confinement import confined


def refuse():
    raise UnreadableDocument("it is encrypted")


def abort():
    faulthandler.disable()  # or pytest would print a traceback
    os.abort()


def spin():
    while True:
        pass


def test_the_reply_comes_back_whole():
    assert confined(lambda: b"ab" * 500_000) == b"ab" * 500_000


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits memory")
@pytest.mark.parametrize(
    ("read", "reason"),
    [(refuse, "encrypted"), (spin, "over 1 s"), (lambda: bytes(2 << 30), "1,024 MB"), (abort, "damaged")],
)
def test_what_the_document_does_is_a_verdict_on_it(monkeypatch, read, reason):
    monkeypatch.setattr(model, "MAX_SECONDS", 1)
    with pytest.raises(UnreadableDocument, match=reason):
        confined(read)


@pytest.mark.parametrize("read", [lambda: 1 / 0, lambda: os.kill(os.getpid(), signal.SIGKILL)])
def test_a_bug_or_a_kill_is_our_own_fault(read):
    with pytest.raises(RuntimeError):
        confined(read)
