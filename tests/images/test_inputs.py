import io
import os
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tests.helpers import photo
from vit import ImageError, read_image
from vit.images.find import find_images
from vit.images.inputs import name_of


@pytest.fixture
def data():
    photo().save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_bytes_and_anything_with_read_are_files(data):
    async def later():
        return data

    with tempfile.NamedTemporaryFile() as temporary:
        temporary.write(data)
        stream = SimpleNamespace(read=io.BytesIO(data).read)
        asynchronous = SimpleNamespace(read=later, file=io.BytesIO(data))
        for source in (data, bytearray(data), memoryview(data), temporary, stream, asynchronous):
            assert np.array_equal(read_image(source), photo())


def test_an_upload_keeps_its_position_and_is_named_by_its_file(data):
    file = io.BytesIO(data)
    upload = SimpleNamespace(read=file.read, seek=file.seek, tell=file.tell, name="field", filename="cat.png")
    read_image(upload)
    assert (name_of(upload), file.read()) == ("cat.png", data)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("https://example.com/cat.jpg", "does not fetch URLs"),
        (Path("s3://bucket/cat.jpg"), "does not fetch URLs"),
        (io.StringIO("text"), "text mode"),
        (b"", "empty"),
    ],
)
def test_what_cannot_be_read_says_why(source, cause):
    with pytest.raises(ImageError, match=cause):
        read_image(source)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_in_a_folder_is_reported_and_a_shells_pipe_is_read(tmp_path, data):
    os.mkfifo(tmp_path / "x.jpg")
    os.mkfifo(tmp_path / "no_suffix")
    (found,) = find_images(tmp_path)
    with pytest.raises(ImageError, match=r"x\.jpg: .*pipe"):
        read_image(found)
    reader, writer = os.pipe()
    os.write(writer, data)
    os.close(writer)
    assert np.array_equal(read_image(f"/dev/fd/{reader}"), photo())
    os.close(reader)
