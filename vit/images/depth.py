"""Values of more than 8 bits to bytes: which value becomes black, and which becomes white."""

import math

import numpy as np

Range = tuple[float, float]

_MEASURED_PIXELS = 250_000
_TAIL = 0.001  # the share of pixels at each end that may be dead or hot
_FILL_VALUES = (0, -9999)  # with the limits of a number type, these often stand for "no data"


def measured_part(values: np.ndarray) -> np.ndarray:
    """Enough evenly spaced rows and columns to judge the range by."""
    step = math.ceil(math.sqrt(values.shape[0] * values.shape[1] / _MEASURED_PIXELS))
    return values[::step, ::step]


def landmarks(values: np.ndarray) -> np.ndarray | None:
    """The lowest value, the two ends of the bulk of the values, and the highest. None if none is a number."""
    values = values[np.isfinite(values)]
    if not values.size:
        return None
    limits = np.finfo(values.dtype) if values.dtype.kind == "f" else np.iinfo(values.dtype)
    real = values[~np.isin(values, (*_FILL_VALUES, limits.min, limits.max))]
    bulk = np.quantile((real if real.size else values).astype(np.float64), [_TAIL, 1 - _TAIL])
    return np.array([values.min(), *bulk, values.max()], dtype=np.float64)


def range_without_outliers(marks: np.ndarray) -> Range:
    """From the lowest to the highest of the `landmarks`, unless one lies so far out that it would flatten the rest."""
    lowest, low, high, highest = map(float, marks)
    if not (span := high - low):
        return lowest, highest
    # The margin keeps the end of the bulk distinct from what is clipped.
    return lowest if low - lowest <= span else low - span / 8, highest if highest - high <= span else high + span / 8


def full_scale(dtype: np.dtype, lowest: float, highest: float) -> Range | None:
    """The customary range of a picture with values of this type, if it holds them."""
    whites = (1, 255) if dtype.kind == "f" else (65535,) if (dtype.kind, dtype.itemsize) == ("u", 2) else (255,)
    return next(((0, white) for white in whites if lowest >= 0 and highest <= white), None)


def own_range(values: np.ndarray, declared_white: float | None) -> Range:
    """For one image alone: its declared depth, else its full scale, or its own range if that would be nearly flat."""
    if (marks := landmarks(values)) is None:
        return 0, 1
    if declared_white and marks[0] >= 0 and marks[-1] <= declared_white:
        return 0, declared_white
    low, high = range_without_outliers(marks)
    full = full_scale(values.dtype, marks[0], marks[-1])
    widened_bytes = full == (0, 65535) and not (values % 257).any()
    if full and (widened_bytes or low == high or high - low > full[1] / 4):
        return full
    return (low, high) if low < high else (low, low + abs(low))


def to_bytes(values: np.ndarray, value_range: Range) -> np.ndarray:
    """Values outside the range are clipped, and NaN becomes black."""
    low, high = value_range
    precise = "float32" if values.itemsize <= 2 or low == 0 else "float64"
    result = np.empty(values.shape, np.uint8)
    rows = max(1, 2**18 // values[0].size)  # a few at a time, so that a large image is never held as floats
    for top in range(0, len(values), rows):
        with np.errstate(over="ignore"):
            scaled = (values[top : top + rows].astype(precise) - low) * (255 / (high - low))
        result[top : top + rows] = np.rint(np.nan_to_num(scaled, copy=False).clip(0, 255))
    return result
