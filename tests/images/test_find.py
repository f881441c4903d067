import os
from itertools import accumulate
from pathlib import Path

from tests.helpers import photo
from vit.images.find import find_images


def test_a_scan_finds_every_image_and_no_litter(tmp_path):
    wanted = ["a.JPG", "b/deep/c.heic", "b/no_suffix", "d.jpg_large"]
    for name in [*wanted, "._a.JPG", ".ipynb_checkpoints/a.jpg", "__MACOSX/a.jpg", "Thumbs.db"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        photo().save(tmp_path / name, "PNG")
    (tmp_path / "notes.txt").write_text("not an image")
    (tmp_path / "b" / "circle").symlink_to(tmp_path)
    assert [Path(path).relative_to(tmp_path).as_posix() for path in find_images(tmp_path)] == wanted


def test_a_folder_deeper_than_the_recursion_limit_is_searched(tmp_path):
    folders = list(accumulate(["d"] * 1050, os.path.join, initial=str(tmp_path)))[1:]
    for folder in folders:
        os.mkdir(folder)
    photo().save(deepest := os.path.join(folders[-1], "a.png"))
    try:
        assert list(find_images(tmp_path)) == [deepest]
    finally:  # pytest's own cleaning recurses
        os.remove(deepest)
        for folder in reversed(folders):
            os.rmdir(folder)
