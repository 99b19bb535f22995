from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Literal, TypeAlias, TypedDict, final, type_check_only

from typing_extensions import Unpack

from .hsail import Executable, Variable
from .toolchain import Assembler, Compiler

_Path: TypeAlias = str | PathLike[str]
_Files: TypeAlias = Iterable[bytes] | dict[str, bytes]

VERSION: str
LLVM_VERSION: str

@type_check_only
class _Limits(TypedDict, total=False):
    limits: dict[str, int] | None

@type_check_only
class _InputOptions(_Limits, total=False):
    name: str | None

@type_check_only
class _TargetOptions(TypedDict, total=False):
    code_object_version: int | None
    wave_size: int | None
    features: Sequence[str] | None

@type_check_only
class _SourceOptions(_InputOptions, _TargetOptions, total=False):
    include_directories: Sequence[_Path] | None
    include_files: dict[str, str] | dict[str, bytes] | None
    definitions: dict[str, int] | None
    debug: bool

@type_check_only
class _LinkOptions(_Limits, total=False):
    build_id: str | None
    gc_sections: bool
    allow_undefined: bool
    strip: bool

@type_check_only
class _BuildOptions(_SourceOptions, _LinkOptions, total=False): ...

def assemble(
    source: str | bytes, target: str | None = None, **options: Unpack[_BuildOptions]
) -> bytes: ...
def assemble_object(
    source: str | bytes, target: str | None = None, **options: Unpack[_SourceOptions]
) -> bytes: ...
def accepts(line: str | bytes, target: str, **options: Unpack[_SourceOptions]) -> bool: ...
def link(
    objects: _Files, *, relocatable: bool = False, **options: Unpack[_LinkOptions]
) -> bytes: ...
def bundle(
    code_objects: _Files, *, compress: bool = False, alignment: int | None = None, host: bool = True
) -> bytes: ...
def unbundle(file: bytes, target: str, **options: Unpack[_InputOptions]) -> bytes: ...
def bundle_entries(file: bytes, **options: Unpack[_InputOptions]) -> list[tuple[str, bytes]]: ...
def disassemble(
    file: bytes,
    target: str | None = None,
    *,
    addresses: bool = False,
    wave_size: int | None = None,
    **options: Unpack[_InputOptions],
) -> str: ...
def inspect_json(file: bytes, **options: Unpack[_InputOptions]) -> str: ...
def diff(first: bytes, second: bytes) -> str | None: ...
def targets() -> list[str]: ...

# For `toolchain`.
def assemble_file(
    settings: Assembler, target: str, lanes: int, features: list[str], source: _Path, output: _Path
) -> str: ...
def link_files(build_id: str, objects: list[_Path], output: _Path) -> str: ...
def list_file(file: _Path) -> list[str]: ...
def compress_file(source: _Path, output: _Path, target: str) -> None: ...
def unbundle_file(target: str, file: _Path, output: _Path) -> None: ...
def compile_file(
    settings: Compiler, include_folder: _Path, targets: list[str], source: _Path, output: _Path
) -> str: ...
def compiler_version(path: _Path) -> str: ...
def rocm_version() -> str: ...

@final
class Module:
    @staticmethod
    def from_text(
        text: str | bytes, *, validate: bool = True, **options: Unpack[_InputOptions]
    ) -> Module: ...
    @staticmethod
    def from_brig(
        brig: bytes, *, validate: bool = True, **options: Unpack[_InputOptions]
    ) -> Module: ...
    @staticmethod
    def from_file(
        path: _Path, *, validate: bool = True, **options: Unpack[_InputOptions]
    ) -> Module: ...
    def validate(self) -> None: ...
    def to_brig(self, container: Literal["brig", "elf32", "elf64"] = "brig") -> bytes: ...
    def disassemble(self, floats: Literal["bits", "hex", "decimal"] = "bits") -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def profile(self) -> Literal["base", "full"]: ...
    @property
    def machine_model(self) -> Literal["small", "large"]: ...
    @property
    def kernels(self) -> list[Executable]: ...
    @property
    def functions(self) -> list[Executable]: ...
    @property
    def variables(self) -> list[Variable]: ...
