"""Convert a fine-tuned timm model to OpenVINO, and print its top-1 on class folders: MODEL_FOLDER TEST OUT.xml.

The network takes bytes, one image at a time, like those that it is timed beside.
"""

import json
import sys
from pathlib import Path

sys.modules["openvino_telemetry"] = None  # send no usage data

import numpy as np  # noqa: E402
import openvino  # noqa: E402
import timm  # noqa: E402
import torch  # noqa: E402
from torchvision.datasets import ImageFolder  # noqa: E402
from torchvision.transforms import Compose  # noqa: E402

if __name__ == "__main__":
    folder, test, file = sys.argv[1:]
    model = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
    names = json.loads(Path(folder, "config.json").read_text())["label_names"]
    settings = timm.data.resolve_model_data_config(model)
    shape = [1, *settings["input_size"]]
    steps = openvino.preprocess.PrePostProcessor(
        openvino.convert_model(model, example_input=torch.zeros(shape), input=shape)
    )
    steps.input().tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
    steps.input().model().set_layout(openvino.Layout("NCHW"))
    mean, std = ([255 * value for value in settings[name]] for name in ("mean", "std"))
    steps.input().preprocess().convert_element_type(openvino.Type.f32).mean(mean).scale(std)
    openvino.save_model(steps.build(), file, compress_to_fp16=False)

    compiled = openvino.Core().compile_model(file, "CPU")
    images = ImageFolder(test, Compose(timm.data.create_transform(**settings).transforms[:2]))  # resize and crop
    right = [names[compiled(np.array(image)[None])[0].argmax()] == images.classes[label] for image, label in images]
    print(np.mean(right))
