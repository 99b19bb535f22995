"""Components with the interface of Tensile's, which assemble, link and bundle in process.

They can be pickled. A call returns what the tool would have printed, or raises `ToolError`.
"""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from . import _native
from ._diagnostics import ToolError

__all__ = [
    "Assembler",
    "Bundler",
    "Compiler",
    "Component",
    "Linker",
    "SemanticVersion",
    "ToolError",
    "get_rocm_version",
]

_Path = str | os.PathLike[str]

# The GPUs for which Tensile writes 16-bit registers as halves, such as `v0.l`.
_TRUE16_GPUS = ("gfx1100", "gfx1200", "gfx1201", "gfx1250")


class SemanticVersion(NamedTuple):
    major: int
    minor: int
    patch: int


def _parse_version(text: str) -> SemanticVersion:
    return SemanticVersion(*map(int, text.split(".")))


def get_rocm_version() -> SemanticVersion:
    """The version of the installed ROCm, or that of the variable WAVESMITH_ROCM_VERSION."""
    return _parse_version(_native.rocm_version())


class Component:
    """A tool of a kernel library's build."""

    def __init__(self, path: _Path) -> None:
        self.path = path

    @cached_property
    def version(self) -> SemanticVersion:
        """The version of LLVM whose output it has."""
        return _parse_version(_native.LLVM_VERSION)

    @cached_property
    def rocm_version(self) -> SemanticVersion:
        """See `get_rocm_version`. Nothing else here needs ROCm."""
        return get_rocm_version()

    def __repr__(self) -> str:
        return f"<wavesmith {type(self).__name__} for {os.fspath(self.path)}>"


class Assembler(Component):
    """Assembly to an object. `path` is run only if Tensile_ASM_COMPILER_LAUNCHER is set.

    Turn `real_true16` off for a Tensile that does not pass `+real-true16` to clang.
    """

    def __init__(
        self, path: _Path, co_version: str | int, debug: bool = False, *, real_true16: bool = True
    ) -> None:
        super().__init__(path)
        if str(co_version) not in ("4", "5", "6"):
            raise ValueError(f"the code object version is 4, 5 or 6, not {co_version!r}")
        self.code_object_version = co_version
        self.debug = bool(debug)
        self.real_true16 = real_true16

    @property
    def _version_number(self) -> int:
        return int(self.code_object_version)

    def __call__(self, gfx: str, wavefront_size: int, src: _Path, dest: _Path) -> bytes:
        true16 = self.real_true16 and gfx in _TRUE16_GPUS
        features = ["+real-true16"] if true16 else []
        return _native.assemble_file(self, gfx, wavefront_size, features, src, dest).encode()


class Linker(Component):
    """Objects to a code object. `path` is never run."""

    def __init__(self, path: _Path, build_id_kind: str) -> None:
        super().__init__(path)
        self.build_id_kind = build_id_kind

    def __call__(self, srcs: Iterable[_Path], dest: _Path) -> bytes:
        return _native.link_files(self.build_id_kind, list(srcs), dest).encode()


class Bundler(Component):
    """Offload bundles. `path` is never run."""

    def targets(self, file: _Path) -> list[str]:
        """The ids of the entries in `file`."""
        return _native.list_file(file)

    def compress(self, src: _Path, dest: _Path, target: str) -> bytes:
        """Pack the code object `src`, which is for `target`, into a compressed bundle."""
        _native.compress_file(src, dest, target)
        return b""

    def __call__(self, target: str, src: _Path, dest: _Path) -> bytes:
        """Write the entry for `target` of the bundle `src` to `dest`."""
        _native.unbundle_file(target, src, dest)
        return b""


class Compiler(Component):
    """HIP C++ to a bundle of code objects, by running the clang at `path`."""

    def __init__(
        self,
        path: _Path,
        build_id_kind: str,
        asan_build: bool = False,
        save_temps: bool = False,
        *,
        extra_arguments: Iterable[str] = (),
    ) -> None:
        super().__init__(path)
        self.build_id_kind = build_id_kind
        self.asan_build = bool(asan_build)
        self.save_temps = bool(save_temps)
        self.extra_arguments = list(extra_arguments)

    @cached_property
    def version(self) -> SemanticVersion:
        """The version that the clang gives for itself."""
        return _parse_version(_native.compiler_version(self.path))

    def __call__(
        self, include_path: _Path, targets: Iterable[str], src: _Path, dest: _Path
    ) -> bytes:
        return _native.compile_file(self, include_path, list(targets), src, dest).encode()
