"""`vit distill`"""

import argparse
import time
from collections.abc import Sequence

from vit.cli import fit
from vit.cli.common import MODEL_HELP, add_label_options, positive
from vit.cli.finetune import join_option_values


def main(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> int:
    start_time = time.monotonic()
    parser.add_argument("data", nargs="*", metavar="DATA", help="labelled data, and folders of unlabelled photos")
    parser.add_argument("--teacher", metavar="M", help=f"{MODEL_HELP} (default: with labels, siglip2)")
    parser.add_argument(
        "--model",
        metavar="M2",
        help="the student's starting weights (default: chosen to be about 10 times as fast as the teacher)",
    )
    parser.add_argument("--image-size", type=positive, metavar="PIXELS", help="the side of the student's input")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--time", metavar="10m", help="plan the run to take this long, such as 90s, 10m or 1h30m")
    length.add_argument(
        "--epochs", type=positive, metavar="N", help="passes over the images (default: 3 to 20, by their number)"
    )
    add_label_options(parser)
    fit.add_run_options(parser)
    options, others = parser.parse_known_intermixed_args(join_option_values(arguments))
    if options.resume or options.ckpt_path:
        return fit.resume_planned_run(parser, options, others, "distill")
    if not options.data:
        parser.error("say where the images are: vit distill DATA... --teacher M --out RUN")

    from vit.infer.labels import read_labels_file
    from vit.pipelines.cost_model import TimeLimit
    from vit.pipelines.distill import DistillationRequest, run_distillation

    request = DistillationRequest(
        data=options.data,
        teacher=options.teacher,
        labels=options.labels if options.labels_file is None else read_labels_file(options.labels_file),
        template=options.template,
        multi_label=options.multi_label,
        model=options.model,
        image_size=options.image_size,
        time_limit=TimeLimit.parse(options.time, start_time),
        epochs=options.epochs,
    )
    return fit.print_result(run_distillation(fit.create_run_options(options, others), request))
