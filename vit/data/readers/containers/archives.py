"""Index a zip or tar archive, and read its members without unpacking it."""

import io
import json
import os
import struct
import tarfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import IO, NamedTuple

import numpy as np

from vit.data.images import Container
from vit.errors import VitError
from vit.utils.files import cache_folder, fingerprint, write_text

_MAX_MEMBER_BYTES = 2 * 10**9
_TEXT_SUFFIXES = (".cls", ".cls2", ".class", ".label", ".labels", ".txt", ".text", ".json")
_MAX_TEXT_BYTES = 2**16
_TAR_MEMBER = -1  # not one of zip's compression methods
_ENCRYPTED_FLAG, _UTF8_FLAG = 0x1, 0x800


class ArchiveEntry(NamedTuple):
    name: str
    offset: int
    size: int
    text: str | None = None  # the content of a small text file in a tar archive, which may be a label
    compression: int = _TAR_MEMBER
    compressed_size: int = 0
    crc: int = 0


class Archive(Container):
    """Each read reopens the archive, so that threads and processes share no file position."""

    def __init__(self, path: str, entries: Mapping[str, ArchiveEntry]) -> None:
        super().__init__(entries)
        self._path = path
        self._entries = np.array([(entry.offset, entry.size, *entry[4:]) for entry in entries.values()], np.int64)

    def read_bytes(self, index: int) -> bytes:
        name, info = self.get_name(index), zipfile.ZipInfo()
        offset, info.file_size, info.compress_type, info.compress_size, info.CRC = self._entries[index].tolist()
        if info.file_size > _MAX_MEMBER_BYTES:
            raise VitError(f"{name}: the file is larger than the limit of {_MAX_MEMBER_BYTES // 10**9} GB")
        try:
            with open(self._path, "rb") as file:
                file.seek(offset)
                if info.compress_type == _TAR_MEMBER:
                    return file.read(info.file_size)
                # Skip the local header. `ZipFile` would parse the whole directory again in every process.
                file.seek(sum(struct.unpack("<26xHH", file.read(30))), io.SEEK_CUR)
                return zipfile.ZipExtFile(file, "r", info).read(info.file_size + 1)  # reaching the end checks the CRC
        except OSError as error:
            raise VitError(f"{name}: cannot read {self._path}: {error.strerror or error}") from error
        except Exception as error:  # each decompressor has its own exception type
            raise VitError(f"{name}: the archive is damaged here ({error})") from error

    def fingerprint(self) -> str:
        return fingerprint([self._path], self._entries.tobytes())


def decode_name(archive: str, name: bytes, encoding: str | None) -> str:
    """Decode a name whose encoding the archive does not declare. macOS and Linux write UTF-8."""
    try:
        return name.decode(encoding or "utf-8")
    except UnicodeError as error:
        raise VitError(
            f"{archive} has a file name that is not valid {encoding or 'UTF-8'}, {name!r}: pass the encoding of the "
            "system that created it as --data.encoding, such as cp932 (Japanese), gbk (Chinese), cp866 (Russian) "
            "or cp850 (Western European)"
        ) from error


def list_zip_entries(archive: str, encoding: str | None) -> list[ArchiveEntry]:
    try:
        with zipfile.ZipFile(archive) as opened:
            infos = opened.infolist()
            for info in {(info.compress_type, info.flag_bits & _ENCRYPTED_FLAG): info for info in infos}.values():
                opened.open(info).close()  # raises for a password or an unsupported compression method
    except (zipfile.BadZipFile, UnicodeError) as error:
        raise VitError(f"{archive} is damaged or not fully downloaded ({error})") from error
    except RuntimeError as error:
        raise VitError(f"{archive} is encrypted, or its compression method is unsupported: unpack it first") from error
    entries = []
    for info in filter(lambda info: not info.is_dir(), infos):  # `zipfile` writes a directory's name in cp437
        name = info.filename  # differs from `orig_filename` if the member has a Unicode Path extra field
        if not (name.isascii() or info.flag_bits & _UTF8_FLAG) and name == info.orig_filename.replace(os.sep, "/"):
            name = decode_name(archive, info.orig_filename.encode("cp437"), encoding)
        name = name.replace("\\", "/")  # PowerShell's separator; only after decoding, as 0x5C may be a trail byte
        if not name.endswith("/"):
            storage = info.compress_type, info.compress_size, info.CRC
            entries.append(ArchiveEntry(name, info.header_offset, info.file_size, None, *storage))
    return entries


def list_tar_entries(archive: str) -> list[ArchiveEntry]:
    """The result is cached, because reading a million headers from a cold disk takes minutes."""
    index_file = cache_folder() / "tar-indexes" / f"{fingerprint([archive])}.json"
    with suppress(OSError, ValueError, TypeError):
        return [ArchiveEntry(*entry) for entry in json.loads(index_file.read_bytes())]
    try:
        with open(archive, "rb") as file:
            entries = list(_iterate_tar(file))
    except (tarfile.TarError, ValueError) as error:
        message = f"{archive} is damaged, not fully downloaded, or compressed ({error}): unpack it first"
        raise VitError(message) from error
    with suppress(OSError):
        index_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_text(index_file, json.dumps(entries))
    return entries


def _iterate_tar(file: IO[bytes], prefix: str = "") -> Iterator[ArchiveEntry]:
    """Yield the members of the archive that starts at the current position of `file`."""
    entries: dict[str, ArchiveEntry] = {}
    with tarfile.TarFile(fileobj=file, encoding="utf-8") as archive:
        for member in archive:
            entry = ArchiveEntry(prefix + member.name, member.offset_data, member.size)
            if entry.size < 0:  # older versions of `tarfile` would seek backwards and loop forever
                raise tarfile.ReadError("a size is negative")
            file.seek(entry.offset)
            if member.islnk() or member.issym():  # a dangling link is reported as an empty image
                yield entries.get(member.linkname, entry)._replace(name=entry.name)
            elif member.isfile() and entry.name.endswith(".tar") and not prefix:  # ImageNet has one for each class
                if not os.path.basename(entry.name).startswith("."):
                    yield from _iterate_tar(file, entry.name.removesuffix(".tar") + "/")
            elif member.isfile():
                if entry.name.endswith(_TEXT_SUFFIXES) and entry.size <= _MAX_TEXT_BYTES:
                    entry = entry._replace(text=file.read(entry.size).decode(errors="replace"))
                entries[member.name] = entry
                yield entry
        file.seek(archive.offset)
        if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):  # `tarfile` stops silently at a bad header
            raise tarfile.ReadError(f"no valid header at byte {archive.offset:,}")
