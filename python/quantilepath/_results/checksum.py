"""A checksum of plain data that depends on the values alone, not on how they were stored."""

from __future__ import annotations

import zlib
from typing import Any

import numpy as np

_SCALARS = (bool, int, float, str, bytes, type(None))


def checksum(value: Any, running: int = 0) -> int:
    """The CRC-32 of nested arrays and built-in values, continued from ``running``.

    Other objects, such as a user's splitter, are left out: their form is not ours to rely on.
    """
    if type(value) in _SCALARS:
        return zlib.crc32(ascii(value).encode(), running)
    if isinstance(value, np.ndarray | np.generic):
        array = np.asarray(value)
        if array.dtype.kind not in "biufmMSU":
            return checksum(array.tolist(), running)
        little_endian = array.astype(array.dtype.newbyteorder("<"), copy=False)
        running = checksum(f"{little_endian.dtype.str}{array.shape}", running)
        return zlib.crc32(little_endian.ravel().view(np.uint8).data, running)
    if type(value) is dict:
        value = list(value.items())
    if type(value) in (list, tuple):
        running = checksum(len(value), running)
        for item in value:
            running = checksum(item, running)
    return running
