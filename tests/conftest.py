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


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = os.environ.get("SKSTRUCT_DATA")
    if not folder:
        pytest.skip("SKSTRUCT_DATA is not set")
    return Path(folder)
