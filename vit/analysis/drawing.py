"""Heat maps over a photo, side by side with captions."""

import math
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

_COLUMNS, _GAP, _CAPTION = 6, 8, 30


def overlay(view: Image.Image, heat: np.ndarray) -> Image.Image:
    # ViTs park a lot of attention on a few idle patches. At the scale of those, the rest would be black.
    low, high = heat.min(), np.quantile(heat, 0.94)
    levels = np.clip((heat - low) / max(high - low, 1e-12), 0, 1)
    smooth = Image.fromarray((255 * levels).astype(np.uint8)).resize(view.size, Image.Resampling.BICUBIC)
    colours = matplotlib.colormaps["inferno"](np.asarray(smooth), bytes=True)[..., :3]
    return Image.blend(view.convert("L").convert("RGB"), Image.fromarray(colours), 0.6)


def sheet(view: Image.Image, panels: Sequence[tuple[str, np.ndarray | None]]) -> Image.Image:
    """Each panel is a caption and a heat map, or None for the plain view."""
    columns = min(len(panels), _COLUMNS)
    width, height = view.width + _GAP, view.height + _CAPTION
    page = Image.new("RGB", (columns * width - _GAP, math.ceil(len(panels) / columns) * height), "white")
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 17)
    for place, (caption, heat) in enumerate(panels):
        panel = Image.new("RGB", (view.width, height), "white")
        ImageDraw.Draw(panel).text((4, 5), " ".join(caption.split()), "black", font)
        panel.paste(view if heat is None else overlay(view, heat), (0, _CAPTION))
        page.paste(panel, (place % columns * width, place // columns * height))
    return page
