import pytest

from tests.support.synthetic import synthetic_run


@pytest.fixture(scope="session")
def make_run():
    return synthetic_run
