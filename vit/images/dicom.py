"""DICOM, through pydicom, rendered as a viewer shows it."""

from typing import BinaryIO

import numpy as np

from vit.errors import ImageError, VitError
from vit.images.depth import own_range, to_bytes
from vit.images.formats import SizeGuard
from vit.images.samples import Samples
from vit.utils.extras import require


def read_dicom(file: BinaryIO, guard: SizeGuard) -> Samples:
    """Apply the rescale and the first window to the first frame. Without a window, the frame's own range is used."""
    try:
        pydicom, pixels = require("pydicom", "dicom"), require("pydicom.pixels", "dicom")
    except VitError as error:
        raise ImageError(f"it is a DICOM file, and {error}") from error
    dataset = pydicom.dcmread(file)
    if "Rows" not in dataset:
        raise ImageError("this DICOM file contains no image")
    guard.admit(dataset.Columns, dataset.Rows)
    values, interpretation = pixels.pixel_array(dataset, index=0), dataset.PhotometricInterpretation
    if interpretation == "PALETTE COLOR":
        values = pixels.apply_color_lut(values, dataset)[..., :3]
        return Samples(to_bytes(values, (0, np.iinfo(values.dtype).max)))
    if values.ndim == 3:
        return Samples(to_bytes(values, (0, 2**dataset.BitsStored - 1)))
    values = pixels.apply_modality_lut(values, dataset)
    if dataset.get("VOILUTSequence"):
        values = pixels.apply_voi(values, dataset)
        value_range = 0.0, 2.0 ** dataset.VOILUTSequence[0].LUTDescriptor[2] - 1
    elif dataset.get("WindowCenter") is not None and dataset.get("WindowWidth"):
        # pydicom maps the window to a range that depends on the bit depth and the rescale, so measure its ends.
        value_range = tuple(pixels.apply_windowing(np.array([-np.inf, np.inf]), dataset).tolist())
        values = pixels.apply_windowing(values, dataset)
    else:
        value_range = own_range(values, None)
    return Samples(to_bytes(values, value_range)[..., None], inverted=interpretation == "MONOCHROME1")
