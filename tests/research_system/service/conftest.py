import os
import uuid

import pytest
import sqlalchemy as sa


@pytest.fixture
def postgres():
    """The address of a new, empty database."""
    if not (server := os.environ.get("RESEARCH_TEST_POSTGRES")):
        pytest.skip("needs a PostgreSQL server: set RESEARCH_TEST_POSTGRES to its URL")
    url, name = sa.make_url(server), f"test_{uuid.uuid4().hex}"
    engine = sa.create_engine(
        url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT"
    )
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield url.set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres")
    return str(tmp_path / "research.db")
