import _thread
import signal
import threading

import numpy as np
import pytest

import wavesmith
from wavesmith.builder import Builder
from wavesmith.emulator import launch, run

A = np.arange(300, dtype=np.float32)
GRID = {"groups": 2, "group_size": 256}


def test_source_and_code_objects_fill_an_array(source):
    for code in (source, wavesmith.assemble(source)):
        total = np.zeros_like(A)
        run(code, A, A * A, total, np.uint32(300), kernel="vector_add", strict=True, **GRID)
        np.testing.assert_array_equal(total, A + A * A)


def test_a_strided_array_given_twice_is_one_buffer(source):
    whole = np.ones((20, 30), np.float32)
    part = whole[:, ::2]
    run(source, part, A, part, np.uint32(300), **GRID)
    np.testing.assert_array_equal(whole[:, ::2].ravel(), A + 1)
    assert (whole[:, 1::2] == 1).all()


def test_a_fault_names_its_line_and_leaves_the_arrays_alone(source):
    total = np.zeros(299, np.float32)
    with pytest.raises(wavesmith.Error) as caught:
        run(source, A, A, total, np.uint32(300), name="k.s", **GRID)
    fault = caught.value.diagnostics[0]
    assert "global_store_dword" in source.splitlines()[fault.line - 1]
    assert fault.file == "k.s"
    assert not total.any()


def test_a_run_can_be_traced_and_profiled(source):
    arguments = (A, A, A.copy(), np.uint32(300))
    report = run(source, *arguments, trace=((1, 0, 0), 0), profile=True, **GRID)
    assert any("v_add_f32" in line for line in report.trace)
    assert "global_load_dword" in report.profile
    assert report.instructions == 5 * 16 + 3 * 11


@pytest.mark.parametrize(
    ("error", "part", "arguments"),
    [
        (TypeError, "np.uint32", (A, A, A.copy(), 300)),
        (TypeError, ">f4", (A.astype(">f4"), A, A.copy(), np.uint32(300))),
        (ValueError, "overlap", (A, A[1:], A.copy(), np.uint32(299))),
        (ValueError, "read-only", (A, A, np.frombuffer(bytes(1200), "f4"), np.uint32(300))),
        (wavesmith.Error, "count", (A, A, A.copy(), np.uint64(300))),
    ],
)
def test_a_bad_argument_is_named(source, error, part, arguments):
    with pytest.raises(error, match=part):
        run(source, *arguments, **GRID)


ENDLESS = """
.globl k
.p2align 8
k: v_add_nc_u32 v0, 1, v0
  s_branch k
.rodata
.p2align 6
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel
"""


@pytest.fixture
def heeding_ctrl_c():
    """A shell has its background jobs ignore the signal, and Python then leaves it so."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


@pytest.mark.usefixtures("heeding_ctrl_c")
def test_ctrl_c_ends_a_run():
    timer = threading.Timer(0.1, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        run(ENDLESS, target="gfx1100", allow=["step-limit"])
    timer.join()


def test_a_trace_ends_at_its_limit(source):
    report = run(
        source, A, A, A.copy(), np.uint32(300), trace=((0, 0, 0), 0), trace_limit=300, **GRID
    )
    assert report.trace[-1] == "the trace ends here, at its limit of 300 bytes"
    assert sum(map(len, report.trace[:-1])) <= 300


def test_a_fault_can_be_allowed(source):
    total = np.zeros(299, np.float32)
    run(source, A, A, total, np.uint32(300), allow=["out-of-bounds"], **GRID)
    np.testing.assert_array_equal(total, 2 * A[:299])
    with pytest.raises(wavesmith.Error, match="none of the faults that can be allowed"):
        run(source, A, A, total, np.uint32(300), allow=["everything"], **GRID)


@pytest.mark.parametrize(("element", "right", "wrong"), [("f32", "f4", "f8"), ("bf16", "u2", "f2")])
def test_launch_refuses_an_array_of_another_type(element, right, wrong):
    b = Builder("copy", "gfx942")
    data = b.array("data", element)
    b.set_grid([1], [1])
    data[1] = data[0]
    kernel = b.finish()
    launch(kernel, {"data": (values := np.array([7, 0], right))})
    assert values[1] == 7
    with pytest.raises(TypeError, match=f"`data` is an array of {element}"):
        launch(kernel, {"data": np.array([7, 0], wrong)})
