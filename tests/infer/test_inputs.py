"""Bytes, uploads, URLs, tables and containers."""

import io
import json
import tempfile
import zipfile

import numpy as np
import pytest
import tifffile

import vit
from tests.helpers import photo


def encoded(seed=0):
    photo(seed=seed).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


class Upload:
    """Like Flask's: it is no `IOBase`, and iterating it gives lines."""

    filename = "upload.png"

    def __init__(self, data):
        self.stream = io.BytesIO(data)

    def __getattr__(self, name):
        return getattr(self.stream, name)

    def __iter__(self):
        return iter(self.stream)


def temporary_file(data):
    file = tempfile.NamedTemporaryFile()  # noqa: SIM115
    file.write(data)
    return file


@pytest.fixture(scope="module")
def classifier(model_folder):
    return vit.load(model_folder, precision="fp32")


@pytest.mark.parametrize("wrap", [bytes, bytearray, memoryview, io.BytesIO, Upload, temporary_file])
def test_bytes_and_uploads_score_as_the_picture(classifier, wrap):
    expected, source = classifier.predict(photo()), wrap(encoded())
    assert classifier.predict(source) == expected
    assert classifier.predict([source]) == [expected]


def test_a_bad_upload_is_named(classifier):
    closed = io.BytesIO(encoded())
    closed.close()
    bad, gone = classifier.stream([Upload(b"<html>"), closed])
    assert (bad.path, "not an image" in bad.error, "closed" in gone.error) == ("upload.png", True, True)


def test_files_that_are_closed_or_refilled_after_being_yielded(classifier):
    def files():
        buffer = bytearray()
        for seed in range(6):
            buffer[:] = encoded(seed)
            with io.BytesIO(buffer) as file:
                yield file if seed % 2 else buffer

    assert np.array_equal(classifier.logits(files()), classifier.logits([photo(seed=seed) for seed in range(6)]))


@pytest.mark.parametrize("url", ["https://example.invalid/cat.jpg", "https://example.invalid/photo?id=1"])
def test_urls_are_not_fetched(classifier, url):
    with pytest.raises(vit.ImageError, match="does not fetch URLs"):
        classifier.predict(url)


def test_every_command_takes_a_table_and_its_options(vit_command, classifier, model_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "elsewhere").mkdir()
    for seed in range(4):
        photo(seed=seed).save(f"elsewhere/{seed}.png")
    (tmp_path / "pairs.csv").write_text("before,after\n0.png,3.png\n1.png,2.png\n")
    options = [f"--model={model_folder}", "--precision=fp32", "--data.images=elsewhere", "--data.path_column=after"]
    expected = ["elsewhere/3.png", "elsewhere/2.png"]

    status, out, _ = vit_command("predict", "pairs.csv", "--format=jsonl", *options)
    assert (status, [json.loads(line)["path"] for line in out.splitlines()]) == (0, expected)
    assert vit_command("embed", "pairs.csv", "--out=pairs.npz", *options)[0] == 0
    assert np.allclose(np.load("pairs.npz")["embeddings"], classifier.embed(expected), atol=1e-5)
    assert vit_command("similar", expected[1], "pairs.csv", *options)[1].split()[1::2] == expected[::-1]
    assert classifier.predict("pairs.csv", image_folder="elsewhere", path_column=2) == classifier.predict(expected)


def test_an_image_that_is_named_like_a_table_is_an_image(classifier, tmp_path):
    (tmp_path / "download.txt").write_bytes(encoded())
    assert classifier.predict(tmp_path / "download.txt") == classifier.predict(photo())


def test_a_misspelt_keyword_is_refused(classifier):
    with pytest.raises(TypeError, match="topk"):
        classifier.predict(photo(), topk=1)


def test_a_zip_is_read_in_place_and_a_bad_table_stops_nothing(classifier, tmp_path):
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        for seed, data in enumerate([encoded(0), b"damaged", encoded(2)]):
            archive.writestr(f"{seed}.png", data)
    (tmp_path / "notes.txt").write_text("Buy milk.")
    notes, first, damaged, last = classifier.stream([tmp_path / "notes.txt", tmp_path / "photos.zip"])
    assert [first.predictions, last.predictions] == classifier.predict([photo(seed=0), photo(seed=2)])
    assert (bool(notes.error), bool(damaged.error), damaged.path.endswith("photos.zip/1.png")) == (True, True, True)


def test_bands_choose_the_colours(vit_command, classifier, model_folder, tmp_path):
    stack = np.concatenate([np.asarray(photo(seed=1)), np.asarray(photo())[..., ::-1]], axis=-1)
    tifffile.imwrite(tmp_path / "six.tif", stack, photometric="minisblack", planarconfig="contig")
    expected = classifier.predict(photo())
    banded = vit.load(model_folder, precision="fp32", bands=(6, 5, 4))
    banded.save(tmp_path / "banded")
    assert banded.predict(tmp_path / "six.tif") == expected
    assert vit.load(tmp_path / "banded").config.preprocessing.bands == (6, 5, 4)
    options = ["--model", model_folder, "--precision=fp32", "--data.bands=6,5,4", "--format=jsonl"]
    row = json.loads(vit_command("predict", tmp_path / "six.tif", *options)[1])
    assert row["predictions"][0]["score"] == pytest.approx(expected[0].score, abs=1e-6)
