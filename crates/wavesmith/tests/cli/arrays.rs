//! The files of `wavesmith run`: NumPy's arrays in either order, and its archives.
//!
//! NumPy 2 wrote those in `tests/arrays`, with `a = arange(24, dtype="f4").reshape(2, 3, 4)`:
//! `save("fortran.npy", asfortranarray(a))`, `savez("one.npz", a)` and
//! `savez_compressed("two.npz", zeros=0 * a, fortran=asfortranarray(a))`.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use crate::sandbox::{Sandbox, finish};

const FORTRAN: &[u8] = include_bytes!("../arrays/fortran.npy");
const RUN: &str = "run add.s --group-size 256";

fn floats(values: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let bytes = |value| f32::from(value).to_le_bytes();
    values.into_iter().flat_map(bytes).collect()
}

fn with_arrays() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("add.s", include_str!("../../../../examples/vector_add.s"));
    sandbox.write("zeros", [0; 96]);
    sandbox.write("fortran.npy", FORTRAN);
    sandbox.write("unnamed", FORTRAN);
    sandbox.write("one.npz", include_bytes!("../arrays/one.npz"));
    sandbox.write("two.npz", include_bytes!("../arrays/two.npz"));
    sandbox
}

#[test]
fn a_kernel_gets_every_array_in_c_order() {
    let sandbox = with_arrays();
    for array in [
        "fortran.npy",
        "unnamed",
        "one.npz",
        "one.npz:arr_0",
        "two.npz:fortran",
    ] {
        let line = format!("{RUN} in:{array} in:two.npz:zeros out:sum:96 u32:24");
        sandbox.run(&line).succeeds();
        assert_eq!(sandbox.read("sum"), floats(0..24), "{array}");
    }
}

#[test]
fn an_array_is_written_back_in_its_own_order_and_mode() {
    let sandbox = with_arrays();
    let (header, following) = (&FORTRAN[..128], b"what was saved after it");
    let path = sandbox.write("sum.npy", [header, &[0; 96], following].concat());
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    sandbox.write("counting", floats(0..24));
    let line = format!("{RUN} in:counting in:zeros inout:sum.npy u32:24");
    sandbox.run(&line).succeeds();
    assert_eq!(sandbox.read("sum.npy"), [FORTRAN, following].concat());
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn an_archive_is_never_guessed_at_or_written() {
    let sandbox = with_arrays();
    sandbox.write("bad.npz", FORTRAN);
    let before = sandbox.read("one.npz");
    for (argument, status, message) in [
        ("in:two.npz", 1, "it has: zeros, fortran"),
        ("in:two.npz:other", 1, "it has: zeros, fortran"),
        ("in:bad.npz", 1, "bad.npz: this is not an .npz archive"),
        ("inout:one.npz", 2, "can only be read"),
        ("inout:one.npz:arr_0", 2, "can only be read"),
        ("out:one.npz:96", 2, "can only be read"),
    ] {
        let line = format!("{RUN} in:zeros in:zeros {argument} u32:24");
        sandbox.run(&line).ends_with(status, message);
    }
    assert_eq!(sandbox.read("one.npz"), before);
}

#[test]
fn outputs_clash_under_any_of_their_names() {
    let sandbox = with_arrays();
    sandbox.write("top.s", ".include \"add.s\"\n");
    for (line, message) in [
        ("add.s in:unnamed inout:zeros out:./zeros:96", "two outputs"),
        (
            "add.s in:zeros out:new:96 out:rocm/../new:96",
            "two outputs",
        ),
        ("add.s in:zeros in:zeros inout:./zeros", "both an input"),
        (
            "top.s -mcpu=gfx942 in:zeros in:zeros out:add.s:96",
            "both an input",
        ),
    ] {
        let finished = sandbox.run(&format!("run {line} u32:24"));
        finished.ends_with(2, message);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_buffer_can_have_any_path() {
    let sandbox = with_arrays();
    let in_sandbox = |name: &[u8]| sandbox.path("").join(OsStr::from_bytes(name));
    fs::write(in_sandbox(b"caf\xe9.npy"), FORTRAN).unwrap();
    let words = [
        &b"in:caf\xe9.npy"[..],
        b"in:zeros",
        b"out:\xe9:96",
        b"u32:24",
    ];
    finish(sandbox.command(RUN).args(words.map(OsStr::from_bytes))).succeeds();
    assert_eq!(fs::read(in_sandbox(b"\xe9")).unwrap(), floats(0..24));
}
