import asyncio
import inspect

import pytest
from workers import Clock, Worker


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if inspect.iscoroutinefunction(test := pyfuncitem.obj):
        asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}))
        return True
    return None


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def worker(tmp_path, clock):
    """Starts another worker on the test's store."""
    return lambda **settings: Worker(tmp_path / "store", clock, **settings)
