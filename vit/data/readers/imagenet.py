"""ImageNet as the official archives, which are not unpacked, or in Kaggle's layout with a flat `val/`."""

import io
import os
import tarfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePath

from vit.data.readers import directory
from vit.data.readers.base import Row, Source
from vit.data.readers.class_directories import find_class_parent, find_split_directories, read_class_rows
from vit.data.readers.containers.archives import Archive, list_tar_entries
from vit.data.readers.file_tree import FileTree, get_parent, has_image_suffix, join_path
from vit.data.readers.tables.dialects import list_dialects, normalize_heading
from vit.errors import VitError, some_of

_ARCHIVES = {"train": "ILSVRC2012_img_train.tar", "val": "ILSVRC2012_img_val.tar"}
_DEVKIT = "ILSVRC2012_devkit_t12.tar.gz"
_SOLUTION = "LOC_val_solution.csv"
_KAGGLE_IMAGES = os.path.join("ILSVRC", "Data", "CLS-LOC")


def read_rows(source: Source) -> list[Row] | None:
    tree, root = source.tree, source.path
    if not (tree.is_directory(root) and source.read_labels):
        return None
    candidates = (join_path(root, suffix) for suffix in (_KAGGLE_IMAGES, os.path.join("Data", "CLS-LOC")))
    image_root = next(filter(tree.is_directory, candidates), root)
    kaggle_paths = [path for path in (image_root, os.path.realpath(image_root)) if path.endswith(_KAGGLE_IMAGES)]
    label_roots = [image_root, *(get_parent(get_parent(get_parent(path))) for path in kaggle_paths)]
    candidates = (join_path(path, name) for path in label_roots for name in (_SOLUTION, _DEVKIT))
    label_file = next(filter(tree.is_file, candidates), None)
    archives = {split: path for split, name in _ARCHIVES.items() if os.path.isfile(path := join_path(root, name))}
    splits = find_split_directories(tree, image_root)[1] if label_file or archives else {}
    if archives and not splits:
        return [row for split, path in archives.items() for row in _read_archive(tree, split, path, label_file)]
    if label_file and "val" in splits and not find_class_parent(tree, splits["val"]):
        val_rows = _label_val_images(tree, tree.iterate_images(splits.pop("val")), label_file)
        parents = {split: parent for split, path in splits.items() if (parent := find_class_parent(tree, path))}
        return [row for split, parent in parents.items() for row in read_class_rows(tree, parent, split)] + val_rows
    return directory.read_rows(replace(source, path=image_root, options={})) if image_root != root else None


def _read_archive(tree: FileTree, split: str, archive: str, label_file: str | None) -> list[Row]:
    """The training archive contains an archive for each class."""
    entries = {}
    for entry in list_tar_entries(archive):
        *parents, name = entry.name.split("/")
        if has_image_suffix(name) and not name.startswith("."):
            entries["/".join([archive, *(parents[-1:] if split == "train" else []), name])] = entry
    images = sorted(tree.register(Archive(archive, entries)))
    if split == "train":
        return [Row(image, (image.removeprefix(f"{archive}/").partition("/")[0],), split) for image in images]
    if not label_file:
        raise VitError(f"the images in {archive} have no labels: put {_DEVKIT} or {_SOLUTION} in its directory")
    return _label_val_images(tree, images, label_file)


def _label_val_images(tree: FileTree, images: Iterable[str], label_file: str) -> list[Row]:
    synsets = (_read_devkit if label_file.endswith(_DEVKIT) else _read_solution)(tree, label_file)
    stems = {image: PurePath(image).stem for image in images}
    if unlabelled := [stem for stem in stems.values() if stem not in synsets]:
        raise VitError(f"{label_file} has no label for {some_of(unlabelled)}")
    return [Row(image, (synsets[stem],), "val") for image, stem in stems.items()]


def _read_solution(tree: FileTree, file: str) -> dict[str, str]:
    """A prediction string has a synset and a box for each object."""
    for dialect in list_dialects(tree, file):
        rows = (cells for _, cells in dialect.iterate_lines())
        for keys in (list(map(normalize_heading, cells)) for cells in rows):
            if {"imageid", "predictionstring"} <= set(keys):
                records = (dict(zip(keys, cells, strict=False)) for cells in rows)
                return {row["imageid"]: text.split()[0] for row in records if (text := row.get("predictionstring"))}
    raise VitError(f"{file} has no header row with the columns ImageId and PredictionString")


def _read_devkit(tree: FileTree, devkit: str) -> dict[str, str]:
    """Its labels are the challenge's own ids, which are not in the order of the synsets."""
    from scipy.io import loadmat

    try:
        with tarfile.open(fileobj=io.BytesIO(tree.read_bytes(devkit))) as archive:
            files = {PurePath(member.name).name: archive.extractfile(member) for member in archive}
            meta, truth = files.get("meta.mat"), files.get("ILSVRC2012_validation_ground_truth.txt")
            if not (meta and truth):
                raise VitError(f"{devkit} lacks meta.mat or the validation ground truth")
            synsets = {int(entry[0]): str(entry[1]) for entry in loadmat(meta, squeeze_me=True)["synsets"]}
            labels = truth.read().split()
    except (tarfile.TarError, EOFError) as error:
        raise VitError(f"{devkit} is damaged or not fully downloaded ({error})") from error
    return {f"ILSVRC2012_val_{number:08}": synsets[int(label)] for number, label in enumerate(labels, 1)}
