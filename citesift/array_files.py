"""Stores named arrays in one file, from which they are mapped into memory without a copy.

The file is a sequence of aligned `.npy` records, of which the first lists the names. NumPy's `.npz`
cannot be mapped, and a file for each array would take a descriptor for each.
"""

import math
import mmap
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from citesift.files import open_atomic_file


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with open_atomic_file(path, is_private=True) as file:
        for array in (np.array(list(arrays)), *arrays.values()):
            npy.write_array(file, np.ascontiguousarray(array), (1, 0), allow_pickle=False)
            file.write(bytes(-file.tell() % npy.ARRAY_ALIGN))


def map_arrays(path: Path) -> dict[str, np.ndarray]:
    """Return read-only views of the arrays in `path`. Raises ValueError if it is truncated."""
    with path.open("rb") as file:
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

        def map_next_array() -> np.ndarray:
            npy.read_magic(file)
            shape, _, dtype = npy.read_array_header_1_0(file)
            array = np.frombuffer(memory, dtype, math.prod(shape), file.tell())
            file.seek(array.nbytes + -array.nbytes % npy.ARRAY_ALIGN, 1)
            return array.reshape(shape)

        return {name: map_next_array() for name in map_next_array().tolist()}
