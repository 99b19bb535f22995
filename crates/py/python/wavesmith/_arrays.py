"""numpy arrays as the buffers of a device, emulated or real."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

_Buffer = TypeVar("_Buffer")

# The dtypes for each of the builder's types that is no plain integer or float of numpy's.
_OTHER_DTYPES: dict[str, tuple[str, ...]] = {
    "bool": ("uint32", "int32"),
    "pointer": ("uint64",),
    "bf16": ("bfloat16", "uint16"),
    "fp8": ("float8_e4m3fn", "float8_e4m3fnuz", "uint8"),
    "bf8": ("float8_e5m2", "float8_e5m2fnuz", "uint8"),
    "e8m0": ("float8_e8m0fnu", "uint8"),
    "fp6": ("uint8",),
    "bf6": ("uint8",),
    "fp4": ("uint8",),
    "complex_f32": ("complex64",),
    "complex_f64": ("complex128",),
}


def check_dtype(name: str, dtype: str, element: str | None) -> None:
    """Refuse an array for the parameter `name`, which is an array of `element` or `None`."""
    if element is None:
        return
    kind = {"i": "int", "u": "uint", "f": "float"}.get(element[0], "")
    fitting = _OTHER_DTYPES.get(element, (kind + element[1:],))
    if dtype not in fitting:
        raise TypeError(
            f"`{name}` is an array of {element}, so its dtype must be {' or '.join(fitting)}, "
            f"not {dtype}: convert it with `astype`"
        )


class Copies(Generic[_Buffer]):
    """The arrays of one run, each with its copy on the device."""

    def __init__(self, upload: Callable[[bytes], _Buffer], read: Callable[[_Buffer], bytes]):
        self.upload, self.read = upload, read
        self.pairs: list[tuple[NDArray[Any], _Buffer]] = []

    def buffer_for(self, array: NDArray[Any]) -> _Buffer:
        if array.dtype.hasobject or not array.dtype.isnative:
            raise TypeError(f"a kernel cannot read an array of {array.dtype}")
        for earlier, buffer in self.pairs:
            if earlier.__array_interface__ == array.__array_interface__:
                return buffer
            if np.shares_memory(earlier, array):
                raise ValueError("two arrays overlap: pass the very same array twice, or a copy")
        self.pairs.append((array, self.upload(array.tobytes())))
        return self.pairs[-1][1]

    def copy_back(self) -> None:
        for array, buffer in self.pairs:
            result = self.read(buffer)
            if array.flags.writeable:
                array[...] = np.frombuffer(result, array.dtype).reshape(array.shape)
            elif result != array.tobytes():
                raise ValueError("the kernel wrote to an array that is read-only")
