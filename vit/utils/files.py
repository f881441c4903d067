"""Atomic writes, and the cache directory."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vit.errors import VitError, some_of

StrPath = str | os.PathLike[str]


@contextmanager
def atomic(target: StrPath) -> Iterator[Path]:
    """Yield a sibling path at which to create a file or a directory. It is renamed to `target` on success."""
    target = Path(os.path.abspath(os.path.expanduser(target)))
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{os.urandom(4).hex()}.partial")
    try:
        with _name_target_in_errors(target, partial):
            yield partial
            if partial.is_file():
                # Without this, a power failure can leave an empty file under the new name.
                with partial.open("rb+") as file:
                    os.fsync(file.fileno())
            partial.replace(target)
    finally:
        _remove(partial)


@contextmanager
def create_output_directory(target: StrPath) -> Iterator[Path]:
    """Yield a directory to write into. On success its contents become `target`, which must be absent or empty."""
    target = Path(target).expanduser().resolve()
    # An existing `target` may be a mount point or the working directory, so it is filled and not replaced.
    staging = target / ".vit.partial" if target.is_dir() else target.with_name(f".{target.name}.partial")
    _require_empty(target, staging)
    with _name_target_in_errors(target, staging), _lock_staging_directory(staging, target):
        contents = staging / "contents"
        _remove(contents)  # left by a killed process
        contents.mkdir()
        yield contents
        _require_empty(target, staging)
        if target.exists():
            # The file that identifies a model is moved last.
            for file in sorted(contents.iterdir(), key=lambda file: file.suffix in (".json", ".onnx")):
                file.rename(target / file.name)
        else:
            contents.rename(target)


def _require_empty(target: Path, staging: Path) -> None:
    if target.is_file():
        raise VitError(f"{target} is a file, and nothing is overwritten: choose another --out")
    if target.exists() and (names := sorted(entry.name for entry in target.iterdir() if entry != staging)):
        raise VitError(f"{target} is not empty ({some_of(names)}), and nothing is overwritten: choose another --out")


@contextmanager
def _lock_staging_directory(staging: Path, target: Path) -> Iterator[None]:
    """Create and lock `staging`, and delete it afterwards. A killed process loses the lock, so a retry can reuse it."""
    from filelock import FileLock, Timeout

    staging.mkdir(parents=True, exist_ok=True)
    lock = FileLock(staging / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise VitError(f"another process is writing {target}: wait for it, or choose another --out") from None
    try:
        yield
    finally:
        _remove(staging / "contents")
        lock.release()  # Windows and NFS cannot delete an open file
        _remove(staging)


@contextmanager
def _name_target_in_errors(target: Path, partial: Path) -> Iterator[None]:
    """Report a failed write to `partial` as one to `target`, which is the path that the user knows."""
    try:
        yield
    except OSError as error:
        if error.errno is None or (error.filename and partial.name not in str(error.filename)):
            raise
        raise OSError(f"cannot write {target}: {error.strerror}") from error


def write_text(target: StrPath, text: str) -> None:
    with atomic(target) as partial:
        partial.write_text(text, encoding="utf-8")


def remove_partial_files(folder: Path) -> None:
    """Delete what killed writers left behind. No writer may be at work in `folder`."""
    for partial in list(folder.rglob(".*.partial")):
        _remove(partial)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "vit"
    return Path(os.environ.get("VIT_CACHE") or default).expanduser()


def fingerprint(paths: Iterable[StrPath], *settings: object) -> str:
    """A cache key that changes when any of the files or settings does."""
    digest = hashlib.sha256(repr(settings).encode())
    for path in paths:
        digest.update(os.fsencode(os.path.abspath(path)))
        with suppress(OSError):  # whoever reads the file reports that it is missing
            status = os.stat(path)
            digest.update(repr((status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
    return digest.hexdigest()[:32]
