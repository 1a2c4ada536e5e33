import pytest
from estimators.samples import CASES

# A transducer takes long to compile, and shares no kernel with the others.
NAMES = [pytest.param(name, marks=[pytest.mark.slow] * (name == "Transducer")) for name in CASES]


@pytest.fixture(scope="session", params=NAMES)
def case(request):
    return CASES[request.param]


@pytest.fixture(scope="session")
def fitted(case):
    """Shared between tests, which must not change it."""
    return case.fit()
