from pathlib import Path

import pytest

import wavesmith
from wavesmith.hsail import Module, Variable

TEXT = """module &demo:1:0:$full:$large:$default;
global_u32 &table[4];
kernel &fill(kernarg_u64 %out) {
    ld_kernarg_u64 $d0, [%out];
    st_global_f32 1.5f, [$d0];
    ret;
};
"""


@pytest.mark.parametrize("container", ["brig", "elf32", "elf64"])
def test_text_and_brig_lead_to_the_same_module(container):
    module = Module.from_text(TEXT)
    Path("m.brig").write_bytes(module.to_brig(container))
    assert module.to_brig().startswith(b"HSA BRIG")
    assert Module.from_file("m.brig").to_brig() == module.to_brig()
    assert "1.5f" in Module.from_brig(module.to_brig(container)).disassemble("decimal")


def test_a_module_can_be_walked():
    module = Module.from_text(TEXT)
    assert (module.name, module.profile, module.machine_model) == ("&demo", "full", "large")
    assert module.variables == [Variable("&table", "global", "u32", 4, 16, 4)]
    assert module.functions == []
    (kernel,) = module.kernels
    assert (kernel.name, kernel.inputs[0].name, len(kernel.instructions)) == ("&fill", "%out", 3)


def test_validation_can_wait():
    wrong = TEXT.replace("ld_kernarg_u64", "ld_kernarg_u32")
    with pytest.raises(wavesmith.Error, match=r"m\.hsail:4:"):
        Module.from_text(wrong, name="m.hsail")
    module = Module.from_text(wrong, validate=False)
    with pytest.raises(wavesmith.Error):
        module.validate()
