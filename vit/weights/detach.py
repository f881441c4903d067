"""Copy weights out of the file that they are mapped from, so that overwriting the file cannot change them."""

import ctypes
import mmap
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from torch import Tensor, nn


def detached[Module: nn.Module](module: Module) -> Module:
    """Give each tensor of a module that has just been loaded memory of its own."""
    return next(detach_each([module]))


def detach_each[Module: nn.Module](modules: Iterable[Module]) -> Iterator[Module]:
    """One module at a time, so that the caller can shrink each before the next is copied."""
    mappings = _file_mappings()
    for module in modules:
        for tensor in (*module.parameters(), *module.buffers()):
            original = tensor.data
            tensor.data = original.clone()
            _release(original, mappings)
        yield module


def release_pages(module: nn.Module) -> None:
    """Stop counting a module's mapped, unchanged weights as memory in use. They are read again when needed."""
    mappings = _file_mappings()
    for tensor in module.parameters():
        _release(tensor, mappings)


def _file_mappings() -> list[range]:
    """The addresses at which files are mapped into this process. Only Linux lists them."""
    try:
        listing = Path("/proc/self/maps").read_bytes()
    except OSError:
        return []
    spans = re.findall(rb"^(\w+)-(\w+) rw-p \w+ \S+ [1-9]", listing, re.MULTILINE)
    return [range(int(start, 16), int(stop, 16)) for start, stop in spans]


def _release(tensor: Tensor, mappings: list[range]) -> None:
    """Otherwise its pages stay in this process until the file's last tensor is freed."""
    address = tensor.data_ptr()
    if tensor.is_contiguous() and any(address in mapping for mapping in mappings):
        start = address - address % mmap.PAGESIZE
        length = address + tensor.nbytes - start
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(length), mmap.MADV_DONTNEED)
