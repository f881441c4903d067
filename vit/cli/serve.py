"""`vit serve`"""

import argparse
import signal
import sys
from collections.abc import Sequence

from vit.cli.common import ANY_MODEL_HELP, add_model_options, open_model, positive
from vit.web.limits import Limits


def main(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> int:
    add_model_options(parser, default="base", model_help=ANY_MODEL_HELP)
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="the address to listen on; any but loopback needs a key in $VIT_API_KEY (default: %(default)s)",
    )
    parser.add_argument("--port", type=int, default=8000, help="the port; 0 picks a free one (default: %(default)s)")
    parser.add_argument("--no-api-key", action="store_true", help="allow anyone who can reach --host, without a key")
    for name, value_type, text in (
        ("max_megabytes", float, "the largest request; a larger one gets status 413"),
        ("max_megapixels", float, "the largest image; a larger one gets status 413"),
        ("max_queue", positive, "the most open requests; further ones get status 503"),
    ):
        option, default = f"--{name.replace('_', '-')}", getattr(Limits, name)
        parser.add_argument(option, type=value_type, default=default, metavar="N", help=f"{text} (default: {default})")
    options = parser.parse_args(arguments)

    from vit.web.serve import resolve_listen_address, serve

    resolve_listen_address(options.host, options.port, options.no_api_key)  # before a model is downloaded
    # uvicorn raises SIGTERM again once it has finished its requests. That is a clean stop.
    previous_handler = signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        serve(
            open_model(options),
            host=options.host,
            port=options.port,
            no_api_key=options.no_api_key,
            max_megabytes=options.max_megabytes,
            max_megapixels=options.max_megapixels,
            max_queue=options.max_queue,
        )
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    return 0
