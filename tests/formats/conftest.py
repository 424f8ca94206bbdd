import pytest
from model_files import unpack_fixtures


@pytest.fixture(scope="session")
def fixtures(tmp_path_factory):
    """A folder of the files that the real BigDL wrote, by release."""
    folder = tmp_path_factory.mktemp("fixtures")
    unpack_fixtures(folder)
    return folder


@pytest.fixture
def lacking(fixtures, tmp_path):
    """A file with two kinds of layer renamed to ones that are not built."""
    data = (fixtures / "0.13.0/lacking-float.model").read_bytes()
    path = tmp_path / "lacking"
    path.write_bytes(data.replace(b".ELU", b".FPN").replace(b".LookupTable", b".NoSuchLayer"))
    return path
