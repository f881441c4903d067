"""Each processor setting gives transformers' pixels, or is refused by name."""

import json

import numpy as np
import pytest
import transformers

from tests.helpers import photo
from vit import VitError
from vit.images.preprocess import preprocess
from vit.weights.image_processors import read_preprocessing


def write_processor(directory, kind, settings):
    stored = {"image_processor_type": f"{kind}ImageProcessor", **settings}
    (directory / "preprocessor_config.json").write_text(json.dumps(stored))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        *((kind, {}) for kind in ("ViT", "DeiT", "Siglip", "Bit", "CLIP")),
        ("CLIP", {"size": {"shortest_edge": 224}, "use_square_size": True}),
        ("Bit", {"use_square_size": True}),
        ("CLIP", {"size": 40, "crop_size": 32}),
        ("CLIP", {"size": 40, "crop_size": 32, "default_to_square": True}),
        ("CLIP", {"size": [40, 48], "crop_size": [24, 32]}),
        ("DeiT", {"size": 40, "crop_size": 32, "default_to_square": False}),
        ("DeiT", {"size": 28, "crop_size": 32}),
        ("Siglip", {"size": 40, "crop_size": 32, "do_center_crop": True}),
        ("ViT", {"size": 32, "do_pad": True}),
        ("ViT", {"size": 32, "do_pad": True, "pad_size": {"height": 32, "width": 32}}),
        ("ViT", {"size": 32, "resample": 0, "do_rescale": False, "image_mean": [9, 8, 7]}),
        ("ViT", {"size": 32, "rescale_factor": 0.5, "do_normalize": False}),
    ],
)
def test_settings_are_honoured(tmp_path, kind, settings):
    write_processor(tmp_path, kind, settings)
    image, ours = photo(101, 75), read_preprocessing(tmp_path, "ViT")
    expected = transformers.AutoImageProcessor.from_pretrained(tmp_path, backend="pil")(image).pixel_values[0]
    actual = (np.asarray(preprocess(image, ours)) / 255 - ours.mean) / ours.std
    np.testing.assert_allclose(actual.transpose(2, 0, 1), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "settings", "name"),
    [
        ("ViT", {"size": 24, "do_pad": True, "pad_size": 32}, "do_pad"),
        ("ViT", {"do_resize": False}, "do_resize"),
        ("ViT", {"size": {"max_height": 32, "max_width": 32}}, "max_height"),
        ("ViT", {"size": 32, "default_to_square": False}, "do_center_crop"),
        ("CLIP", {"size": {"shortest_edge": 224, "longest_edge": 256}}, "longest_edge"),
        ("CLIP", {"size": 32, "crop_size": 32, "use_square_size": True}, "use_square_size"),
        ("DeiT", {"size": 29, "crop_size": 32}, "crop_size"),
        ("ConvNext", {}, "ConvNextImageProcessor"),
    ],
)
def test_other_settings_are_refused_by_name(tmp_path, kind, settings, name):
    write_processor(tmp_path, kind, settings)
    with pytest.raises(VitError, match=name):
        read_preprocessing(tmp_path, "ViT")
