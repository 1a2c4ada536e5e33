import pytest
from estimators.samples import CASES, SPANS

# A transducer takes long to compile, and shares no kernel with the others.
NAMES = [pytest.param(name, marks=[pytest.mark.slow] * (name == "Transducer")) for name in CASES]
NAMES.append(pytest.param("SpanTagger", marks=pytest.mark.slow))  # likewise


@pytest.fixture(scope="session", params=NAMES)
def case(request):
    return CASES.get(request.param, SPANS)


@pytest.fixture(scope="session")
def fitted(case):
    """Shared between tests, which must not change it."""
    return case.fit()
