"""Lightning's options that shorten a run, or would keep it from saving."""

from tests.train.helpers import build_arguments


def test_fast_dev_run_writes_no_run_directory(colours, tmp_path, vit_command):
    status, out, _ = vit_command(
        "fit", *build_arguments(colours, trainer__fast_dev_run=True), "--out", tmp_path / "run"
    )
    assert (status, "Nothing was saved" in out, list(tmp_path.iterdir())) == (0, True, [])


def test_disabling_checkpoints_is_refused_before_anything_is_written(colours, tmp_path, vit_command):
    arguments = build_arguments(colours, trainer__enable_checkpointing=False)
    status, _, err = vit_command("fit", *arguments, "--out", tmp_path / "run")
    assert (status, "use --trainer.fast_dev_run" in err, list(tmp_path.iterdir())) == (2, True, [])


def test_a_run_of_no_epochs_is_complete_and_says_that_it_learned_nothing(colours, tmp_path, vit_command):
    status, out, _ = vit_command("fit", *build_arguments(colours, trainer__max_epochs=0), "--out", tmp_path / "run")
    assert (status, "--resume" in out, "its starting weights" in out) == (0, False, True)
