"""transformers' image processors as a `Preprocessing`."""

from pathlib import Path
from typing import cast

from PIL import Image

from vit.errors import VitError
from vit.model.preprocessing import Interpolation, Preprocessing
from vit.model.settings import Size, to_size
from vit.weights.convert import CLIP_MEAN, CLIP_STD, refuse
from vit.weights.folder import PROCESSORS, Json, read_json

# What transformers assumes where a file is silent.
_PLAIN: Json = {
    "size": {"height": 224, "width": 224},
    "default_to_square": True,
    "resample": 3,
    "image_mean": 0.5,
    "image_std": 0.5,
    "do_center_crop": False,
    "crop_size": 224,
}
_CLIP = _PLAIN | {
    "size": {"shortest_edge": 224},
    "default_to_square": False,
    "image_mean": CLIP_MEAN,
    "image_std": CLIP_STD,
    "do_center_crop": True,
}
_DEFAULTS: dict[str, Json] = {
    "ViT": _PLAIN | {"resample": 2},
    "DeiT": _PLAIN | {"size": {"height": 256, "width": 256}, "do_center_crop": True},
    "Siglip": _PLAIN | {"default_to_square": False},
    "DINOv3ViT": _PLAIN | {"resample": 2, "image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)},
    "Bit": _CLIP,
    "CLIP": _CLIP,
}


def read_preprocessing(folder: Path, usual: str) -> Preprocessing:
    """`usual` is the processor of the model's family, for a file that names none."""
    stored = {key: value for key, value in _stored(folder).items() if value is not None}
    processor = stored.get("image_processor_type") or stored.get("feature_extractor_type") or usual
    kind = processor.split("ImageProcessor")[0].split("FeatureExtractor")[0]
    refuse({f"the image processor {processor}": kind not in _DEFAULTS})
    settings = _DEFAULTS[kind] | stored
    resize, keeps_aspect_ratio = _read_resize(settings)
    if kind == "CLIP" and settings.get("use_square_size"):
        # transformers 4 resizes to a square of `size`, and transformers 5 to one of 224, whatever `size` is.
        refuse({"use_square_size with a size other than 224": resize != (224, 224)})
        keeps_aspect_ratio = False
    size = _size(settings["crop_size"]) if settings["do_center_crop"] else resize
    # transformers pads a crop that is too large, and puts an odd pixel of padding on the other side than we do.
    paddings = [side - resized for side, resized in zip(size, resize, strict=True) if side > resized]
    refuse(
        {
            "no resizing (do_resize)": not settings.get("do_resize", True),
            "images of varying shape (no do_center_crop)": keeps_aspect_ratio and not settings["do_center_crop"],
            "a crop_size larger than size": any(keeps_aspect_ratio or padding % 2 for padding in paddings),
            "padding to pad_size (do_pad)": settings.get("do_pad") and _size(settings.get("pad_size", size)) != size,
        }
    )
    # Our mean and deviation apply to pixels in 0..1, whatever scale the processor works in.
    scale = 255 * settings.get("rescale_factor", 1 / 255) if settings.get("do_rescale", True) else 255
    mean, std = (settings["image_mean"], settings["image_std"]) if settings.get("do_normalize", True) else (0, 1)
    return Preprocessing(
        size=size,
        resize=resize,
        mode="crop" if keeps_aspect_ratio else "squash",
        interpolation=cast(Interpolation, Image.Resampling(settings["resample"]).name.lower()),
        crop_rounding="down",
        mean=_per_colour(mean, scale),
        std=_per_colour(std, scale),
    )


def _stored(folder: Path) -> Json:
    alone, combined = (read_json(folder / name) if (folder / name).is_file() else None for name in PROCESSORS)
    if combined and "image_processor" in combined:
        return combined["image_processor"]
    if alone is None:
        raise VitError(f"it has no {PROCESSORS[0]}; save the image processor into the same folder")
    return alone


def _read_resize(settings: Json) -> tuple[Size, bool]:
    """Return the target size, and whether it is the length of the shortest edge and not an exact shape."""
    size = settings["size"]
    if not isinstance(size, dict):
        return to_size(size), isinstance(size, int) and not settings["default_to_square"]
    refuse({f"size.{name}": size.get(name) for name in ("longest_edge", "max_height", "max_width")})
    return _size(size.get("shortest_edge") or size), bool(size.get("shortest_edge"))


def _size(size: int | Size | Json) -> Size:
    return (size["height"], size["width"]) if isinstance(size, dict) else to_size(size)


def _per_colour(values: float | list[float], scale: float) -> tuple[float, float, float]:
    red, green, blue = values if isinstance(values, list | tuple) else [values] * 3
    return red / scale, green / scale, blue / scale
