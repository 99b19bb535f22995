"""Build kernels with Python's operators and `with` blocks.

Registers, arguments, waits and hazards are handled. Python's own `if` and `for` run while the
kernel is built, and the blocks of a `Builder` run in the kernel.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from . import _native
from ._native import Array, Expr, Kernel, MatrixUnit, Stream, Var, constant, gemm

__all__ = [
    "Array",
    "Builder",
    "Expr",
    "Kernel",
    "Launch",
    "MatrixUnit",
    "Stream",
    "Var",
    "constant",
    "gemm",
]


class Launch(NamedTuple):
    """All that a runtime needs for one launch."""

    kernarg: bytes
    groups: tuple[int, int, int]
    group_size: tuple[int, int, int]
    lds: int


class Builder(_native.Builder):
    """Builds one kernel. First declare its arguments and its grid; what follows is its body."""

    @contextmanager
    def if_(self, condition: Expr | bool) -> Iterator[None]:
        """Run the block in the lanes where `condition` holds."""
        self._begin_if(condition)
        yield
        self._await_else()

    @contextmanager
    def else_(self) -> Iterator[None]:
        """Run the block in the lanes that left out the `if_` block just before."""
        self._begin_else()
        yield
        self._end_if()

    @contextmanager
    def while_(self, condition: Expr) -> Iterator[None]:
        """Run the block as long as `condition`, which is computed before each trip, holds."""
        self._begin_while(condition)
        yield
        self._end_loop()

    @contextmanager
    def range(
        self, start: Expr | int, end: Expr | int | None = None, step: Expr | int = 1
    ) -> Iterator[Var]:
        """Run the block with a counter that goes as Python's `range` does, by a positive step."""
        if isinstance(step, int) and step < 1:
            raise ValueError(f"the step must be positive, not {step}")
        if end is None:
            start, end = 0, start
        counter = self._begin_range(start, end, step)
        yield counter
        counter += step
        self._end_loop()

    @contextmanager
    def loop(self) -> Iterator[None]:
        """Run the block until `break_if` has taken every lane out."""
        self._begin_loop()
        yield
        self._end_loop()

    @contextmanager
    def stream(self) -> Iterator[Stream]:
        """Record the block's code for `schedule`, in place of emitting it."""
        stream = Stream()
        self._begin_stream()
        yield stream
        self._end_stream(stream)
