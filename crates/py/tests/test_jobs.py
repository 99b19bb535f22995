import json
import pickle
import re
import sys
import threading
from importlib.metadata import version
from pathlib import Path

import pytest

import wavesmith

CALLER = ".data\n.quad callee\n"
CALLEE = ".globl callee\ncallee: s_endpgm\n"


def test_the_command_is_the_native_program_of_the_same_version(program, program_path):
    assert not program_path.read_bytes().startswith(b"#!")
    assert program("--version").split()[1].decode() == wavesmith.__version__
    assert version("wavesmith") == wavesmith.__version__


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, ""),
        ({"code_object_version": 4}, "-mcode-object-version=4"),
        ({"build_id": "sha1", "strip": True}, "--build-id=sha1 --strip-all"),
        ({"debug": True, "name": "k.s"}, "-g"),
    ],
)
def test_assemble_gives_the_bytes_of_the_build_command(source, program, options, flags):
    Path("k.s").write_text(source)
    program(f"build k.s -mcpu=gfx942 {flags}")
    assert wavesmith.assemble(source, "gfx942", **options) == Path("k.co").read_bytes()


def test_source_may_be_bytes_with_windows_line_ends_and_name_its_own_target(source):
    saved = source.replace("\n", "\r\n").encode("utf-8-sig")
    assert wavesmith.assemble(saved) == wavesmith.assemble(source, "gfx942")


def test_definitions_and_included_files_reach_the_source():
    Path("folder").mkdir()
    Path("folder/disk.inc").write_text("s_mov_b32 s0, VALUE\n")
    built = wavesmith.assemble(
        '.include "memory.inc"',
        "gfx900",
        include_files={"memory.inc": '.include "disk.inc"'},
        include_directories=[Path("folder")],
        definitions={"VALUE": 0x12345678},
    )
    assert bytes.fromhex("ff0080be78563412") in built


def test_an_error_carries_its_diagnostics_through_pickle():
    with pytest.raises(wavesmith.Error, match=r"k\.s:2:3: error") as caught:
        wavesmith.assemble("s_nop 0\n  s_nap 0\ns_nip 0\n", "gfx942", name="k.s")
    first, second = pickle.loads(pickle.dumps(caught.value)).diagnostics
    assert (first.severity, first.file, first.line, first.column) == ("error", "k.s", 2, 3)
    assert "s_nip" in second.message


def test_a_warning_is_a_python_warning_at_the_call():
    with pytest.warns(wavesmith.SourceWarning, match="careful") as caught:
        wavesmith.assemble('.warning "careful"', "gfx942")
    assert (caught[0].message.diagnostic.line, caught[0].filename) == (1, __file__)


@pytest.mark.parametrize(
    ("error", "part", "target", "options"),
    [
        (ValueError, "gfx1", "gfx1", {}),
        (ValueError, "name a target", None, {}),
        (ValueError, "32", "gfx942", {"wave_size": 32}),
        (ValueError, "sha9", "gfx942", {"build_id": "sha9"}),
        (ValueError, "depth", "gfx942", {"limits": {"depth": 1}}),
        (TypeError, "wavesize", "gfx942", {"wavesize": 64}),
        (TypeError, "features", "gfx942", {"features": "+xnack"}),
        (wavesmith.Error, "nesting", "gfx942", {"limits": {"nesting": 2}}),
    ],
)
def test_a_bad_argument_is_named(error, part, target, options):
    with pytest.raises(error, match=part):
        wavesmith.assemble("s_nop ((((0))))", target, **options)


def test_accepts_knows_the_gpu_and_its_wave_size():
    assert wavesmith.accepts("v_fmac_f32 v0, v1, v2", "gfx906")
    assert not wavesmith.accepts("v_fmac_f32 v0, v1, v2", "gfx900")
    assert wavesmith.accepts("v_cmp_eq_u32 vcc, v0, v1", "gfx1100", wave_size=64)
    assert not wavesmith.accepts("v_cmp_eq_u32 vcc, v0, v1", "gfx1100")
    assert all(wavesmith.accepts("s_endpgm", gpu) for gpu in wavesmith.targets())


def test_link_gives_the_bytes_of_the_link_command(program):
    objects = [wavesmith.assemble_object(text, "gfx900") for text in (CALLER, CALLEE)]
    Path("a.o").write_bytes(objects[0])
    Path("b.o").write_bytes(objects[1])
    program("link a.o b.o -o k.co")
    program("link -r a.o b.o -o k.o")
    assert wavesmith.link(iter(objects)) == Path("k.co").read_bytes()
    assert wavesmith.link(objects, relocatable=True) == Path("k.o").read_bytes()


def test_link_errors_name_the_object():
    with pytest.raises(wavesmith.Error, match="undefined symbol: callee") as caught:
        wavesmith.link({"caller.o": wavesmith.assemble_object(CALLER, "gfx900")})
    assert "caller.o" in caught.value.diagnostics[0].file
    with pytest.raises(wavesmith.Error, match="undefined symbol"):
        wavesmith.assemble(CALLER, "gfx900")
    with pytest.raises(wavesmith.Error):
        wavesmith.link([])
    assert wavesmith.assemble(CALLER, "gfx900", allow_undefined=True)


def test_a_bundle_gives_back_its_code_objects(program):
    parts = [wavesmith.assemble(CALLEE, gpu) for gpu in ("gfx90a", "gfx1100")]
    Path("a.co").write_bytes(parts[0])
    Path("b.co").write_bytes(parts[1])
    program("bundle a.co b.co -o all")
    assert wavesmith.bundle(parts) == Path("all").read_bytes()

    packed = wavesmith.bundle(parts, compress=True, host=False)
    assert wavesmith.unbundle(packed, "gfx90a:xnack+") == parts[0]
    assert wavesmith.bundle_entries(packed)[1] == ("hipv4-amdgcn-amd-amdhsa--gfx1100", parts[1])
    with pytest.raises(wavesmith.Error, match="gfx942"):
        wavesmith.unbundle(packed, "gfx942")
    with pytest.raises(wavesmith.Error, match="cut short"):
        wavesmith.bundle_entries(packed[:-5])


def test_a_disassembly_assembles_to_the_same_and_diff_sees_an_edit(source):
    built = wavesmith.assemble(source, strip=True)
    listing = wavesmith.disassemble(built)
    assert wavesmith.diff(built, wavesmith.assemble(listing, strip=True)) is None
    edited = wavesmith.assemble(listing.replace("v_add_f32", "v_mul_f32"), strip=True)
    assert "v_mul_f32" in wavesmith.diff(built, edited)
    with pytest.raises(wavesmith.Error, match="not an object"):
        wavesmith.disassemble(b"text")


def test_inspect_is_the_commands_json(source, program):
    Path("k.co").write_bytes(built := wavesmith.assemble(source))
    assert wavesmith.inspect(built) == json.loads(program("inspect k.co --json"))
    assert wavesmith.inspect(built)["files"][0]["kernels"][0]["name"] == "vector_add"


def test_other_threads_run_during_assembly():
    # With so long an interval, a thread loses the GIL only when it lets go of it.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        long_source = ".rept 1000000\ns_nop 0\n.endr"
        worker = threading.Thread(target=wavesmith.assemble, args=(long_source, "gfx942"))
        worker.start()
        assert worker.is_alive()
        worker.join()
    finally:
        sys.setswitchinterval(interval)


def test_check_finds_a_missing_wait_and_fix_inserts_it(source):
    hasty = source.replace("    s_waitcnt vmcnt(0)\n", "")
    assert wavesmith.check(source) == []
    assert wavesmith.check(hasty, allow=["wait-missing"]) == []
    finding = wavesmith.check(hasty, name="k.s")[0]
    assert (finding.code, finding.severity, finding.file) == ("wait-missing", "error", "k.s")
    assert "v_add_f32" in hasty.splitlines()[finding.line - 1]
    assert wavesmith.check(wavesmith.assemble(hasty))[0].code == "wait-missing"
    assert wavesmith.assemble(wavesmith.fix(hasty)) == wavesmith.assemble(source)
    assert wavesmith.fix(source) == source


def test_the_examples_of_the_manual_run(repository):
    manual = (repository / "docs/python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert examples
    exec("\n".join(examples), {})


def test_flags_have_clangs_grammar(source):
    flags = ["-mcode-object-version=4", "-Wl,--build-id=md5", "-O3", "-Wno-everything"]
    expected = wavesmith.assemble(source, code_object_version=4, build_id="md5")
    assert wavesmith.assemble(source, flags=flags) == expected
    assert wavesmith.link([wavesmith.assemble_object(source, flags=flags)], flags=flags) == expected
    assert wavesmith.accepts("s_mov_b32 s0, N", "gfx900", flags=["-Wa,-defsym,N=1"])
    with pytest.raises(wavesmith.Error, match="careful"):
        wavesmith.assemble('.warning "careful"', "gfx900", flags=["-Wa,--fatal-warnings"])
    with pytest.raises(ValueError, match="-mfast"):
        wavesmith.assemble(source, flags=["-mfast"])


def test_fix_reports_what_it_could_not_repair():
    hasty = "ds_read_b32 v1, v0\nv_mov_b32 v2, v1\n"
    with pytest.raises(wavesmith.IncompleteFix) as raised:
        wavesmith.fix(f"{hasty}.rept 2\n{hasty}.endr\ns_endpgm\n", "gfx942")
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.text.splitlines()[1] == "s_waitcnt lgkmcnt(0)"
    assert [(one.code, one.line) for one in error.diagnostics] == [("wait-missing", 6)]
    with pytest.warns(wavesmith.SourceWarning, match="careful"):
        assert "s_waitcnt" in wavesmith.fix(f'{hasty}.warning "careful"\ns_endpgm\n', "gfx942")


def test_what_compilers_pad_out_of_caution_is_found_and_fixed_on_request():
    text = "v_cmp_eq_u32 vcc, v0, v1\nv_cndmask_b32 v2, v0, v1, vcc\ns_endpgm\n"
    assert wavesmith.check(text, "gfx942") == []
    [finding] = wavesmith.check(text, "gfx942", pedantic=True)
    assert (finding.severity, finding.tier) == ("warning", "pedantic")
    assert pickle.loads(pickle.dumps(finding)).rule == "mask-then-select"
    assert wavesmith.fix(text, "gfx942", pedantic=True).splitlines()[1] == "s_nop 1"


def test_an_unknown_code_cannot_be_allowed(source):
    with pytest.raises(ValueError, match="nonsense"):
        wavesmith.check(source, allow=["nonsense"])
