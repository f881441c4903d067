import shutil
import subprocess

import pytest

from tests.pages import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make")


def run_make(directory, python_version, *arguments):
    (directory / ".python-version").write_text(f"{python_version}\n")
    (directory / "pyproject.toml").touch()
    command = ["env", "-u", "PYTHON", "-u", "VENV", "-u", "MAKEFLAGS", "make", "-f", ROOT / "Makefile", *arguments]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)


def test_make_creates_the_environment_with_the_pinned_interpreter(tmp_path):
    assert "python3.99 -m venv .venv" in run_make(tmp_path, "3.99", "--dry-run", "test").stdout


def test_make_names_a_missing_interpreter(tmp_path):
    result = run_make(tmp_path, "3.99", "test")
    assert result.returncode != 0
    assert result.stderr.startswith("python3.99 was not found. Install it")
