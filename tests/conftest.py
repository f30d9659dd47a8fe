import os

import pytest
from running import Workplace
from web import Site

# Scrapy's cookie middleware would download the public suffix list. Tests stay on loopback.
os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""


@pytest.fixture(autouse=True)
def _forget_the_project():
    """A command that runs in this process names its project here, and later subprocesses would inherit that."""
    yield
    os.environ.pop("SCRAPY_SETTINGS_MODULE", None)


@pytest.fixture
def serve():
    """Starts a web.Site, on a loopback address of its own unless one is given."""
    sites = []

    def start(*args, **kwargs):
        sites.append(Site(*args, **kwargs))
        return sites[-1]

    yield start
    for site in sites:
        site.close()


@pytest.fixture
def work(tmp_path):
    workplace = Workplace(tmp_path, forked=True)
    yield workplace
    workplace.close()


def pytest_make_parametrize_id(val, argname):
    # Gzipped bytes hold the time, and all workers must name a test alike.
    return argname if isinstance(val, bytes) else None
