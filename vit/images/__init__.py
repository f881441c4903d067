"""Finding images, reading them as upright sRGB, and preprocessing them. No torch."""
