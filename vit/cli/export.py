"""`vit export`"""

import argparse
from collections.abc import Sequence

from vit.cli.common import add_model_choice, chosen_model


def main(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> int:
    add_model_choice(parser)
    parser.add_argument(
        "--format",
        choices=("onnx", "onnx-full", "timm", "transformers"),
        required=True,
        help="onnx is the network alone; onnx-full also resizes the image and makes the decision; "
        "timm and transformers write a folder for that library",
    )
    parser.add_argument("--out", required=True, metavar="DIR", help="a new folder for the export")
    options = parser.parse_args(arguments)

    from vit.deploy.export import export

    print(export(chosen_model(options), format=options.format, out=options.out))
    return 0
