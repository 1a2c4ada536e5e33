import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

# No deadline: the first example of a test may have to compile its kernels.
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

# A shell's background jobs ignore Ctrl-C and pass that on, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The second tier, beside the tests that are marked `slow` and those that use real data. Each entry
# is the start of a test's id: a folder, a file or one test.
SLOW = (
    "tests/cli/test_limits.py",
    "tests/cli/test_long_runs.py",
    "tests/cli/test_process.py",
    "tests/clusters/",
    "tests/parsing/test_interrupts.py",
    "tests/test_docs.py",
    "tests/test_first_runs.py",
)


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if "data" in item.fixturenames or item.nodeid.startswith(SLOW):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = os.environ.get("SKSTRUCT_DATA")
    if not folder:
        pytest.skip("SKSTRUCT_DATA is not set")
    return Path(folder)
