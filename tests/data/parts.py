"""Inspection images: distinct parts that share a strong fixed pattern."""

import io

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

COPY_KINDS = "resized", "recompressed", "tagged"


def generate_part(seed, is_defective, texture=6, jitter=0, pattern="circuit", side=128):
    """`texture` is the standard deviation of the part's own surface, and `jitter` its largest offset in pixels."""
    random, board = np.random.default_rng(seed), Image.new("L", (side, side), 70)
    draw = ImageDraw.Draw(board)
    if pattern == "grid":
        for position in range(6, side, 16):
            draw.line((position, 0, position, side), 190, 4)
            draw.line((0, position, side, position), 190, 4)
    else:
        for line in np.random.default_rng(list(pattern.encode())).integers(0, side, (30, 4)).tolist():
            draw.line(line, 190, 3)
    if is_defective:
        x, y = random.integers(10, side - 30, 2).tolist()
        draw.line((x, y, x + 18, y + 12), 10, 2)
    surface = gaussian_filter(random.normal(size=(side, side)), 3)
    pixels = np.roll(board, random.integers(-jitter, jitter + 1, 2), (0, 1)) + texture * surface / surface.std()
    return Image.fromarray((pixels + random.normal(0, 3, (side, side))).clip(0, 255).astype(np.uint8))


def encode_copy(image, kind):
    """Return the bytes of a JPEG file of `image`, whose `kind` is "original" or one of `COPY_KINDS`."""
    file = io.BytesIO()
    image = image.resize((3 * image.width // 4, 3 * image.height // 4)) if kind == "resized" else image
    image.save(file, "JPEG", quality=60 if kind == "recompressed" else 90, comment=kind)
    return file.getvalue()
