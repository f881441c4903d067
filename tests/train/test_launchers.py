"""The world size comes from SLURM or torchrun."""

import pytest
from lightning.pytorch import Trainer

import vit
from tests.train.helpers import build_arguments, parse_config
from vit.train.cluster import Cluster

SLURM = {"SLURM_JOB_NAME": "train", "SLURM_PROCID": 0, "SLURM_LOCALID": 0, "SLURM_NODEID": 0}
TORCHRUN = {"TORCHELASTIC_RUN_ID": "test", "RANK": 0, "LOCAL_RANK": 0}
SLURM_ONE_TASK = SLURM | {"SLURM_NTASKS": 1}
TORCHRUN_TWO_PROCESSES = TORCHRUN | {"WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2}


@pytest.fixture
def set_environment(monkeypatch):
    def set_variables(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))

    return set_variables


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        (SLURM_ONE_TASK, (1, 1)),
        (SLURM | {"SLURM_NTASKS": 6, "SLURM_NTASKS_PER_NODE": 3, "SLURM_NNODES": 2}, (2, 3)),
        (TORCHRUN_TWO_PROCESSES, (1, 2)),
        (SLURM_ONE_TASK | TORCHRUN | {"WORLD_SIZE": 8, "LOCAL_WORLD_SIZE": 2}, (4, 2)),
    ],
)
def test_launcher_overrides_the_device_count_of_a_recipe(set_environment, variables, expected):
    set_environment(variables)
    config = parse_config(base={"trainer": {"accelerator": "cpu", "devices": 4}})
    trainer = Cluster.from_config(config.trainer).trainer
    assert (trainer.num_nodes, trainer.num_devices) == expected
    assert trainer.world_size == expected[0] * expected[1]


@pytest.mark.parametrize(
    ("variables", "option", "message"),
    [
        (SLURM_ONE_TASK, "--trainer.devices=2", "trainer.devices is 2, but the launcher"),
        (TORCHRUN_TWO_PROCESSES, "--trainer.devices=1", "trainer.devices is 1, but the launcher"),
        (TORCHRUN_TWO_PROCESSES, "--trainer.num_nodes=2", "trainer.num_nodes is 2, but the launcher"),
    ],
)
def test_option_that_contradicts_the_launcher_is_refused(
    vit_command, colours, tmp_path, set_environment, variables, option, message
):
    set_environment(variables)
    status, _, stderr = vit_command("fit", *build_arguments(colours), option, "--out", tmp_path / "run")
    assert (status, message in stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_plain_trainer_with_more_devices_than_slurm_tasks_is_refused(set_environment):
    set_environment(SLURM_ONE_TASK)
    with pytest.raises(vit.VitError, match="world size is 1"):
        Cluster(Trainer(accelerator="cpu", devices=2, logger=False)).check_supported()
