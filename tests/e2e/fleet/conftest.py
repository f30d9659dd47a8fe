import pytest
from redis_server import RedisServer


@pytest.fixture
def redis(tmp_path):
    with RedisServer(tmp_path / "redis", password="hunter2", persistent=True) as server:
        yield server


@pytest.fixture
def customise(work):
    """Has later processes run some code as they start."""

    def with_code(code):
        folder = work.folder / f"custom{len(work.processes)}"
        folder.mkdir()
        (folder / "sitecustomize.py").write_text(code)
        work.env = {"PYTHONPATH": str(folder)}

    return with_code
