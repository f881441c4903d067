import shutil

import pytest

from tests.analysis.runs import write_parts, write_run
from tests.data.parts import COPY_KINDS, encode_copy
from tests.helpers import photo


@pytest.fixture(scope="session")
def parts(tmp_path_factory):
    """300 images in `data`, of which `run` held out 120, and 400 others in `new`."""
    root = tmp_path_factory.mktemp("parts")
    write_run(root / "run", write_parts(root / "data", 150, seed=2), 0.4)
    write_parts(root / "new", 200, seed=1)
    return root


@pytest.fixture(scope="session")
def copies(tmp_path_factory):
    """`run` trained on 30 deleted photos. `copies` has a copy of each, `new` has 20 others, and `mixed` has both."""
    root = tmp_path_factory.mktemp("copies")
    for seed in range(50):
        kinds = {"data": "original", "copies": COPY_KINDS[seed % 3]} if seed < 30 else {"new": "original"}
        for name, kind in kinds.items():
            (directory := root / name / ("defective", "free")[seed % 2]).mkdir(parents=True, exist_ok=True)
            (directory / f"{seed}.jpg").write_bytes(encode_copy(photo(80, 60, seed), kind))
    write_run(root / "run", root / "data", 0)
    shutil.rmtree(root / "data")
    for name in ("copies", "new"):
        shutil.copytree(root / name, root / "mixed", dirs_exist_ok=True)
    return root
