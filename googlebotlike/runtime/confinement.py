"""Reads a document in a child of the parser process, under hard limits of time and memory.

The libraries run native code, which nothing else can interrupt, and a file of 400 bytes can ask for gigabytes.
"""

import os
import resource
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from googlebotlike.page.documents import model
from googlebotlike.page.documents.model import UnreadableDocument
from googlebotlike.page.model import PageTooComplex

_DONE, _FAILED, _REFUSED, _EXHAUSTED = range(4)  # the child's exit codes
# Native code that is refused memory ends in one of these, as does a fault that a damaged file sets off.
_FATAL = (signal.SIGABRT, signal.SIGSEGV, signal.SIGBUS, signal.SIGTRAP, signal.SIGILL)


def confined(read: Callable[[], bytes]) -> bytes:
    """Raises UnreadableDocument for what the document did. A child that someone kills is our own fault."""
    source, sink = os.pipe()
    child = os.fork()
    if not child:
        os.close(source)
        _run(read, sink)
    os.close(sink)
    with open(source, "rb") as pipe:
        reply = pipe.read()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if code == _DONE:
        return reply
    if code == _REFUSED:
        raise UnreadableDocument(reply.decode())
    if code == -signal.SIGXCPU:
        raise UnreadableDocument(f"the document takes over {model.MAX_SECONDS} s to read")
    if code == _EXHAUSTED or -code in _FATAL:
        raise UnreadableDocument(
            f"the document needs over {model.MAX_MEMORY >> 20:,} MB to read, or is damaged"
        )
    raise RuntimeError(reply.decode() if code == _FAILED else "the document's reader was killed")


def _run(read: Callable[[], bytes], sink: int) -> NoReturn:
    code = _FAILED
    try:
        # The pool knows that its parser has died only once nobody holds these.
        for stream in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        _set_limits()
        try:
            reply, code = read(), _DONE
        except MemoryError:
            reply, code = b"", _EXHAUSTED
        except BaseException as error:  # a panic in Rust is no Exception
            reply = (str(error) or type(error).__name__).encode(errors="replace")
            code = _REFUSED if isinstance(error, PageTooComplex) else _FAILED
        with open(sink, "wb") as pipe:
            pipe.write(reply)
    finally:
        os._exit(code)


def _set_limits() -> None:
    _lower(resource.RLIMIT_CORE, 0)
    _lower(resource.RLIMIT_CPU, model.MAX_SECONDS)
    with suppress(OSError):  # only Linux tells the size, and enforces a limit on it
        pages = int(Path("/proc/self/statm").read_text().split()[0])
        _lower(resource.RLIMIT_AS, pages * resource.getpagesize() + model.MAX_MEMORY)


def _lower(kind: int, limit: int) -> None:
    soft, hard = resource.getrlimit(kind)
    if soft == resource.RLIM_INFINITY or limit < soft:
        resource.setrlimit(kind, (limit, hard))
