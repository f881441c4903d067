"""OpenVINO on a timm model, at its best precision and tuned for throughput: MODEL.xml FOLDER.

`MODEL.xml convert NAME [PHOTOS]` makes the file first, which is not timed: with PHOTOS, in int8 by NNCF's defaults for
transformers. The timed part imports no torch.
"""

import sys
from pathlib import Path

sys.modules["openvino_telemetry"] = None  # send no usage data

import numpy as np  # noqa: E402
import openvino  # noqa: E402
from PIL import Image  # noqa: E402


def convert(file: str, name: str, photos: str | None = None) -> None:
    import timm
    import torch

    model = timm.create_model(name, pretrained=True).eval()
    converted = openvino.convert_model(model, example_input=torch.zeros(1, 3, 224, 224), input=[1, 3, 224, 224])
    if photos:
        import nncf

        images = nncf.Dataset(sorted(Path(photos).glob("*/*"))[::4], load)
        converted = nncf.quantize(converted, images, model_type=nncf.ModelType.TRANSFORMER, subset_size=64)
    openvino.save_model(converted, file, compress_to_fp16=False)


def load(path: Path) -> np.ndarray:
    """The preprocessing of timm's augreg weights."""
    image = Image.open(path).convert("RGB")
    width, height = (248 * side // min(image.size) for side in image.size)
    left, top = round((width - 224) / 2), round((height - 224) / 2)
    image = image.resize((width, height), Image.Resampling.BICUBIC).crop((left, top, left + 224, top + 224))
    return np.asarray(image, np.float32).transpose(2, 0, 1)[None] / 127.5 - 1


def classify(file: str, folder: str) -> None:
    queue = openvino.AsyncInferQueue(openvino.Core().compile_model(file, "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"}))
    best = {}
    queue.set_callback(lambda request, index: best.update({index: request.get_output_tensor().data.argmax()}))
    for index, path in enumerate(sorted(Path(folder).glob("*/*"))):
        queue.start_async(load(path), index)
    queue.wait_all()
    print(*(best[index] for index in sorted(best)), sep="\n")


if __name__ == "__main__":
    convert(sys.argv[1], *sys.argv[3:]) if sys.argv[2] == "convert" else classify(*sys.argv[1:])
