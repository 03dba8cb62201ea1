import shutil

import pytest
from acme_variants import SOURCE


@pytest.fixture
def fixtures(tmp_path):
    """A copy of the example's fixtures."""
    return shutil.copytree(SOURCE.with_name("fixtures"), tmp_path / "fixtures")
