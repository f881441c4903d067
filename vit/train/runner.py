"""The steps that every kind of run shares: open it, create its trainer, summarize it, or score it."""

import atexit
import logging
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from lightning.pytorch import LightningDataModule, LightningModule, Trainer
from lightning.pytorch.callbacks import LambdaCallback, ProgressBar

from vit.errors import UsageError, VitError
from vit.storage.run_directory import RunDirectory
from vit.train.base_module import TrainingModule
from vit.train.callbacks.keeper import RunKeeper
from vit.train.callbacks.progress_bar import RunProgressBar, format_metrics
from vit.train.cluster import Cluster
from vit.train.config import DataConfig, ModuleConfig, RunConfig
from vit.train.parsing import ParsedOptions, TrainSpec, parse_options
from vit.train.process_state import configure_logging, restore_process_settings, use_seed
from vit.train.resuming import ResumeSource
from vit.train.workarounds import silence_lightning
from vit.utils.files import StrPath, cache_folder

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """What a command or a Python call passes to any pipeline."""

    arguments: Sequence[str] = ()
    overrides: Mapping[str, object] | None = None
    out: StrPath | None = None
    source: ResumeSource | None = None
    auto_resume: bool = False  # resume if `out` already holds this run
    print_config: bool = False


@dataclass(frozen=True)
class TrainingResult:
    directory: Path
    summary: str = ""  # empty on every rank but 0
    best_metrics: Mapping[str, float] = field(default_factory=dict)  # with the step of the saved weights
    is_complete: bool = False  # False if a time limit or a callback paused the run


@dataclass(frozen=True)
class Run[M: ModuleConfig, D: DataConfig]:
    """An open run: its settings, its connected ranks, and what it resumes from."""

    spec: TrainSpec[M, D]
    options: ParsedOptions
    config: RunConfig[M, D]
    cluster: Cluster
    exit_stack: ExitStack
    source: ResumeSource | None
    directory: RunDirectory | None  # None: `create_trainer` allocates runs/N

    @property
    def checkpoint(self) -> Path | None:
        """None for a new run, and for one that was stopped before its first checkpoint."""
        return self.source.weights if self.source and self.source.weights.exists() else None

    @property
    def stored_run(self) -> RunDirectory | None:
        return self.source.directory if self.source and self.checkpoint else None

    @property
    def weights(self) -> StrPath | None:
        """What the module is built from. A resumed run does not need its initial weights."""
        return self.checkpoint or self.config.model.weights

    @property
    def is_in_place(self) -> bool:
        source = self.source
        return source is not None and source.is_last_checkpoint and self.directory == source.directory

    def describe_config(self) -> TrainingResult:
        """Return the result of `--print_config`."""
        return TrainingResult(Path(), self.options.dump_config(self.config).rstrip("\n"))


@contextmanager
def open_run[M: ModuleConfig, D: DataConfig](
    spec: TrainSpec[M, D],
    options: RunOptions,
    recipe: Path | Mapping[str, object] | None = None,
    shorthands: Mapping[str, object] | None = None,
) -> Iterator[Run[M, D]]:
    """Parse the options on top of `recipe` or of the resumed run's settings. Nothing is written."""
    directory, source = RunDirectory.from_path(options.out) if options.out else None, options.source
    arguments = options.arguments
    if options.auto_resume and not source:
        if not directory:
            raise UsageError("--auto-resume needs --out, the directory in which to look for the run")
        # A start that failed does not count, so that the command can be corrected.
        if directory.exists() and directory.config_file.is_file() and not directory.is_unused():
            source = ResumeSource(directory, directory.checkpoint)
            arguments = ["--trainer.callbacks=null", *arguments]  # the repeated command adds them again
    if stored := source and source.directory:
        if stored.task != spec.module_class.name:
            raise UsageError(f"{stored.path} is a run of another task ({stored.task})")
        recipe = stored.config_file
        if source.is_last_checkpoint and (not directory or directory.path.resolve() == stored.path.resolve()):
            directory = stored
    parsed = parse_options(spec, arguments, options.overrides, base=recipe, shorthands=shorthands)
    with _enter_run(spec, parsed, source, directory, connects=not options.print_config) as run:
        if run.config.trainer.enable_checkpointing is False:
            raise UsageError(
                "trainer.enable_checkpointing cannot be false, because every run saves its model and one checkpoint. "
                "To try your settings without saving anything, use --trainer.fast_dev_run true"
            )
        if source and stored:
            source.check_options(parse_options(spec, base=recipe), parsed, run.config.step_size)
            if not run.checkpoint and stored.has_weights():
                raise VitError(f"{source.weights} is missing, so the run cannot be resumed")
            if not run.checkpoint:
                log.info("The run was stopped before its first step, so it starts from the beginning.")
        if directory and not run.is_in_place and not options.print_config:
            run.cluster.run_on_main(directory.check_unused)
        yield run


@contextmanager
def _enter_run[M: ModuleConfig, D: DataConfig](
    spec: TrainSpec[M, D],
    options: ParsedOptions,
    source: ResumeSource | None,
    directory: RunDirectory | None,
    connects: bool,
) -> Iterator[Run[M, D]]:
    with silence_lightning(), restore_process_settings(), ExitStack() as exit_stack:
        exit_stack.enter_context(use_seed(options.values.seed_everything))
        config = options.create_config(spec)
        cluster = Cluster.from_config(config.trainer)
        if connects:
            exit_stack.enter_context(cluster.connect())
        exit_stack.enter_context(configure_logging(cluster.is_main))
        yield Run(spec, options, config, cluster, exit_stack, source, directory)


def create_trainer(run: Run[ModuleConfig, DataConfig], module: TrainingModule) -> tuple[Trainer, RunKeeper]:
    """Lock the run directory until the run closes, store the settings, and build the trainer that writes there."""
    config, config_text, is_in_place = run.config, run.options.dump_config(run.config), run.is_in_place
    module.create_optimizer, module.create_scheduler = config.create_optimizer, config.create_scheduler
    if config.create_optimizer:
        log.info("--optimizer replaces the optimizer, the learning rate and the schedule of the --model.* options.")
    if run.stored_run:
        module.stored_accumulation = run.stored_run.read_settings()["trainer"]["accumulate_grad_batches"]

    def claim_directory() -> RunDirectory:
        is_trial = config.trainer.fast_dev_run and not is_in_place
        directory = _create_trial_directory() if is_trial else run.directory or RunDirectory.create_next()
        run.exit_stack.enter_context(directory.claim(new=not is_in_place))
        if not is_in_place:
            directory.write_settings(config_text)
            directory.write_manifest(module.name)
            if run.source:
                run.source.copy_best_model(directory)
        return directory

    directory = run.cluster.run_on_main(claim_directory)
    requested = config.trainer.extra["callbacks"] or []
    callbacks = list(requested) if isinstance(requested, list | tuple) else [requested]
    if run.checkpoint and run.cluster.is_main:  # store changed options only once they have proved to work
        callbacks.append(LambdaCallback(on_train_start=lambda *_: directory.write_settings(config_text)))
    callbacks.append(keeper := RunKeeper(directory.path, config.checkpoint_minutes))
    if config.trainer.enable_progress_bar is not False and not any(isinstance(it, ProgressBar) for it in callbacks):
        callbacks.append(RunProgressBar(run.spec.sample_unit))
    root = config.trainer.default_root_dir or directory.path
    trainer = config.trainer.build(Trainer, callbacks=callbacks, default_root_dir=root, **run.cluster.trainer_options)
    return trainer, keeper


def _create_trial_directory() -> RunDirectory:
    """Use the cache, which the nodes of a cluster usually share. Delete it at exit, so that the model can be loaded."""
    (parent := cache_folder() / "trials").mkdir(parents=True, exist_ok=True)
    path = tempfile.mkdtemp(dir=parent)
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    return RunDirectory.from_path(path)


def summarize_run(
    run: Run[ModuleConfig, DataConfig], trainer: Trainer, keeper: RunKeeper, score_lines: Sequence[str] = ()
) -> TrainingResult:
    best, path = keeper.best_metrics or {}, keeper.directory.path
    quoted_path, is_complete = shlex.quote(str(path)), keeper.is_complete(trainer)
    lines = [f"Saved the weights of step {best['step']}: {format_metrics(best)}"] if best else []
    lines += score_lines
    if trainer.global_step == 0 and not lines:
        lines.append("No training step was taken, so the model has its starting weights.")
    if keeper.stopped_early:
        lines.append(f"Early stopping ended the run at step {trainer.global_step}.")
    if not is_complete:
        lines.append(f"Stopped before the last step. Continue with: vit fit --resume {quoted_path}")
    lines.append(f"The model is in {keeper.directory.model}. Use it with: {run.spec.usage} --model {quoted_path}")
    if run.config.trainer.fast_dev_run and not run.is_in_place:
        lines = ["The trial run worked. Nothing was saved; remove --trainer.fast_dev_run to train."]
    return TrainingResult(path, "\n".join(lines) if run.cluster.is_main else "", best, is_complete)


def score_run[M: ModuleConfig, D: DataConfig](
    spec: TrainSpec[M, D],
    build: Callable[[Run[M, D], str], tuple[LightningModule, LightningDataModule]],
    source: ResumeSource,
    stage: str,
    arguments: Sequence[str],
) -> Mapping[str, float]:
    """Return the metrics of `source.weights` for the `stage` "validate" or "test". Empty on every rank but 0."""
    if not source.weights.exists():
        raise VitError(f"{source.weights} does not exist yet: continue the run with `vit fit --resume`")
    options = parse_options(spec, arguments, base=source.get_scoring_settings(spec.data_class))
    with _enter_run(spec, options, source, directory=None, connects=True) as run:
        module, data = build(run, stage)
        trainer = run.config.trainer.build(Trainer, **run.cluster.trainer_options)
        (metrics,) = (trainer.test if stage == "test" else trainer.validate)(module, datamodule=data, verbose=False)
        return metrics if run.cluster.is_main else {}
