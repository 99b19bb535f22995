"""Components with the interface of Tensile's, which assemble, link and bundle in process.

Their parameters have Tensile's names. They can be pickled. A call returns what the tool would
have printed, or raises `ToolError`.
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

    def __init__(self, component_path: _Path) -> None:
        self.path = component_path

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
    """Assembly to an object. The path is run only if Tensile_ASM_COMPILER_LAUNCHER is set.

    Turn `real_true16` off for a Tensile that does not pass `+real-true16` to clang.
    """

    def __init__(
        self,
        component_path: _Path,
        co_version: str | int,
        debug: bool = False,
        *,
        real_true16: bool = True,
    ) -> None:
        super().__init__(component_path)
        if str(co_version) not in ("4", "5", "6"):
            raise ValueError(f"the code object version is 4, 5 or 6, not {co_version!r}")
        self.code_object_version = co_version
        self.debug = bool(debug)
        self.real_true16 = real_true16

    @property
    def _version_number(self) -> int:
        return int(self.code_object_version)

    def __call__(
        self, targetGfx: str, wavefrontSize: int, srcPath: _Path, destPath: _Path
    ) -> bytes:
        true16 = self.real_true16 and targetGfx in _TRUE16_GPUS
        features = ["+real-true16"] if true16 else []
        printed = _native.assemble_file(self, targetGfx, wavefrontSize, features, srcPath, destPath)
        return printed.encode()


class Linker(Component):
    """Objects to a code object. The path is never run.

    `default_args` is the start of the clang command that would do it. A flag that is added to it
    takes effect.
    """

    def __init__(self, linker_path: _Path, build_id_kind: str) -> None:
        super().__init__(linker_path)
        self.default_args = [
            os.fspath(linker_path),
            "--target=amdgcn-amd-amdhsa",
            "-Xlinker",
            f"--build-id={build_id_kind}",
        ]

    def __call__(self, srcPaths: Iterable[_Path], destPath: _Path) -> bytes:
        return _native.link_files(self.default_args[1:], list(srcPaths), destPath).encode()


class Bundler(Component):
    """Offload bundles. The path is never run."""

    def __init__(self, bundler_path: _Path) -> None:
        super().__init__(bundler_path)

    def targets(self, objFile: _Path) -> list[str]:
        """The ids of the entries in `objFile`."""
        return _native.list_file(objFile)

    def compress(self, srcPath: _Path, destPath: _Path, target: str) -> bytes:
        """Pack the code object `srcPath`, which is for `target`, into a compressed bundle."""
        _native.compress_file(srcPath, destPath, target)
        return b""

    def __call__(self, target: str, srcPath: _Path, destPath: _Path) -> bytes:
        """Write the entry for `target` of the bundle `srcPath` to `destPath`."""
        _native.unbundle_file(target, srcPath, destPath)
        return b""


class Compiler(Component):
    """HIP C++ to a bundle of code objects, by running the clang at the path.

    `default_args` is the start of every command, and can be changed. It begins with `launcher`,
    the words of Tensile_CXX_COMPILER_LAUNCHER.
    """

    def __init__(
        self,
        compiler_path: _Path,
        build_id_kind: str,
        asan_build: bool = False,
        save_temps: bool = False,
        *,
        extra_arguments: Iterable[str] = (),
    ) -> None:
        super().__init__(compiler_path)
        self.launcher, self.default_args = _native.compiler_arguments(
            compiler_path, build_id_kind, bool(asan_build), bool(save_temps)
        )
        self.default_args.extend(extra_arguments)

    @cached_property
    def version(self) -> SemanticVersion:
        """The version that the clang gives for itself."""
        return _parse_version(_native.compiler_version(self.path))

    def __call__(
        self, include_path: _Path, target_list: Iterable[str], srcPath: _Path, destPath: _Path
    ) -> bytes:
        targets = list(target_list)
        printed = _native.compile_file(self.default_args, include_path, targets, srcPath, destPath)
        return printed.encode()
