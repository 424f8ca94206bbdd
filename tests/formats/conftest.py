import pytest
from model_files import unpack_fixtures


@pytest.fixture(scope="session")
def fixtures(tmp_path_factory):
    """A folder of the files that the real BigDL wrote, by release."""
    folder = tmp_path_factory.mktemp("fixtures")
    unpack_fixtures(folder)
    return folder
