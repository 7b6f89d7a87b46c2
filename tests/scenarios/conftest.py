import os
import random

import pytest
from harness.feed import Feed

os.environ.setdefault("TEST_SEED", str(random.randrange(2**31)))


def pytest_report_header():
    return f"TEST_SEED={os.environ['TEST_SEED']}"


@pytest.fixture
def dice():
    return random.Random(int(os.environ["TEST_SEED"]))


@pytest.fixture
def bare():
    """An installation on which `init` has not run."""
    with Feed() as feed:
        yield feed


@pytest.fixture
def feed(bare):
    return bare.init()
