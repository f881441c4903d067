"""`vit finetune`"""

import argparse
import time
from collections.abc import Sequence

from vit.cli import fit
from vit.cli.common import MODEL_HELP, positive
from vit.cli.data_options import DATA_HELP
from vit.data.options import ReaderOptions


def main(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> int:
    start_time = time.monotonic()
    parser.add_argument("data", nargs="?", metavar="DATA", help=DATA_HELP)
    fit.add_run_options(parser)
    names = ", ".join(f"--data.{name}" for name in ReaderOptions.__annotations__)
    parser.epilog = f"{parser.epilog} If the data is ambiguous, describe it with {names} or --data.bands."
    parser.add_argument(
        "--model", metavar="M", help=f"{MODEL_HELP} (default: auto, which chooses from a sample of the data)"
    )
    parser.add_argument("--time", metavar="10m", help="plan the run to take this long, such as 90s, 10m or 1h30m")
    parser.add_argument(
        "--mode",
        choices=("probe", "lora", "full"),
        help="train a linear head only, LoRA adapters, or all the weights (default: as many blocks as time allows)",
    )
    parser.add_argument(
        "--epochs", type=positive, metavar="N", help="passes over the data (default: 2 to 12, by its size)"
    )
    parser.add_argument(
        "--folds", type=int, metavar="K", help="cross-validate in K folds; 0 for none (default: 2 to 5 on small data)"
    )
    parser.add_argument("--image-size", type=positive, metavar="PIXELS", help="the side of the model's input")
    parser.add_argument("--no-flip", action="store_true", help="never mirror the images, as for text or signs")
    parser.add_argument(
        "--no-colour", "--no-color", action="store_true", help="never change the colours or the brightness"
    )
    parser.add_argument("--pad", action="store_true", help="pad the whole image to the input size, and never crop it")
    parser.add_argument(
        "--any-orientation",
        action="store_true",
        help="also train on 90-degree rotations, as for microscope or satellite images",
    )
    options, others = parser.parse_known_args(join_option_values(arguments))
    if options.resume or options.ckpt_path:
        return fit.resume_planned_run(parser, options, others, "classify")
    if not options.data:
        parser.error("say where the labelled images are: vit finetune DATA --out RUN")

    from vit.pipelines.cost_model import TimeLimit
    from vit.pipelines.finetune import FinetuningRequest, run_finetuning

    request = FinetuningRequest(
        data=options.data,
        model=options.model,
        mode=options.mode,
        time_limit=TimeLimit.parse(options.time, start_time),
        epochs=options.epochs,
        folds=options.folds,
        image_size=options.image_size,
        flip=not options.no_flip,
        colour=not options.no_colour,
        pad=options.pad,
        any_orientation=options.any_orientation,
    )
    return fit.print_result(run_finetuning(request, fit.create_run_options(options, others)))


def join_option_values(arguments: Sequence[str]) -> list[str]:
    """`--model.lr 1` as `--model.lr=1`, or argparse would take the 1 for DATA."""
    joined: list[str] = []
    for argument in arguments:
        argument = "--print_config=" if argument == "--print_config" else argument  # its value is optional
        needs_value = joined and joined[-1].startswith("--") and "=" not in joined[-1] and {".", "_"} & set(joined[-1])
        if needs_value and not argument.startswith("--"):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined
