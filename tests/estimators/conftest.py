import pytest
from estimators.samples import CASES


@pytest.fixture(scope="session", params=CASES)
def case(request):
    return CASES[request.param]


@pytest.fixture(scope="session")
def fitted(case):
    """Shared between tests, which must not change it."""
    return case.fit()
