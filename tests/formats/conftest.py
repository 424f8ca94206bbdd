import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[2] / "tools"))


@pytest.fixture(scope="session")
def fixtures(tmp_path_factory):
    """A folder of the files that the real BigDL wrote, by release."""
    from model_files import unpack_fixtures

    folder = tmp_path_factory.mktemp("fixtures")
    unpack_fixtures(folder)
    return folder
