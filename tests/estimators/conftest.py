import pytest
from estimators.samples import ALL_CASES, CASES, SPANS, Case

# A transducer takes long to compile, and shares no kernel with the others.
NAMES = [pytest.param(name, marks=[pytest.mark.slow] * (name == "Transducer")) for name in CASES]
NAMES.append(pytest.param("SpanTagger", marks=pytest.mark.slow))  # likewise


@pytest.fixture(scope="session", params=NAMES)
def case(request):
    return CASES.get(request.param, SPANS)


@pytest.fixture(
    scope="session",
    params=[
        pytest.param(name, marks=[pytest.mark.slow] * (name not in ("Tagger", "MultiLabel")))
        for name in ALL_CASES
    ],
)
def any_case(request):
    """Of every estimator, with few examples."""
    make, *data = ALL_CASES[request.param]
    return Case(make, *(own[:24] for own in data))


@pytest.fixture(scope="session")
def fitted(case):
    """Shared between tests, which must not change it."""
    return case.fit()
