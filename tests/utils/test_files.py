import errno
import os
import signal
import subprocess
import sys

import pytest

from vit.errors import VitError
from vit.utils.files import create_output_directory

KILLED_WRITER = """
import os, signal, sys
from vit.utils.files import create_output_directory
with create_output_directory(sys.argv[1]) as directory:
    (directory / "stale.bin").write_text("stale")
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture(params=["absent", "empty"])
def target(request, tmp_path):
    if request.param == "empty":
        (tmp_path / "out").mkdir()
    return tmp_path / "out"


def list_tree(root):
    return sorted(path.relative_to(root).as_posix() for path in root.rglob("*"))


def test_a_retry_after_a_kill_succeeds_and_deletes_the_partial_output(target, tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, target], check=False).returncode == -signal.SIGKILL
    assert list(tmp_path.rglob("stale.bin"))
    with create_output_directory(target) as directory:
        (directory / "model.bin").write_text("complete")
    assert list_tree(tmp_path) == ["out", "out/model.bin"]


def test_a_second_writer_is_refused_and_the_first_finishes(target, tmp_path):
    with create_output_directory(target) as directory:
        (directory / "model.bin").write_text("first")
        with pytest.raises(VitError, match="another process is writing"), create_output_directory(target):
            pass
    assert list_tree(tmp_path) == ["out", "out/model.bin"]


def test_a_failed_write_names_the_target_and_leaves_nothing(target, tmp_path):
    before = list_tree(tmp_path)
    with pytest.raises(OSError, match=f"cannot write {target}: No space"), create_output_directory(target) as directory:
        (directory / "model.bin").touch()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert list_tree(tmp_path) == before


def test_a_file_that_appears_during_the_write_is_not_overwritten(target):
    with pytest.raises(VitError, match=r"not empty \(model.bin\)"), create_output_directory(target) as directory:
        (directory / "model.bin").write_text("new")
        target.mkdir(exist_ok=True)
        (target / "model.bin").write_text("the user's")
    assert (target / "model.bin").read_text() == "the user's"
