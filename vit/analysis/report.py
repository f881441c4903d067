"""Self-contained HTML pages, from the templates beside this file."""

import base64
import io
from functools import partial
from pathlib import PurePath

from jinja2 import Environment, PackageLoader, StrictUndefined

from vit.images.inputs import ImageSource
from vit.images.read import read_image
from vit.model.preprocessing import Preprocessing
from vit.utils.files import StrPath, atomic

_THUMBNAIL_SIDE = 256


def write_page(path: StrPath, template: str, preprocessing: Preprocessing | None, **values: object) -> None:
    """Fill `template` with `values`, which stay text. `preprocessing` has the bands and value range of thumbnails."""
    templates = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        percent="{:.1%}".format,
        grouped="{:,}".format,
        thumbnail=partial(_thumbnail, preprocessing=preprocessing),
        tail=lambda name: "/".join(PurePath(name).parts[-2:]),
    )
    page = templates.get_template(template).render(values)
    with atomic(path) as file:
        file.write_text(page, encoding="utf-8", errors="backslashreplace")


def _thumbnail(source: ImageSource, preprocessing: Preprocessing | None) -> str:
    image, file = read_image(source, preprocessing, min_side=_THUMBNAIL_SIDE), io.BytesIO()
    image.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    image.save(file, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
