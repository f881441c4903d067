"""`vit fit`, and the options that every training command shares."""

import argparse
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from vit.errors import VitError
from vit.storage.run_directory import RunDirectory
from vit.utils.memory import keep_freed_memory
from vit.utils.recipes import TEXT_RECIPES, find_recipe, recipe_names

if TYPE_CHECKING:
    from vit.train.resuming import ResumeSource
    from vit.train.runner import RunOptions, TrainingResult

# For the `task` in a run's manifest, the functions that train and score it. They are imported on demand.
_PIPELINES = {
    "classify": {"train": "vit.pipelines.fit:fit", "score": "vit.pipelines.fit:score"},
    "distill": {"train": "vit.pipelines.distill:run_distillation", "score": "vit.pipelines.distill:score"},
    "translate": {"train": "vit.text.training:fit", "score": "vit.text.training:score"},
}


def main(parser: argparse.ArgumentParser, arguments: Sequence[str], task: str = "classify") -> int:
    parser.usage = (
        "%(prog)s --config RECIPE [--data.root DATA] [--model.weights M] --out RUN\n       %(prog)s --resume RUN"
    )
    text = task == "translate"
    recipes = [name for name in recipe_names() if name != "finetune" and (name in TEXT_RECIPES) == text]
    choices = f"a YAML file, or one of {', '.join(recipes)}"
    parser.add_argument("-c", "--config", action="append", default=[], metavar="RECIPE", help=choices)
    add_run_options(parser, parser.prog)
    parser.add_argument("--help-all", action="store_true", help="list every option")
    options, others = parser.parse_known_args(arguments)
    for name in set(options.config) & set(recipe_names()) - {*recipes, "finetune"}:
        parser.error(f"{name} is a recipe for `{'vit fit' if text else 'vit text fit'}`")
    others = ["--help"] if options.help_all else [*(f"--config={find_recipe(r)}" for r in options.config), *others]
    return run_pipeline(parser, options, others, task)


def add_run_options(parser: argparse.ArgumentParser, fit_command: str = "vit fit") -> None:
    parser.epilog = (
        "You can add any Lightning CLI option, such as --trainer.max_epochs 20, --model.lr 3e-4 or "
        f"--data.batch_size 32. `{fit_command} --help-all` lists them."
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--out", metavar="RUN", help="a new directory for the run (default: runs/1, runs/2, ...)")
    where.add_argument("--resume", metavar="RUN", help="continue exactly where this run stopped")
    parser.add_argument(
        "--auto-resume", action="store_true", help="resume if --out already holds this run, and otherwise start it"
    )
    parser.add_argument("--task", metavar="TASK", help="single-label or multi-label (default: from the labels)")
    parser.add_argument("--ckpt_path", metavar="FILE", help="continue from this checkpoint, as in Lightning")
    parser.add_argument("--print_config", nargs="?", const=True, help="print the full settings as YAML, and exit")


def import_pipeline(task: str, action: str) -> Any:
    if task not in _PIPELINES:
        raise VitError(f"this release does not know the run's task, {task!r}: upgrade vit")
    return resolve_name(_PIPELINES[task][action])


def create_run_options(
    options: argparse.Namespace, others: Sequence[str], source: "ResumeSource | None" = None
) -> "RunOptions":
    from vit.train.runner import RunOptions

    keep_freed_memory()
    return RunOptions(
        arguments=[*others, f"--data.task={options.task}"] if options.task else others,
        out=options.out,
        source=source,
        auto_resume=options.auto_resume,
        print_config=options.print_config is not None,
    )


def run_pipeline(parser: argparse.ArgumentParser, options: argparse.Namespace, others: Sequence[str], task: str) -> int:
    """Start a run of `task`, or resume a run of the task that it stores."""
    source = _get_resume_source(parser, options) if options.resume or options.ckpt_path else None
    train = import_pipeline(source.directory.task if source and source.directory else task, "train")
    return print_result(train(create_run_options(options, others, source)))


def resume_planned_run(
    parser: argparse.ArgumentParser, options: argparse.Namespace, others: Sequence[str], task: str
) -> int:
    """The command's own options determined the stored plan, so none may be given again."""
    add_run_options(shared := argparse.ArgumentParser())
    defaults = vars(parser.parse_args([]))
    if any(getattr(options, name) != defaults[name] for name in defaults.keys() - vars(shared.parse_args([])).keys()):
        parser.error("a resumed run keeps its data and settings: give only --resume RUN or --ckpt_path FILE")
    return run_pipeline(parser, options, others, task)


def _get_resume_source(parser: argparse.ArgumentParser, options: argparse.Namespace) -> "ResumeSource":
    from vit.train.resuming import ResumeSource

    if options.resume:
        if options.ckpt_path:
            parser.error("give either --resume RUN or --ckpt_path FILE")
        return ResumeSource.from_run(options.resume)
    if options.ckpt_path != "last":
        return ResumeSource.from_checkpoint(options.ckpt_path)
    if not options.out:
        parser.error("--ckpt_path last needs --out, the run whose last checkpoint it is; or use --resume RUN")
    return ResumeSource.from_checkpoint(RunDirectory.from_path(options.out).checkpoint)


def print_result(result: "TrainingResult") -> int:
    if result.summary:
        print(result.summary)
    return 0
