import pytest

from tests.reporting.synthetic import synthetic_run


@pytest.fixture(scope="session")
def make_run():
    return synthetic_run
