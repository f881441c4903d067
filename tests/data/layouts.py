"""Arrange synset folders as each of the ways in which ImageNet is published."""

import io
import os
import shutil
import tarfile
import zipfile

import numpy as np
from scipy.io import savemat

from tests.helpers import photo


def _name_val_files(val):
    return {f"ILSVRC2012_val_{n:08}": path for n, path in enumerate(sorted(val.glob("*/*"), key=lambda p: p.name), 1)}


def write_kaggle_layout(train, val, root):
    images = root / "ILSVRC/Data/CLS-LOC"
    shutil.copytree(train, images / "train")
    lines = ["ImageId,PredictionString"]
    for split in ("val", "test"):
        (images / split).mkdir()
    for name, path in _name_val_files(val).items():
        shutil.copy(path, images / "val" / f"{name}.JPEG")
        shutil.copy(path, images / "test" / f"{name.replace('val', 'test')}.JPEG")
        lines.append(f"{name},{path.parent.name} 1 2 3 4 {path.parent.name} 5 6 7 8 ")
    (root / "LOC_val_solution.csv").write_text("\n".join(lines))
    return root


def _create_tar(files, mode="w"):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=mode) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def write_official_archives(train, val, root):
    root.mkdir()
    classes = {
        f"{directory.name}.tar": _create_tar({f"{path.stem}.JPEG": path.read_bytes() for path in directory.iterdir()})
        for directory in train.iterdir()
    }
    (root / "ILSVRC2012_img_train.tar").write_bytes(_create_tar(classes))
    files = _name_val_files(val)
    (root / "ILSVRC2012_img_val.tar").write_bytes(_create_tar({f"{n}.JPEG": p.read_bytes() for n, p in files.items()}))
    numbers = {name: n for n, name in enumerate(sorted((path.name for path in train.iterdir()), reverse=True), 1)}
    meta = io.BytesIO()
    fields = [("ILSVRC2012_ID", "O"), ("WNID", "O")]
    savemat(meta, {"synsets": np.array([(n, name) for name, n in numbers.items()], dtype=fields)})
    truth = "\n".join(str(numbers[path.parent.name]) for path in files.values()).encode()
    devkit = {"kit/data/meta.mat": meta.getvalue(), "kit/data/ILSVRC2012_validation_ground_truth.txt": truth}
    (root / "ILSVRC2012_devkit_t12.tar.gz").write_bytes(_create_tar(devkit, "w:gz"))
    return root


def encode_png(seed):
    """A small PNG's bytes, different for each seed."""
    file = io.BytesIO()
    photo(8, 8, seed).save(file, "PNG")
    return file.getvalue()


def write_files(root, files):
    """`files` is a list of image paths, or a mapping from paths to text, bytes, or None for an image."""
    for seed, (name, content) in enumerate((files if isinstance(files, dict) else dict.fromkeys(files)).items()):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        content = encode_png(seed) if content is None else content
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def get_labels_by_path(data, root):
    """{path below root: (split, its classes joined by +)}"""
    labels = {}
    for name, split in data.splits.items():
        for index, label in enumerate(split.labels):
            classes = data.task.get_class_indices(label)
            labels[os.path.relpath(split.get_name(index), root)] = name, "+".join(data.classes[c].id for c in classes)
    return labels


def write_zip(directory, target, prefix="", method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(target, "w", method) as archive:
        for path in sorted(directory.rglob("*"), reverse=True):
            archive.write(path, prefix + path.relative_to(directory).as_posix())
    return target
