# scrapyd-deploy writes its own setup.py, overriding setup.cfg, unless this one exists.
from setuptools import setup

setup()
