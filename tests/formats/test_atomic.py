import errno

import pytest

from bigdl_lite.formats._atomic import atomic_write


def test_the_earlier_file_stays_until_the_block_ends(tmp_path):
    path = tmp_path / "a"
    path.write_bytes(b"old")
    with atomic_write(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_bytes() == b"old"
    assert path.read_bytes() == b"new"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failure_leaves_the_earlier_file_and_nothing_else(tmp_path, error):
    path = tmp_path / "a"
    path.write_bytes(b"old")
    with pytest.raises(type(error)), atomic_write(path) as file:
        file.write(b"new")
        raise error
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.unix
def test_links_and_permissions_are_kept(tmp_path):
    path, link = tmp_path / "a", tmp_path / "link"
    path.touch(mode=0o600)
    link.symlink_to(path)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert path.read_bytes() == b"new"
    assert path.stat().st_mode & 0o777 == 0o600


def test_errors_name_the_callers_path(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing[/\\]+a'"), atomic_write(tmp_path / "missing" / "a"):
        pass
    with pytest.raises(OSError, match="not a regular file"), atomic_write(tmp_path):
        pass
