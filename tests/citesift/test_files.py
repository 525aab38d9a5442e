import os
import stat

import pytest

from citesift.files import open_atomic_file, write_text_atomically

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    return path


def test_the_content_changes_only_when_the_block_ends(path):
    with open_atomic_file(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_text() == "old"
    assert path.read_text() == "new"
    assert list(path.parent.iterdir()) == [path]


def test_an_error_leaves_only_the_old_file(path):
    with pytest.raises(TypeError), open_atomic_file(path) as file:
        file.writelines([b"new", None])
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


@posix_only
@pytest.mark.parametrize(("is_private", "expected_mode"), [(False, 0o640), (True, 0o600)])
def test_permissions_are_kept_unless_the_file_is_private(path, is_private, expected_mode):
    path.chmod(0o640)
    write_text_atomically(path, "new", is_private=is_private)
    assert stat.S_IMODE(path.stat().st_mode) == expected_mode


@posix_only
@pytest.mark.parametrize(("is_private", "expected_content"), [(False, "new"), (True, "old")])
def test_a_symbolic_link_is_followed_unless_the_file_is_private(path, is_private, expected_content):
    link = path.with_name("link.txt")
    link.symlink_to(path)
    write_text_atomically(link, "new", is_private=is_private)
    assert link.read_text() == "new"
    assert path.read_text() == expected_content
