from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """Real captures are research data that the project may not carry, so they are optional."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real captures are not here")
    return folder
