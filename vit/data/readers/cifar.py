"""CIFAR-10 and CIFAR-100 in their published form, through torchvision."""

from pathlib import Path

from filelock import FileLock

from vit.data.readers.base import Row, Source
from vit.data.readers.containers.arrays import ArrayImages
from vit.data.readers.file_tree import FileTree
from vit.errors import VitError
from vit.utils.files import cache_folder

_DIRECTORIES = {"cifar10": "cifar-10-batches-py", "cifar100": "cifar-100-python"}


def read_rows(source: Source) -> list[Row] | None:
    """`source.path` is the directory of the unpacked archive, or its parent."""
    root = Path(source.path)
    paths = {name: root if root.name == directory else root / directory for name, directory in _DIRECTORIES.items()}
    names = [name for name, path in paths.items() if path.is_dir()]
    if len(names) > 1:
        raise VitError(f"{root} contains both CIFAR sets: give one of {' or '.join(_DIRECTORIES.values())}")
    return _load_rows(source.tree, names[0], paths[names[0]].parent, download=False) if names else None


def download_rows(tree: FileTree, name: str) -> list[Row]:
    directory = cache_folder() / "downloads" / name
    directory.mkdir(parents=True, exist_ok=True)
    with FileLock(directory / ".lock"):  # every rank calls this
        return _load_rows(tree, name, directory, download=True)


def _load_rows(tree: FileTree, name: str, root: Path, download: bool) -> list[Row]:
    from torchvision.datasets import CIFAR10, CIFAR100

    rows = []
    for split in ("train", "test"):
        try:  # the files are pickles: torchvision opens only those with the published checksums
            data = (CIFAR10 if name == "cifar10" else CIFAR100)(root, train=split == "train", download=download)
        except (RuntimeError, OSError) as error:
            problem = "could not be downloaded" if download else f"in {root} is not the published set"
            raise VitError(f"{name} {problem}; pass your own copy with --data.root ({error})") from error
        images = tree.register(ArrayImages(f"{name}/{split}", data.data))
        rows += [Row(image, (data.classes[label],), split) for image, label in zip(images, data.targets, strict=True)]
    return rows
