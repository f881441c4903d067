import logging
import os

import hypothesis
import pytest
import torch

from tests.helpers import COLOURS, tiny_model, write_classes
from vit.cli.main import main

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis.settings.load_profile("quick")

# The networks here are tiny, and threads would only wait for each other.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("no CUDA device")


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    os.environ["VIT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def _plain_logger():
    """A command that runs in this process takes over the package's logger, which must not reach the next test."""
    logger = logging.getLogger("vit")
    logger.handlers, logger.propagate = [], True
    logger.setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "tiny"
    tiny_model().save(folder)
    return folder


@pytest.fixture(scope="session")
def colours(tmp_path_factory):
    root = tmp_path_factory.mktemp("colours")
    for seed, (split, count) in enumerate({"train": 16, "val": 3, "test": 4}.items()):
        write_classes(root / split, dict.fromkeys(COLOURS, count), seed=seed)
    return root


@pytest.fixture
def vit_command(capsys):
    """Run the command in this process: (status, standard output, standard error)."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
