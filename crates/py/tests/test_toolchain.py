import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

import wavesmith
from wavesmith.toolchain import Assembler, Bundler, Compiler, Linker, ToolError

CLANG = shutil.which("clang++-22")
ENTRY = "hipv4-amdgcn-amd-amdhsa--gfx942"


def test_a_library_is_built_with_no_tool_installed(source):
    Path("k.s").write_text(source)
    assert Assembler(Path("absent"), "4")("gfx942", 64, "k.s", Path("k.o")) == b""
    Linker("absent", "sha1")(["k.o"], "k.co")
    expected = wavesmith.assemble(source, code_object_version=4, build_id="sha1")
    assert Path("k.co").read_bytes() == expected

    bundler = Bundler("absent")
    bundler.compress("k.co", "k.hsaco", "gfx942")
    assert bundler.targets("k.hsaco") == ["host-x86_64-unknown-linux-gnu-", ENTRY]
    bundler(ENTRY, "k.hsaco", "again.co")
    assert Path("again.co").read_bytes() == expected


def test_parameters_have_tensiles_names(source):
    Path("k.s").write_text(source)
    assembler = Assembler(component_path="absent", co_version="4", debug=False)
    assembler(targetGfx="gfx942", wavefrontSize=64, srcPath="k.s", destPath="k.o")
    Linker(linker_path="absent", build_id_kind="sha1")(srcPaths=["k.o"], destPath="k.co")
    bundler = Bundler(bundler_path="absent")
    bundler.compress(srcPath="k.co", destPath="k.hsaco", target="gfx942")
    assert ENTRY in bundler.targets(objFile="k.hsaco")
    bundler(target=ENTRY, srcPath="k.hsaco", destPath="again.co")
    assert Path("again.co").read_bytes() == Path("k.co").read_bytes()


def test_the_compilers_default_args_are_read_and_added_to(monkeypatch):
    monkeypatch.setenv("Tensile_CXX_COMPILER_LAUNCHER", """sh -c 'echo "$0" "$@" >&2'""")
    compiler = Compiler(compiler_path="c++", build_id_kind="md5", asan_build=True, save_temps=False)
    assert compiler.launcher[0] == "sh"
    assert compiler.default_args[:4] == [*compiler.launcher, "c++"]
    assert {"-fsanitize=address", "--build-id=md5"} <= set(compiler.default_args)
    compiler.default_args.append("-mcode-object-version=4")
    printed = compiler(include_path="i", target_list=["gfx942"], srcPath="k.cpp", destPath="k.o")
    assert printed.endswith(b"version=4 -I i --offload-arch=gfx942 k.cpp -c -o k.o\n")


def test_the_linkers_default_args_are_read_and_added_to(source):
    Path("k.o").write_bytes(wavesmith.assemble_object(source))
    linker = Linker(Path("clang"), "md5")
    start = ["clang", "--target=amdgcn-amd-amdhsa", "-Xlinker", "--build-id=md5"]
    assert linker.default_args == start
    linker.default_args += ["-Xlinker", "--strip-all"]
    linker(["k.o"], "k.co")
    assert Path("k.co").read_bytes() == wavesmith.assemble(source, build_id="md5", strip=True)


def test_no_component_overwrites_its_input(source):
    Path("k.s").write_text(source)
    Path("top.s").write_text('.include "k.s"\n')
    Path("k.o").write_bytes(wavesmith.assemble_object(source))
    Path("k.co").write_bytes(wavesmith.assemble(source))
    Bundler("").compress("k.co", "k.hsaco", "gfx942")
    for step in (
        lambda: Assembler("", "5")("gfx942", 64, "k.s", "./k.s"),
        lambda: Assembler("", "5")("gfx942", 64, "top.s", "k.s"),
        lambda: Linker("", "sha1")(["k.o"], "./k.o"),
        lambda: Bundler("").compress("k.co", "./k.co", "gfx942"),
        lambda: Bundler("")(ENTRY, "k.hsaco", "./k.hsaco"),
    ):
        with pytest.raises(ToolError, match="both an input and the output"):
            step()


def test_components_have_tensiles_attributes(monkeypatch):
    monkeypatch.setenv("WAVESMITH_ROCM_VERSION", "6.4.43482-0f2d60242")
    assembler = Assembler("amdclang++", "5")
    assert (assembler.path, assembler.code_object_version) == ("amdclang++", "5")
    for component in (assembler, Linker("", "sha1"), Bundler("")):
        assert component.version.major == 22
        assert component.rocm_version == (6, 4, 43482)
    with pytest.raises(ValueError, match="'7'"):
        Assembler("", "7")


def test_halves_of_registers_are_on_where_tensile_has_them():
    Path("k.s").write_text("v_add_f16 v0.l, v1.h, v2.l\n")
    Assembler("", "5")("gfx1201", 32, "k.s", "k.o")
    with pytest.raises(ToolError):
        Assembler("", "5", real_true16=False)("gfx1201", 32, "k.s", "k.o")


def test_components_and_their_errors_pass_between_processes(source):
    Path("good.s").write_text(source)
    Path("bad.s").write_text("s_nap 0\n")
    assembler = Assembler("amdclang++", "5")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(assembler, "gfx942", 64, "good.s", "k.o").result()
        pool.submit(Linker("", "md5"), ["k.o"], "k.co").result()
        pool.submit(Bundler("").compress, "k.co", "k.hsaco", "gfx942").result()
        missing = pool.submit(Compiler("absent", "sha1"), ".", ["gfx942"], "k.cpp", "k.o")
        error = pool.submit(assembler, "gfx942", 64, "bad.s", "bad.o").exception()
    assert Path("k.hsaco").read_bytes().startswith(b"CCOB")
    assert "cannot start" in missing.exception().output
    assert "bad.s:1:1: error" in error.output
    assert "-mcpu=gfx942" in error.command
    assert not Path("bad.o").exists()


@pytest.mark.skipif(not CLANG, reason="needs clang++-22")
def test_the_compiler_runs_clang():
    Path("k.cpp").write_text('extern "C" __attribute__((global)) void k(int *p) { *p = 1; }')
    compiler = Compiler(CLANG, "sha1", extra_arguments=["-nogpuinc", "-nogpulib"])
    compiler(".", ["gfx942", "gfx1100"], "k.cpp", "k.o")
    assert compiler.version.major == 22
    assert ENTRY in Bundler("").targets("k.o")
