import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("RESEARCH_DATA_DIR")
    if not folder:
        pytest.skip("needs the public data sets: set RESEARCH_DATA_DIR")
    return Path(folder)
