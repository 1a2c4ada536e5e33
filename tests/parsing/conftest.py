import functools

import pytest
from parsing.grammar import TRAIN

from skstruct import Parser


@pytest.fixture(scope="session")
def parser_of():
    """The trained parser of each order. Shared between tests, which must not change it."""
    return functools.cache(lambda order: Parser(order=order, max_iter=3).fit(*TRAIN))


@pytest.fixture(params=[1, 2, 3], ids="order {}".format)
def parser(request, parser_of):
    return parser_of(request.param)
