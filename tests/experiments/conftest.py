from tests.harness.conftest import _elsewhere, cli, paid, served, server, suite  # noqa: F401
