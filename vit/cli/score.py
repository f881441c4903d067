"""`vit validate` and `vit test`"""

import argparse
from collections.abc import Sequence
from dataclasses import replace

from vit.cli.fit import import_pipeline


def main(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> int:
    parser.epilog = "You can add options of `vit fit`, such as --data.root DATA to score on other data."
    parser.add_argument("--run", metavar="RUN", help="score the best model of this run folder")
    parser.add_argument("--ckpt_path", metavar="FILE", help="score this checkpoint's weights")
    options, others = parser.parse_known_args(arguments)
    if not (options.run or options.ckpt_path):
        parser.error("say what to score, with --run RUN or --ckpt_path FILE")

    from vit.train.resuming import ResumeSource

    run = ResumeSource.from_run(options.run).directory if options.run else None
    if run and options.ckpt_path in (None, "best", "last"):
        source = ResumeSource(run, run.checkpoint if options.ckpt_path == "last" else run.model)
    else:
        source = ResumeSource.from_checkpoint(options.ckpt_path)
        source = replace(source, directory=run or source.directory)
    score = import_pipeline(source.directory.task if source.directory else "classify", "score")
    for name, value in score(source, options.command, others).items():
        print(f"{name:<24}{value:.4f}")
    return 0
